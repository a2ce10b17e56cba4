// GLSL leaves NaN and floats beyond int32 undefined.
int inside = int(abs(x) < 2147483648.0 ? x : 0.0);
return x >= 2147483648.0 ? 2147483647 : (x <= -2147483648.0 ? -2147483647 - 1 : inside);
