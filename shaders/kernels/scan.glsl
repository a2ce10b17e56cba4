// Start from the total of all earlier blocks, and fold this block as far as this element.
int position = i / $inner % $length;
int earlier = position / $block;
int row = i / $inner / $length * $blocks;
$precise$type a = earlier == 0 ? $identity : totals((row + max(earlier - 1, 0)) * $inner + i % $inner);
for (int back = position % $block; back >= 0; back--) {
    $type b = x(i - back * $inner);
    a = $combine;
}
return a;
