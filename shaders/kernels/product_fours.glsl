int right = (batch * $columns + column) * $depth + start;  // b comes transposed
for (int k = 0; k < min($block, $depth - start); k += 4) {
    $precise$vector terms = a_four(left + k) * b_four(right + k);
    total = total + terms.x + terms.y + terms.z + terms.w;
}
return total;
