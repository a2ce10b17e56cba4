// With few updates, each element of the result looks through all of them.
int row = i / $inner % $length;
int start = i / $inner / $length * $count;
$precise$type total = $type(0);
for (int k = start; k < start + $count; k++) {
    if (indices(k) == row) total += updates(k * $inner + i % $inner);
}
return total;
