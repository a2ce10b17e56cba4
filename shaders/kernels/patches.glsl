// One tap of one window. Padding reads zero.
$locate
bool inside = $inside;
$type found = x(inside ? $source : 0);
return inside ? found : $type(0);
