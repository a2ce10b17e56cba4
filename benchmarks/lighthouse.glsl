// A lighthouse on an island, written as a whole Shadertoy tab.

#define ZERO min(iFrame, 0)
#define PI 3.14159265
#define saturate(x) clamp(x, 0.0, 1.0)
#define HAS_BOAT 1

#define ROCK 1.0
#define PAINT 2.0
#define IRON 3.0
#define GLASS 4.0
#define WOOD 5.0
#define WATER 6.0

uniform float swell = 0.03;
uniform float towerHeight = 1.5;

struct Hit {
    float distance;
    float material;
};

const vec3 BOULDERS[4] = vec3[](
    vec3(1.25, -0.95, 0.55),
    vec3(-1.10, -0.98, 0.85),
    vec3(0.35, -1.00, -1.35),
    vec3(-1.35, -0.96, -0.45)
);

mat2 turn(float angle) {
    float c = cos(angle), s = sin(angle);
    return mat2(c, s, -s, c);
}

float blend(float a, float b, float width) {
    float overlap = max(width - abs(a - b), 0.0) / width;
    return min(a, b) - 0.25 * width * overlap * overlap;
}

float carve(float solid, float hole, float width) {
    return -blend(-solid, hole, width);
}

void keepNearer(inout Hit best, float distance, float material) {
    if (distance < best.distance) {
        best = Hit(distance, material);
    }
}

// Folds the plane into one of `count` sectors, and gives that sector's number.
float foldAround(inout vec2 p, float count) {
    float width = 2.0 * PI / count;
    float sector = round(atan(p.y, p.x) / width);
    p *= turn(sector * width);
    return sector;
}

float box(vec2 p, vec2 size) {
    vec2 q = abs(p) - size;
    return length(max(q, 0.0)) + min(max(q.x, q.y), 0.0);
}

float box(vec3 p, vec3 size) {
    vec3 q = abs(p) - size;
    return length(max(q, 0.0)) + min(max(q.x, max(q.y, q.z)), 0.0);
}

float drum(vec3 p, float radius, float height) {
    return box(vec2(length(p.xz), p.y), vec2(radius, height));
}

float hoop(vec3 p, float radius, float thickness) {
    return length(vec2(length(p.xz) - radius, p.y)) - thickness;
}

float rod(vec3 p, vec3 a, vec3 b, float radius) {
    vec3 along = b - a;
    float t = saturate(dot(p - a, along) / dot(along, along));
    return length(p - a - t * along) - radius;
}

float egg(vec3 p, vec3 radii) {
    return (length(p / radii) - 1.0) * min(radii.x, min(radii.y, radii.z));
}

float hash(ivec2 cell) {
    uint h = uint(cell.x) * 0x9E3779B1u ^ uint(cell.y) * 0x85EBCA77u;
    h = (h ^ h >> 15) * 0xC2B2AE3Du;
    return float(h >> 8) / 16777216.0;
}

float noise(vec2 p) {
    ivec2 cell = ivec2(floor(p));
    vec2 t = smoothstep(0.0, 1.0, fract(p));
    float low = mix(hash(cell), hash(cell + ivec2(1, 0)), t.x);
    float high = mix(hash(cell + ivec2(0, 1)), hash(cell + 1), t.x);
    return mix(low, high, t.y);
}

float roughness(vec2 p) {
    float sum = 0.0, weight = 0.5;
    for (int octave = ZERO; octave < 3; octave++) {
        sum += weight * noise(p);
        p = 2.1 * turn(0.7) * p;
        weight *= 0.45;
    }
    return sum;
}

float island(vec3 p) {
    float d = egg(p - vec3(0.0, -1.05, 0.0), vec3(1.3, 0.45, 1.15));
    for (int i = ZERO; i < BOULDERS.length(); i++) {
        float size = 0.14 + 0.03 * float(i);
        d = blend(d, length(p - BOULDERS[i]) - size, 0.12);
    }
    if (d > 0.4) return d - 0.08;
    return d - 0.09 * roughness(3.0 * p.xz);
}

