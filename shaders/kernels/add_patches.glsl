// Add up the taps that lie on this element, from one block of the windows that may cover it.
int $place;
int start = $start;
$precise$type total = $type(0);
for (int k = start; k < min(start + $block, $candidates); k++) {
    $find
    bool covers = $covers;
    $type found = x(covers ? $source : 0);
    total += covers ? found : $type(0);
}
return total;
