// The last sorted update with this row's index holds the sum of them all.
int row = i / $inner % $length;
int start = i / $inner / $length * $count;
int low = start, high = start + $count;
while (low < high) {
    int middle = low + (high - low) / 2;
    if (keys(middle) <= row) low = middle + 1; else high = middle;
}
int last = max(low - 1, start);
return keys(last) == row ? sums(last * $inner + i % $inner) : $type(0);