float sea(vec3 p) {
    float height = 0.0, wavelength = 1.0;
    vec2 heading = vec2(1.0, 0.0);
    for (int i = ZERO; i < 3; i++) {
        height += wavelength * sin(4.0 * dot(p.xz, heading) / wavelength + iTime);
        heading *= turn(2.1);
        wavelength *= 0.6;
    }
    p.y += 1.1 + swell * height;
    return 0.8 * drum(p, 1.9, 0.08);
}

float tower(vec3 p) {
    float rise = saturate(p.y / towerHeight);
    float radius = mix(0.34, 0.21, rise);
    float d = drum(p - vec3(0.0, 0.5 * towerHeight, 0.0), radius, 0.5 * towerHeight);

    vec3 q = p;
    float storey = clamp(round(q.y / 0.4), 1.0, 3.0);
    q.y -= 0.4 * storey;
    q.xz *= turn(0.9 * storey);
    q.x = abs(q.x) - radius;
    d = carve(d, box(q, vec3(0.06, 0.07, 0.04)), 0.02);

    float door = rod(p, vec3(0.0, 0.05, 0.36), vec3(0.0, 0.2, 0.36), 0.08);
    return carve(d, door, 0.015);
}

float gallery(vec3 p) {
    float deck = drum(p, 0.33, 0.015) - 0.01;
    float rail = hoop(p - vec3(0.0, 0.14, 0.0), 0.32, 0.012);
    foldAround(p.xz, 14.0);
    float post = rod(p, vec3(0.32, 0.0, 0.0), vec3(0.32, 0.14, 0.0), 0.01);
    float strut = rod(p, vec3(0.2, -0.14, 0.0), vec3(0.3, 0.0, 0.0), 0.012);
    return min(min(deck, rail), min(post, strut));
}

void lantern(vec3 p, inout Hit best) {
    keepNearer(best, drum(p - vec3(0.0, 0.16, 0.0), 0.15, 0.15), GLASS);

    float dome = max(length(p - vec3(0.0, 0.28, 0.0)) - 0.2, 0.3 - p.y);
    float spike = rod(p, vec3(0.0, 0.45, 0.0), vec3(0.0, 0.62, 0.0), 0.012);
    keepNearer(best, blend(dome, spike, 0.06), IRON);

    foldAround(p.xz, 6.0);
    keepNearer(best, box(p - vec3(0.155, 0.16, 0.0), vec3(0.01, 0.15, 0.01)), IRON);
}

void cottage(vec3 p, inout Hit best) {
    p -= vec3(0.62, 0.05, 0.1);
    p.xz *= turn(0.3);
    float walls = box(p, vec3(0.28, 0.2, 0.2));

    vec3 q = vec3(abs(p.x) - 0.13, p.y - 0.06, abs(p.z) - 0.2);
    walls = max(walls, -box(q, vec3(0.05, 0.05, 0.03)));
    keepNearer(best, walls, PAINT);

    q = vec3(p.x, p.y - 0.36, abs(p.z));
    q.yz *= turn(0.65);
    keepNearer(best, box(q - vec3(0.0, 0.0, 0.15), vec3(0.32, 0.012, 0.17)), WOOD);

    float chimney = box(p - vec3(0.17, 0.36, 0.06), vec3(0.035, 0.1, 0.035));
    keepNearer(best, chimney, ROCK);
}

float jetty(vec3 p) {
    p -= vec3(0.0, -0.86, 1.3);
    vec3 q = p;
    q.z -= 0.09 * clamp(round(q.z / 0.09), -4.0, 4.0);
    float planks = box(q, vec3(0.13, 0.01, 0.038));

    q = vec3(abs(p.x) - 0.13, p.y + 0.08, abs(p.z) - 0.3);
    return min(planks, drum(q, 0.02, 0.16));
}

