int right = (batch * $depth + start) * $columns + column;
for (int k = 0; k < min($block, $depth - start); k++) {
    total += a(left + k) * b(right + k * $columns);
}
return total;
