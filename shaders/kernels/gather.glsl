// From x[batch, $length, $inner], the rows that indices[batch, $count] names.
int row = indices(i / $inner);
bool inside = row >= 0 && row < $length;
$type found = x((i / $inner / $count * $length + (inside ? row : 0)) * $inner + i % $inner);
return inside ? found : missing(0);
