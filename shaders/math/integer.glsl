// int32 arithmetic with NumPy's results. GLSL leaves negative operands of %, division by zero
// and long shifts undefined.

uint wb_magnitude_int(int a) { return a < 0 ? 0u - uint(a) : uint(a); }

int wb_floor_div_int(int a, int b) {
    uint dividend = wb_magnitude_int(a);
    uint divisor = max(wb_magnitude_int(b), 1u);
    bool negative = (a ^ b) < 0;
    uint quotient = (negative ? dividend + (divisor - 1u) : dividend) / divisor;
    return b == 0 ? 0 : int(negative ? 0u - quotient : quotient);
}

int wb_mod_int(int a, int b) { return b == 0 ? 0 : a - wb_floor_div_int(a, b) * b; }

// Multiplies `product` by `base` to the lowest three bits of `exponent`, and uses those bits up.
void wb_pow_int_step(inout uint product, inout uint base, inout uint exponent) {
    product *= (exponent & 1u) != 0u ? base : 1u;
    base *= base;
    product *= (exponent & 2u) != 0u ? base : 1u;
    base *= base;
    product *= (exponent & 4u) != 0u ? base : 1u;
    base *= base;
    exponent >>= 3;
}

// Wraps as NumPy does. NumPy refuses a negative exponent; here the true power is truncated.
int wb_pow_int(int a, int b) {
    uint product = 1u;
    uint base = uint(a);
    uint k = uint(b);
    wb_pow_int_step(product, base, k);
    wb_pow_int_step(product, base, k);
    wb_pow_int_step(product, base, k);
    // Modulo 2^32, a^512 is 0 for an even a, and otherwise 1 + t with t^3 = 0, so the binomial
    // series for its k-th power ends after three terms.
    uint t = base - 1u;
    uint rest = 1u + k * t + ((k * (k - 1u)) >> 1) * t * t;
    product *= base == 0u && k != 0u ? 0u : rest;
    return b < 0 && wb_magnitude_int(a) != 1u ? 0 : int(product);
}

int wb_shift_left(int a, int b) { return uint(b) < 32u ? a << (b & 31) : 0; }

int wb_shift_right(int a, int b) { return a >> min(uint(b), 31u); }
