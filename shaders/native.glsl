// What a hand-written shader would use where GLSL has no builtin. `glsl-native` takes these in
// place of the functions of the same names in math/.

float wb_expm1(float x) { return exp(x) - 1.0; }

float wb_log1p(float x) { return log(1.0 + x); }

float wb_log10(float x) { return log(x) * 0.4342945; }

float wb_cbrt(float x) { return sign(x) * pow(abs(x), 1.0 / 3.0); }

float wb_hypot(float a, float b) { return length(vec2(a, b)); }

float wb_logaddexp(float a, float b) { return log(exp(a) + exp(b)); }

float wb_sigmoid(float x) { return 1.0 / (1.0 + exp(-x)); }

float wb_softplus(float x) { return log(1.0 + exp(x)); }

float wb_sech2(float x) { return 1.0 / (cosh(x) * cosh(x)); }

float wb_gaussian(float x) { return exp(-x * x); }

float wb_normal_pdf(float x) { return 0.3989423 * exp(-0.5 * x * x); }

float wb_floor_div(float a, float b) { return floor(a / b); }

float wb_relu(float x) { return max(x, 0.0); }
