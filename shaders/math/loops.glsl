// llvmpipe leaves every loop after one pass once 65,535 passes have been made, and says nothing.

// y, or NaN if a short loop no longer runs to its end. Its length depends on y, so that the
// driver cannot unroll it.
float wb_unless_cut_short(float y) {
    uint bits = (floatBitsToUint(y) & 3u) | 4u;
    while (bits > 1u) bits >>= 1;
    return bits == 1u ? y : wb_nan();
}
