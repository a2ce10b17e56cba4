// Sine, cosine and tangent, with one range reduction for every float32 (after Payne and Hanek).

// Whether 1 <= |x| < inf. Smaller angles go to the polynomials as they are.
bool wb_needs_reduction(float x) { return ((floatBitsToUint(x) + 0x00800000u) & 0x40000000u) != 0u; }

// For x = m 2^e with m whole, the first 96 bits after the point of 2^e / (2 pi). The bits before
// the point only add whole turns.
uvec3 wb_turn_bits(float x) {
    uint offset = (floatBitsToUint(x) + 0x00800000u) >> 23;
    bool skip_two = (offset & 64u) != 0u;
    uvec4 words = skip_two ? uvec4(0x220A94FEu, 0x13ABE8FAu, 0x9A6EE06Du, 0xB14ACC9Eu)
                           : uvec4(0x00000051u, 0x7CC1B727u, 0x220A94FEu, 0x13ABE8FAu);
    uvec4 later = uvec4(words.yzw, skip_two ? 0x21C820FFu : 0x9A6EE06Du);
    words = (offset & 32u) != 0u ? later : words;
    return (words.xyz << (offset & 31u)) | ((words.yzw >> 1) >> (~offset & 31u));
}

// |x| modulo a turn, in units of 2^-32 turns: the whole units, and about 2^28 times the rest.
uint wb_turns(float x, out float rest) {
    uvec3 bits = wb_turn_bits(x);
    uint middle = bits.y >> 4;
    uint low = ((bits.y & 15u) << 24) | (bits.z >> 8);
    uint fraction = floatBitsToUint(x) & 0x007FFFFFu;
    uint m = fraction | 0x00800000u;
    precise float scaled = uintBitsToFloat(fraction | 0x3D000000u);  // m / 2^28
    // Floats estimate the top of the 52-bit product m * middle; wrapping integers give what is left.
    precise float estimate = scaled * float(int(middle));
    uint carry = uint(int(estimate));
    precise float left = float(int(m * middle - (carry << 28))) + scaled * float(int(low));
    rest = left;
    return m * bits.x + carry;
}

// The r of |x| = r + q pi / 2, with |r| < 1. The top two bits of `quadrant` hold q modulo 4.
float wb_reduce_angle(float x, out uint quadrant) {
    float rest;
    uint turns = wb_turns(x, rest);
    bool reduce = wb_needs_reduction(x);
    precise float r = (float(int(turns << 2)) + rest * 1.4901161e-8) * 3.6572953e-10;
    quadrant = reduce ? turns + 0x20000000u : 0u;
    return reduce ? r : abs(x);
}

// sin(r + q pi / 2) for |r| < 1, but for its sign. An infinite r makes both polynomials NaN.
float wb_sin_or_cos(float r, bool odd_quadrant) {
    precise float t = r * r;
    precise float sine = r + r * (t * wb_sin_polynomial(t));
    precise float cosine = 1.0 - (0.5 * t - t * t * wb_cos_polynomial(t));
    return odd_quadrant ? cosine : sine;
}

float wb_sin(float x) {
    uint quadrant;
    precise float r = wb_reduce_angle(x, quadrant);
    precise float y = wb_sin_or_cos(r, (quadrant & 0x40000000u) != 0u);
    return wb_flip_sign(y, quadrant ^ floatBitsToUint(x));
}

float wb_cos(float x) {
    uint quadrant;
    precise float r = wb_reduce_angle(x, quadrant);
    precise float y = wb_sin_or_cos(r, (quadrant & 0x40000000u) == 0u);
    return wb_flip_sign(y, quadrant + 0x40000000u);
}

// The tangent magnifies errors in the reduced angle, so here that is kept as a head and a tail.
float wb_tan(float x) {
    float rest;
    uint turns = wb_turns(x, rest);
    int units = int(turns << 2);
    precise float head = wb_head(float(units));
    precise float tail = float(units - int(head)) + rest * 1.4901161e-8;
    tail = tail * 3.6572953e-10 + head * 1.126497e-13;
    head = head * 3.6561687e-10;

    precise float a = abs(x);
    bool reduce = wb_needs_reduction(x);
    bool past_eighth = a > 0.7853982;
    head = reduce ? head : (past_eighth ? a - 1.5707964 : a);
    tail = reduce ? tail : (past_eighth ? 4.371139e-8 : 0.0);
    bool odd_quadrant = reduce ? ((turns + 0x20000000u) & 0x40000000u) != 0u : past_eighth;

    precise float r = head + tail;
    precise float t = r * r;
    precise float tangent = head + (tail + r * (t * wb_tan_polynomial(t)));
    precise float y = odd_quadrant ? -1.0 / tangent : tangent;
    return wb_isfinite(x) ? wb_flip_sign(y, floatBitsToUint(x)) : wb_nan();
}
