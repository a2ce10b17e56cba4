// Fold up to $steps elements that lie $width apart, in a row of $length.
int start = i / $width % $blocks * ($steps * $width) + i % $width;
int row = i / $width / $blocks * $length;
$precise$type a = $identity;
for (int k = 0; k < $steps; k++) {
    int at = start + k * $width;
    $type b = x(row + at);
    b = $blocks * $steps * $width == $length || at < $length ? b : $identity;
    a = $combine;
}
return a;
