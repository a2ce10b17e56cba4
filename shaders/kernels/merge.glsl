// Merge two sorted runs: bisect for how many elements before this one come from the left run.
int position = i / $inner % $length;
int base = i - position * $inner;
int left = position & -(2 * run(0));
int right = min(left + run(0), $length);
int end = min(right + run(0), $length);
int rank = position - left;
int low = max(0, rank - (end - right)), high = min(rank, right - left);
while (low < high) {
    int middle = (low + high) / 2;
    int from_left = order(base + (left + middle) * $inner);
    int from_right = order(base + (right + rank - middle - 1) * $inner);
    if (keys(base + from_left * $inner) <= keys(base + from_right * $inner)) low = middle + 1;
    else high = middle;
}
int l = left + low, r = right + rank - low;
int next_left = order(base + min(l, $length - 1) * $inner);
int next_right = order(base + min(r, $length - 1) * $inner);
bool left_wins = keys(base + next_left * $inner) <= keys(base + next_right * $inner);
return l < right && (r >= end || left_wins) ? next_left : next_right;
