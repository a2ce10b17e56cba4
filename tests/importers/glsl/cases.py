"""Shader functions, as people write them. Each entry point's first argument is the point."""

from dataclasses import dataclass, field

import numpy as np

import workbench as wb


@dataclass(frozen=True)
class ShaderCase:
    source: str
    arguments: tuple = ()  # after the first
    uniforms: dict = field(default_factory=dict)
    entry: str | None = None
    tolerance: float = 2e-5  # drivers' inverse trigonometric functions need more
    has_gradient: bool = True  # False for a hash, which is flat almost everywhere
    keeps_a_loop: bool = False  # its graph has a Scan or a While

    def function(self):
        return wb.from_glsl(self.source, self.entry)

    def points(self, count=64):
        size = self.function().arguments[0].type.size
        points = np.random.default_rng(7).uniform(-1.5, 1.5, (count, size)).astype(np.float32)
        return points[:, 0] if size == 1 else points


SHAPES = {
    "sphere": ShaderCase("float sphere(vec3 p) { return length(p) - 1.0; }"),
    "box": ShaderCase(
        """
float box(vec3 p, vec3 size) {
    vec3 q = abs(p) - size;
    return length(max(q, 0.)) + min(max(q.x, max(q.y, q.z)), 0.);
}""",
        arguments=((1.0, 0.8, 1.2),),
    ),
    "box_by_clamp": ShaderCase("float box(vec2 p) { return distance(p, clamp(p, -1., 1.)); }"),
    "ring": ShaderCase(
        "float ring(vec3 p, vec2 r) { return length(vec2(length(p.xz) - r.x, p.y)) - r.y; }",
        arguments=((0.9, 0.25),),
    ),
    "rod": ShaderCase(
        """
float rod(vec3 p, vec3 a, vec3 b, float radius) {
    vec3 along = b - a;
    float t = clamp(dot(p - a, along) / dot(along, along), 0.0, 1.0);
    return distance(p, mix(a, b, t)) - radius;
}""",
        arguments=((-0.5, 0.0, 0.1), (0.6, 0.4, -0.2), 0.2),
    ),
    "petals": ShaderCase(
        """
float petals(vec2 p) {
    float angle = atan(p.y, p.x), sector = radians(72.);
    angle = mod(angle, sector) - .5 * sector;
    return length(p) * cos(angle) - .6 + .1 * atan(p.x);
}""",
        tolerance=2e-4,
    ),
}