#if HAS_BOAT
float boat(vec3 p) {
    p -= vec3(0.5, -0.95 + swell * sin(iTime), 1.5);
    float bound = length(p) - 0.6;
    if (bound > 0.2) return bound;

    p.xy *= turn(2.0 * swell * cos(iTime));
    float hull = max(abs(egg(p, vec3(0.13, 0.11, 0.3))) - 0.008, p.y - 0.02);
    float mast = rod(p, vec3(0.0, -0.08, 0.05), vec3(0.0, 0.42, 0.05), 0.01);
    return min(hull, mast);
}
#endif

float gulls(vec3 p) {
    p.xz *= turn(0.3 * iTime);
    float number = foldAround(p.xz, 3.0);
    p -= vec3(1.1, 0.7 + 0.15 * abs(number), 0.0);
    p.x = abs(p.x);
    p.y -= 0.03 * sin(20.0 * p.x + 5.0 * iTime);
    return 0.7 * egg(p, vec3(0.14, 0.015, 0.035));
}

Hit scene(vec3 p) {
    Hit best = Hit(island(p), ROCK);
    keepNearer(best, sea(p), WATER);
    keepNearer(best, jetty(p), WOOD);
    keepNearer(best, gulls(p), PAINT);
#if HAS_BOAT
    keepNearer(best, boat(p), WOOD);
#endif

    p.y += 0.62;
    cottage(p, best);
    keepNearer(best, tower(p), PAINT);

    p.y -= towerHeight;
    keepNearer(best, gallery(p), IRON);
    lantern(p, best);
    return best;
}

float map(vec3 p) {
    return scene(p).distance;
}

vec3 normalAt(vec3 p) {
    vec3 slope = vec3(0.0);
    for (int axis = ZERO; axis < 3; axis++) {
        vec3 offset = vec3(0.0);
        offset[axis] = 0.001;
        slope[axis] = map(p + offset) - map(p - offset);
    }
    return normalize(slope);
}

Hit march(vec3 origin, vec3 direction) {
    float t = 0.0;
    for (int i = ZERO; i < 160 && t < 12.0; i++) {
        Hit hit = scene(origin + t * direction);
        if (hit.distance < 0.001 * t) return Hit(t, hit.material);
        t += hit.distance;
    }
    return Hit(t, 0.0);
}

vec3 colourOf(float material, vec3 p) {
    switch (int(material)) {
        case 1:
            return texture(iChannel0, p.xz).rgb * vec3(0.5, 0.45, 0.4);
        case 2:
            return fract(1.25 * p.y) < 0.5 ? vec3(0.9) : vec3(0.7, 0.1, 0.1);
        case 3:
            return vec3(0.08);
        case 4:
            return vec3(2.0, 1.8, 0.9);
        case 5:
            return vec3(0.35, 0.22, 0.12);
        default:
            return vec3(0.05, 0.25, 0.4);
    }
}

void mainImage(out vec4 colour, in vec2 pixel) {
    vec2 uv = (2.0 * pixel - iResolution.xy) / iResolution.y;

    vec3 eye = vec3(0.0, 0.9, 4.5);
    eye.xz *= turn(0.2 * iTime + 0.01 * iMouse.x);
    vec3 ahead = normalize(-eye);
    vec3 right = normalize(cross(ahead, vec3(0.0, 1.0, 0.0)));
    mat3 camera = mat3(right, cross(right, ahead), ahead);
    vec3 direction = camera * normalize(vec3(uv, 2.2));

    vec3 light = mix(vec3(0.8, 0.85, 0.9), vec3(0.3, 0.5, 0.9), saturate(uv.y));
    Hit hit = march(eye, direction);
    if (hit.material > 0.0) {
        vec3 p = eye + hit.distance * direction;
        vec3 normal = normalAt(p);
        vec3 sun = normalize(vec3(0.6, 0.7, 0.4));

        float direct = saturate(dot(normal, sun));
        float sky = 0.5 + 0.5 * normal.y;
        float shine = pow(saturate(dot(reflect(direction, normal), sun)), 24.0);
        light = colourOf(hit.material, p) * (direct + 0.3 * sky) + 0.3 * shine;
    }
    colour = vec4(pow(light, vec3(1.0 / 2.2)), 1.0);
}
