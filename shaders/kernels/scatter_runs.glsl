// One doubling step of a running sum that starts again wherever the sorted index changes.
int here = i / $inner;
int back = here % $count >= reach(0) ? reach(0) : 0;
$precise$type total = sums(i) + sums(i - back * $inner);
return back > 0 && keys(here - back) == keys(here) ? total : sums(i);