SYNTAX = {
    "macros": ShaderCase("""
#define QUALITY 2
#define SQ(x) ((x) * (x))
#define TURN(a) mat2(cos(a), sin(a), \\
                    -sin(a), cos(a))
#if QUALITY > 1 && !defined(CHEAP)
#define WOBBLE(p) .1 * sin(4. * p.x)
#else
#define WOBBLE(p) 0.
#endif
float shape(vec2 p) {
    p *= TURN(.4 * p.y);  /* a twist */
    return SQ(p.x - .2) + SQ(p.y) + WOBBLE(p);
}"""),
    "swizzles": ShaderCase("""
float shape(vec3 p) {
    p.xz = p.zx * vec2(2, -1);
    p.yz += p.xx;
    vec4 q = p.xyzx;
    q.wzy.yx -= q.st;
    q[1] *= q.a;
    q.rg++;
    return dot(q, vec4(p.bg, 1, .5));
}"""),
    "matrices": ShaderCase("""
float shape(vec3 p) {
    mat3 m = mat3(2.) + outerProduct(p, p.yzx) * .2;
    m[1].z = p.x * .3;
    mat2x3 tall = mat2x3(p, 1. - p);
    mat2 small = transpose(tall) * m * tall;
    mat4 big = mat4(m);
    big[3].xyz = p;
    vec4 moved = inverse(big) * vec4(1, 2, 3, 1);
    float sizes = determinant(small) * .02 + determinant(big) * .1;
    return sizes + (p * inverse(m)).y + moved.x + matrixCompMult(mat2(m), small)[0][1] * .1;
}"""),
    "structs": ShaderCase("""
struct Ball { vec3 centre; float radius; };
struct Hit { float distance; int id; Ball ball; };
Hit nearer(Hit a, Hit b) { if (a.distance < b.distance) return a; return b; }
Hit hit(vec3 p, int id, Ball ball) { return Hit(length(p - ball.centre) - ball.radius, id, ball); }
float shape(vec3 p) {
    Ball left = Ball(vec3(-.5, 0, 0), .4), right = left;
    right.centre.x *= -1.;
    Hit best = nearer(hit(p, 1, left), hit(p, 2, right));
    return best.distance * float(best.id) + (best.ball == left ? .25 : best.ball.centre.x);
}"""),
    "arrays": ShaderCase("""
const vec2 CORNERS[4] = vec2[](vec2(-1, -.5), vec2(.8, -.9), vec2(1, .7), vec2(-.3, 1));
float total(float terms[4]) {
    float sum = 0.;
    for (int i = 0; i < terms.length(); i++) sum += terms[i];
    return sum;
}
float shape(vec2 p) {
    float weights[4];
    for (int i = 0, j = 3; i < 4; j = i++)
        weights[i] = exp(-dot(p - CORNERS[i], p - CORNERS[j]));
    return log(total(weights));
}"""),
    "varying_indices": ShaderCase("""
float shape(vec3 p) {
    int i = int(floor(p.x + 1.5)), j = p.y > 0. ? 1 : 0;
    vec3 table[2] = vec3[2](p, p * p);
    table[j][i] = sin(p.z);
    table[1 - j].zx += vec2(p[i], 1);
    return table[0][i] + dot(table[1], vec3(1, 2, 3)) + float[](.1, .2, .7)[i] * p.y;
}"""),
    "overloads": ShaderCase("""
float size(float x);
float size(vec2 v) { return size(v.x) + size(v.y); }
float size(vec3 v) { return size(v.xy) * 2. + size(v.z); }
float size(int n) { return float(n) * .125; }
float size(float x) { return x * x; }
float shape(vec3 p) { return size(p) + size(3) + size(p.zx); }"""),
    "out_parameters": ShaderCase("""
void turn(inout vec2 v, in float a) { v = cos(a) * v + sin(a) * vec2(v.y, -v.x); }
bool fold(inout float x, out float side) {
    side = 1.;
    if (x >= 0.) return false;
    x = -x;
    side = -2.;
    return true;
}
float spoil(vec3 p) { p = vec3(9); return p.x; }
float shape(vec3 p) {
    float side, whole;
    turn(p.zx, p.y);
    if (fold(p.x, side)) p.z += .5;
    spoil(p);
    return p.x * side + p.z + modf(2. * p.y, whole) + .3 * whole;
}"""),
    "globals": ShaderCase("""
const float PI = 3.14159265, TAU = 2. * PI;
float glow = .5;
int visits = 0;
float part(vec3 p) { float d = length(p) - .5; glow += .1 / (.3 + d * d); visits++; return d; }
float shape(vec3 p) {
    float d = part(p);
    if (p.x > 0. && part(p - 1.) > .8 || p.y > 1. && part(p + 1.) > 0.) d *= sin(TAU / 5.);
    return d + glow + float(visits);
}"""),
    "uniforms": ShaderCase(
        """
uniform float softness = .4;
uniform vec3 centre;
uniform bool hollow;
float shape(vec3 p) {
    float a = length(p - centre) - .6, b = p.y + .2 * sin(iTime + p.x);
    float h = clamp(.5 + .5 * (b - a) / softness, 0., 1.);
    float d = mix(b, a, h) - softness * h * (1. - h);
    return hollow ? abs(d) - .1 : d;
}""",
        uniforms={"centre": (0.1, 0.4, -0.2), "iTime": 1.25, "hollow": True},
    ),
    "whole_tab": ShaderCase(
        """
uniform sampler2D noise;
float map(vec3 p) { return length(p.xy) - .5 + .1 * cos(3. * p.z); }
vec3 shade(vec2 uv) { return texture(noise, uv).rgb * map(vec3(uv, 0)); }
void mainImage(out vec4 colour, in vec2 pixel) {
    colour = vec4(shade(pixel / iResolution.xy), 1);
}"""
    ),
}

