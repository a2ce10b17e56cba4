// An integer that sorts as the float does, with -0.0 equal to 0.0 and every NaN last.
int bits = floatBitsToInt(x);
int magnitude = bits & 0x7FFFFFFF;
return magnitude > 0x7F800000 ? 0x7FFFFFFF : (bits < 0 ? -magnitude : magnitude);
