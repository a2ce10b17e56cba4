// Written by scripts/fit_coefficients.py: change the fits there.

// sin(x) = x + x t P(t), t = x^2
// Fitted for t in [0, 1], to a relative error of 2.7e-08.
float wb_sin_polynomial(float t) {
    precise float p = -0.16666615 + t * (0.008330243 + t * -0.00019313308);
    return p;
}

// cos(x) = 1 - t / 2 + t^2 P(t), t = x^2
// Fitted for t in [0, 1], to a relative error of 1.5e-09.
float wb_cos_polynomial(float t) {
    precise float p = 0.041666575 + t * (-0.0013884675 + t * 0.000024200306);
    return p;
}

// tan(x) = x + x t P(t), t = x^2
// Fitted for t in [0, 0.617796], to a relative error of 1.3e-09.
float wb_tan_polynomial(float t) {
    precise float p = 0.3333335 + t * (0.13332656 + t * (0.054060772
        + t * (0.021277621 + t * (0.010848013 + t * (0.00007362308
        + t * 0.004384339)))));
    return p;
}

// asin(x) = x + x t P(t), t = x^2
// Fitted for t in [0, 0.25], to a relative error of 4.8e-09.
float wb_asin_polynomial(float t) {
    precise float p = 0.16666752 + t * (0.07495298 + t * (0.045470275
        + t * (0.02418 + t * 0.042165484)));
    return p;
}

// atan(x) = x + x t P(t), t = x^2
// Fitted for t in [0, 1], to a relative error of 1.7e-08.
float wb_atan_polynomial(float t) {
    precise float p = -0.33333153 + t * (0.19993773 + t * (-0.14211059
        + t * (0.10666016 + t * (-0.07552238 + t * (0.043212127
        + t * (-0.016368086 + t * 0.0029207303))))));
    return p;
}

// sinh(x) = x + x t P(t), t = x^2
// Fitted for t in [0, 1], to a relative error of 2.4e-08.
float wb_sinh_polynomial(float t) {
    precise float p = 0.16666716 + t * (0.008330284 + t * 0.00020372185);
    return p;
}

// exp(t) = 1 + t + t^2 P(t)
// Fitted for t in [-0.347, 0.347], to a relative error of 1.3e-08.
float wb_exp_polynomial(float t) {
    precise float p = 0.49999997 + t * (0.16666543 + t * (0.0416672
        + t * (0.008366594 + t * 0.0013882546)));
    return p;
}

// 2^t = 1 + t ln(2) + t^2 P(t)
// Fitted for t in [-0.501, 0.501], to a relative error of 3.1e-09.
float wb_exp2_polynomial(float t) {
    precise float p = 0.24022648 + t * (0.055503618 + t * (0.009618529
        + t * (0.0013390385 + t * 0.00015320884)));
    return p;
}

// (exp(2 t) - 1) / 2 = t + t^2 P(t)
// Fitted for t in [0, 0.347], to a relative error of 1.3e-08.
float wb_tanh_polynomial(float t) {
    precise float p = 1.0000019 + t * (0.6665892 + t * (0.3343716
        + t * (0.12735832 + t * 0.059583563)));
    return p;
}

// log((1 + s) / (1 - s)) = 2 s + s t P(t), t = s^2
// Fitted for t in [0, 0.0295], to a relative error of 8.1e-10.
float wb_log_polynomial(float t) {
    precise float p = 0.66666776 + t * (0.39977443 + t * 0.29874563);
    return p;
}

// log2((1 + s) / (1 - s)) = 2 s / ln(2) + s t P(t), t = s^2
// Fitted for t in [0, 0.004], to a relative error of 2.6e-13.
float wb_log2_polynomial(float t) {
    precise float p = 0.9617967 + t * (0.57707226 + t * 0.41467315);
    return p;
}

// erf(x) = x + x P(t), t = x^2
// Fitted for t in [0, 1], to a relative error of 1.2e-09.
float wb_erf_polynomial(float t) {
    precise float p = 0.12837917 + t * (-0.37612626 + t * (0.112835854
        + t * (-0.026853811 + t * (0.0051883245 + t * (-0.000801017
        + t * 0.00007853791)))));
    return p;
}

// erf(1 + t) = 1 - exp(P(t))
// Fitted for t in [0, 3], to a relative error of 1.1e-09.
float wb_erf_tail_polynomial(float t) {
    precise float p = -1.8496056 + t * (-2.6389668 + t * (-0.8431176
        + t * (-0.041503463 + t * (0.009895407 + t * (-0.0018293445
        + t * 0.0001863691)))));
    return p;
}

// erfc(x) = exp(-x^2) / sqrt(pi) / (x + 1 / sqrt(pi) + t P(t)), t = x / (x + 2)
// Fitted for t in [0, 0.825], to a relative error of 7.7e-09.
float wb_erfc_polynomial(float t) {
    precise float p = -0.7267613 + t * (-0.110075295 + t * (0.19949193
        + t * (0.20531024 + t * (-0.0075995266 + t * (-0.014274064
        + t * (-0.16472672 + t * (-0.28566718 + t * (0.56669617
        + t * -0.22690386))))))));
    return p;
}