CONTROL = {
    "branches": ShaderCase("""
float shape(vec2 p) {
    float d;
    if (p.x > .5) d = sqrt(p.x - .4);
    else if (p.x < -.5) { d = log(-p.x); if (p.y > 0.) d *= p.y; }
    else d = p.x * p.y;
    return d + (p.y > .1 ? inversesqrt(p.y) : p.y < -.1 ? pow(-p.y, 1.5) : 0.);
}"""),
    "early_returns": ShaderCase("""
float shape(vec3 p) {
    if (p.x < 0.) {
        if (p.y < 0.) return sqrt(p.x * p.y + .1);
        p.z += 1.;
    } else if (p.z > 1.) return p.z;
    if (p.y < .2) return p.z * p.x;
    return sqrt(p.y) + p.z;
}"""),
    "short_circuits": ShaderCase("""
float shape(vec2 p) {
    float x = p.x;
    bool a = p.y > 0. && (x += p.y) > .5, b = p.x > 0. || (x *= 3.) < -2.;
    float y = a ^^ b ? x++ : --x;
    return x * y + float(any(bvec2(a, b))) + float(all(not(lessThan(p, vec2(0)))));
}"""),
    "break_and_continue": ShaderCase("""
float shape(vec2 p) {
    float sum = 0.;
    for (int i = 0; i < 6; i++) {
        float wave = sin(p.x * float(i) + p.y);
        if (wave < -.5) continue;
        for (int j = 0; j < 3; j++) {
            if (j > i || sum > 2.) break;
            sum += .3 * wave;
        }
        if (sum > 1.5) break;
        p.y += .25;
    }
    return sum + p.y;
}"""),
    "return_from_loops": ShaderCase("""
float shape(vec2 p) {
    for (float i = 1.; i < 4.; i++)
        for (int j = -1; j <= 1; ++j) {
            p += .1 * p.yx;
            if (p.x * i > 2. + float(j)) return p.y * i;
            if (p.y < -1.) break;
        }
    return length(p);
}"""),
    "switch": ShaderCase("""
float shape(vec2 p) {
    float d = p.y;
    for (int i = 0; i < 2; i++) {
        switch (int(2. * p.x + 3.) + i) {
            case 0: float twice = 2. * d; d = twice * d;
            case 1: d += p.x; break;
            default: d = sin(d);
            case 3: if (d > 0.) continue; d -= 1.; break;
            case 5: return d * p.x;
        }
        d *= 1.5;
    }
    return d;
}"""),
    "do_and_while": ShaderCase("""
float shape(float x) {
    int n = 0;
    do { x = x * .9 + .1 * x * x; } while (++n < 3);
    while (n-- > 0) x += .1 * sin(x);
    for (float i = 0.; i++ < 3.;) x += cos(x * i) / 8.;
    return x;
}"""),
    "octaves": ShaderCase("""
#define ZERO min(iFrame, 0)
float shape(vec2 p) {
    float sum = 0., weight = .5;
    for (int i = ZERO; i < 4; i++, weight *= .5) {
        sum += weight * sin(p.x) * cos(p.y);
        p = mat2(1.2, .9, -.9, 1.2) * p;
    }
    return sum;
}"""),
    "escape_time": ShaderCase("""
float shape(vec2 c) {
    vec2 z = c;
    int i;
    for (i = 0; i < 4 && dot(z, z) < 4.; i++) z = vec2(z.x * z.x - z.y * z.y, 2. * z.x * z.y) + c;
    return float(i) + log(1. + dot(z, z));
}"""),
    "ray_march": ShaderCase(
        """
float map(vec3 p) { return min(length(p) - 1., p.y + 1.2 + .05 * sin(2. * p.x)); }
float march(vec2 uv) {
    vec3 origin = vec3(0, 0, -3), direction = normalize(vec3(uv.x * .5, uv.y * .2 - .5, 1));
    float t = 0.;
    for (int i = 0; i < 200; i++) {
        float d = map(origin + t * direction);
        if (d < 1e-6 || t > 20.) break;
        t += d;
    }
    return t;
}""",
        keeps_a_loop=True,
    ),
    "bound_from_a_uniform": ShaderCase(
        """
uniform float terms;
float shape(float x) {
    float sum = 0.;
    for (int k = 1; k <= int(terms); k++) sum += sin(float(k) * x) / float(k * k);
    return sum;
}""",
        uniforms={"terms": 5.0},
        keeps_a_loop=True,
    ),
    "varying_loops": ShaderCase(
        """
float halvings;
float reduce(float x) {
    while (true) {
        if (x < .5) return x;
        x *= .5;
        halvings++;
    }
    return -1.;
}
float shape(vec2 p) {
    float x = p.x;
    if (x > .1) while (x < 4.) {  // which would never end in the other lanes
        x *= 1.7;
        if (p.y < 0.) continue;
        x += reduce(x + p.y);
    }
    return x + halvings;
}""",
        keeps_a_loop=True,
    ),
}

