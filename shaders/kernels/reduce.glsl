// Fold up to $block neighbours along the middle axis of [outer, $length, $inner].
int start = i / $inner % $blocks * $block;
int at = (i / $inner / $blocks * $length + start) * $inner + i % $inner;
$precise$type a = $identity;
for (int k = 0; k < min($block, $length - start); k++) {
    $type b = x(at + k * $inner);
    a = $combine;
}
return a;
