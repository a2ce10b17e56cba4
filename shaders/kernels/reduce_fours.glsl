// Fold up to $block neighbours in a row of $length, reading four at a time.
int start = i % $blocks * $block;
int at = i / $blocks * $length + start;
$precise$type a = $identity;
for (int k = 0; k < min($block, $length - start); k += 4) {
    $vector four = x_four(at + k);
    for (int lane = 0; lane < 4; lane++) {
        $type b = four[lane];
        a = $combine;
    }
}
return a;