NUMBERS = {
    "integer_division": ShaderCase("""
float shape(vec2 p) {
    ivec2 n = ivec2(p * 9.);
    int q = n.x / 4 + 7 / (n.y == 0 ? 1 : n.y) + abs(n.x) % 3 + sign(n.y) + clamp(n.x, -2, 5);
    int bits = (n.x >> 1) + (n.y << 2) + (~n.x & 6 | n.y ^ 1);
    return p.x * float(1 / 2 + -7 / 2 + q) + p.y * float(bits);
}"""),
    "unsigned_hash": ShaderCase(
        """
uvec2 scramble(uvec2 v) {
    v = v * 0x9E3779B9u + 3000000019u;
    v ^= v.yx >> 15u;
    v *= 2246822519u;
    return v ^ (v >> (v.yx >> 28));
}
float shape(vec2 p) {
    uvec2 h = scramble(uvec2(ivec2(floor(p * 8.))));
    uint mixed = h.x / 7u + h.y % 1000u + h.x / (h.y | 1u) + min(h.x, h.y) - max(h.x, 5u);
    return float(mixed) / 4294967296. + float(h.x < h.y) + float(uint(p.x * 1e9 + 2e9) >> 29);
}""",
        has_gradient=False,
    ),
    "bit_casts": ShaderCase(
        """
float shape(vec2 p) {
    uvec2 bits = floatBitsToUint(p);
    uint h = (bits.x ^ bits.y >> 3) * 747796405u;
    float unit = uintBitsToFloat(0x3F800000u | h >> 9) - 1.;
    return unit + intBitsToFloat(floatBitsToInt(p.x) & 0x7FF00000);
}""",
        has_gradient=False,
    ),
    "bit_fields": ShaderCase(
        """
float shape(vec2 p) {
    int i = floatBitsToInt(p.x), power;
    uint u = floatBitsToUint(p.y), high, low, carry, borrow;
    umulExtended(u, uint(i), high, low);
    int signed_high, signed_low;
    imulExtended(int(u), i, signed_high, signed_low);
    uint sum = uaddCarry(high, low, carry) ^ usubBorrow(high, low, borrow) ^ uint(signed_high);
    int counts = bitCount(sum) + findMSB(i) + findMSB(u >> 7) + findLSB(i << 2) + findLSB(0);
    uint fields = bitfieldInsert(bitfieldReverse(u), sum, 3, 9) & 0xFFFFu;
    counts += bitfieldExtract(i, 4, 5) + int(bitfieldExtract(u, 28, 4) + carry + 2u * borrow);
    float mantissa = frexp(p.x, power);
    return float(counts) + float(fields) / 256. + ldexp(mantissa, power & 3);
}""",
        has_gradient=False,
    ),
    "packing": ShaderCase(
        """
float shape(vec2 p) {
    vec2 halves = unpackHalf2x16(packHalf2x16(p * vec2(300, 1e-4))) * vec2(.1, 1e5);
    vec2 shorts = unpackSnorm2x16(packUnorm2x16(p)) + unpackUnorm2x16(packSnorm2x16(p));
    vec4 bytes = unpackSnorm4x8(packUnorm4x8(p.xyyx * .7)) + unpackUnorm4x8(packSnorm4x8(p.xxyy));
    return dot(halves + shorts, vec2(1, 2)) + dot(bytes, vec4(1, 2, 3, 4));
}""",
        has_gradient=False,
    ),
    "rounding": ShaderCase("""
float shape(vec3 p) {
    vec3 q = p * 2.;
    vec3 steps = floor(q) + ceil(q) * .5 + trunc(q) * .25 + roundEven(q) + round(q) + sign(p);
    return dot(steps, p) + dot(fract(q), mod(p, -.7)) + dot(mod(q, vec3(1, 2, 3)), step(.2, p));
}"""),
    "blends": ShaderCase("""
float shape(vec3 p) {
    vec3 a = smoothstep(-1., 1., p) + smoothstep(vec3(1), vec3(-.5, 0, .5), p.zxy);
    vec3 b = mix(a, p, greaterThan(p, vec3(.3))) + mix(p, a, .3) + fma(p, a, p.yzx);
    return dot(min(a, b), max(b, .1)) + degrees(p.x) * .01 + float(p == a) + float(p != b);
}"""),
    "exponentials": ShaderCase("""
float shape(vec2 p) {
    float r = 2. + p.x;
    return exp(p.y) * log(r) + exp2(p.x) - log2(r) + pow(r, p.y) + pow(r, 3.) * .1 + sqrt(r)
        + sinh(p.x) - cosh(p.y) + tanh(p.x) + asinh(p.y) + acosh(r + 1.) + atanh(p.y * .5);
}"""),
    "angles": ShaderCase(
        "float shape(vec2 p) { return tan(p.x * .7) + asin(p.y * .5) * acos(p.x * .5); }",
        tolerance=1e-3,
    ),
    "optics": ShaderCase("""
float shape(vec3 p) {
    vec3 n = normalize(vec3(1, 2, -1) + .3 * p), ray = normalize(p);
    n = faceforward(n, ray, n);
    return dot(reflect(ray, n) + refract(ray, n, 1.3), cross(n, vec3(.2, 1, .4)) + p);
}"""),
}

# Each returns a float.
CASES = SHAPES | SYNTAX | CONTROL | NUMBERS

OTHER_RESULTS = {
    "normal": ShaderCase(
        """
float map(vec3 p) { return dot(p * p, p * p) - 1.; }
vec3 normal(vec3 p) {
    vec2 e = vec2(.25, 0);
    return normalize(vec3(map(p + e.xyy), map(p + e.yxy), map(p + e.yyx)) - map(p));
}""",
        entry="normal",
    ),
    "matrix": ShaderCase("mat2x3 frame(vec3 p) { return mat2x3(p, cross(p, vec3(0, 1, 0))); }"),
    "image": ShaderCase(
        """
void mainImage(out vec4 colour, in vec2 pixel) {
    colour = vec4(.5 + .5 * cos(iTime + pixel.xyx / iResolution.xyx + vec3(0, 2, 4)), 1);
}""",
        uniforms={"iTime": 0.5, "iResolution": (4.0, 3.0, 1.0)},
    ),
}
