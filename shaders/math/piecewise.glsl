// The builtins min, max and sign drop NaN, and rounding builtins may lose the sign of zero.

// Of two zeros, this and wb_max return the second.
float wb_min(float a, float b) {
    precise float y = wb_ordinal(a) < wb_ordinal(b) ? a : b;
    return wb_isnan(a) ? a : (wb_isnan(b) ? b : y);
}

float wb_max(float a, float b) {
    precise float y = wb_ordinal(a) > wb_ordinal(b) ? a : b;
    return wb_isnan(a) ? a : (wb_isnan(b) ? b : y);
}

float wb_sign(float x) {
    precise float y = wb_magnitude_bits(x) == 0u ? 0.0 : wb_copysign(1.0, x);
    return wb_isnan(x) ? x : y;
}

// As signed integers, the bits of every number from -0 down to -inf are at most those of -inf.
float wb_relu(float x) { return floatBitsToInt(x) > -0x00800000 ? x : 0.0; }

// Gives `rounded` the sign of x. From 2^23 up, and for NaN, there was nothing to round.
float wb_finish_rounding(float rounded, float x) {
    return int(wb_magnitude_bits(x)) < 0x4B000000 ? wb_copysign(rounded, x) : x;
}

// Halves go to the even neighbour.
float wb_round(float x) { return wb_finish_rounding(roundEven(x), x); }

float wb_floor(float x) { return wb_finish_rounding(floor(x), x); }

float wb_ceil(float x) { return wb_finish_rounding(ceil(x), x); }

float wb_trunc(float x) { return wb_finish_rounding(trunc(x), x); }
