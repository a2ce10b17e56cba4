// Slopes that would lose digits if they were made of other functions' rounded results.

// 1 / cosh(x)^2, the slope of tanh.
float wb_sech2(float x) {
    precise float e = wb_exp_negative(-2.0 * abs(x));
    precise float y = 4.0 * e / (1.0 + e * (2.0 + e));
    return y;
}
