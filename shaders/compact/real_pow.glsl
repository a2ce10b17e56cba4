// GLSL's pow is undefined for a negative base, even to a whole power, and for 0 to the power 0.
float wb_real_pow(float a, float b) {
    if (b == 0.0) return 1.0;
    if (a >= 0.0 || b != floor(b)) return pow(a, b);
    return mod(b, 2.0) == 0.0 ? pow(-a, b) : -pow(-a, b);
}
