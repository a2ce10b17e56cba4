// Questions about a float are asked of its bits, because drivers may assume that NaN never occurs.

uint wb_magnitude_bits(float x) { return floatBitsToUint(x) & 0x7FFFFFFFu; }

bool wb_isnan(float x) { return int(wb_magnitude_bits(x)) > 0x7F800000; }

bool wb_isinf(float x) { return wb_magnitude_bits(x) == 0x7F800000u; }

bool wb_isfinite(float x) { return int(wb_magnitude_bits(x)) < 0x7F800000; }

bool wb_signbit(float x) { return floatBitsToInt(x) < 0; }

// Subnormal numbers count as zero, as they do in most drivers' arithmetic.
bool wb_iszero(float x) { return (floatBitsToUint(x) & 0x7F800000u) == 0u; }

float wb_infinity() { return uintBitsToFloat(0x7F800000u); }

float wb_nan() { return uintBitsToFloat(0x7FC00000u); }

float wb_copysign(float a, float b) {
    return uintBitsToFloat(wb_magnitude_bits(a) | (floatBitsToUint(b) & 0x80000000u));
}

// Negates x if the top bit of `flag` is set.
float wb_flip_sign(float x, uint flag) {
    return uintBitsToFloat(floatBitsToUint(x) ^ (flag & 0x80000000u));
}

// The leading 12 bits of x. The product of two such numbers is exact, with no need for fma.
float wb_head(float x) { return uintBitsToFloat(floatBitsToUint(x) & 0xFFFFF000u); }

// 2^n for n from -126 to 127.
float wb_power_of_two(int n) { return intBitsToFloat((n + 127) << 23); }

// x 2^n for n from -252 to 254, overflowing and underflowing as a product does.
float wb_scale(float x, int n) {
    int first = n >> 1;
    precise float y = x * wb_power_of_two(first) * wb_power_of_two(n - first);
    return y;
}

// An integer that sorts as x does, with both zeros at 0.
int wb_ordinal(float x) {
    int magnitude = int(wb_magnitude_bits(x));
    return wb_signbit(x) ? -magnitude : magnitude;
}

float wb_nextafter(float a, float b) {
    int from = wb_ordinal(a);
    int to = wb_ordinal(b);
    int bits = floatBitsToInt(a) + ((from < to) == (from > 0) ? 1 : -1);
    bits = from == 0 ? int(floatBitsToUint(b) & 0x80000000u) | 1 : bits;
    bits = from == to ? floatBitsToInt(b) : bits;
    return wb_isnan(a) || wb_isnan(b) ? wb_nan() : intBitsToFloat(bits);
}
