// One ray for each pixel, to where f is zero. views/surface/march.py takes the same steps.
uniform highp sampler2D wb_points;
uniform vec3 wb_eye, wb_target, wb_right, wb_up, wb_back;
uniform float wb_radius, wb_reach;
uniform vec3 wb_screen;  // the place of the first pixel's corner, and the size of a pixel
uniform bool wb_colours_by_gradient;
uniform bool wb_samples;  // in place of a picture, give f at each of wb_points
out uvec4 wb_bits;  // the colour, the kind of pixel, its depth, and the gradient's length

struct WbHit { uint kind; float depth; };

int wb_side(float value) { return wb_isnan(value) ? 2 : int(sign(value)); }

// f is called in one place only, since a driver writes it out again at each call.
WbHit wb_march(vec3 origin, vec3 ray, float t, float end) {
    WbHit hit = WbHit(${empty}u, 0.0);
    bool is_fresh = true, is_bisecting = false, is_going = true;
    float near_t = 0.0, near = 0.0, far_t = 0.0, far = 0.0;
    float first = 0.0, gap = 0.0, steepest = 1.0;
    int last_side = 0;
    for (int n = 0; n < $most_steps && is_going; n++) {
        vec3 point = origin + t * ray;
        float value = wb_value(point);
        bool is_nan = wb_isnan(value);
        value = is_nan || wb_samples ? value : clamp(value, -$huge, $huge);
        if (is_nan && hit.kind == ${empty}u) hit = WbHit(${nan_value}u, t);
        float scale = max(distance(point, wb_target), wb_radius);
        float size = abs(value), tolerance = $tolerance * scale;
        bool crossed = !is_fresh && wb_side(value) != wb_side(near);

        float fall = is_fresh || is_nan ? 0.0 : (abs(near) - size) / (t - near_t);
        first = is_fresh ? size : first;
        float greatest = abs(fall) > 1.5 * steepest ? 2.0 * $least_step : $greatest_step;
        steepest = is_fresh ? 1.0 : max(max($slope_memory * steepest, abs(fall)), 1.0);
        bool touches = !is_nan && t - near_t <= 4.0 * tolerance && size < tolerance * fall && size < first;
        float stride = clamp(is_nan ? $huge : size / steepest, $least_step * scale, greatest * scale);
        stride = fall > 0.0 ? max(min(stride, 0.9 * size / fall), tolerance / 64.0) : stride;
        stride = is_fresh ? tolerance : stride;

        gap = crossed && !is_bisecting ? min(abs(near), size) : gap;
        is_bisecting = is_bisecting || crossed;
        far_t = crossed ? t : far_t;
        far = crossed ? value : far;
        near_t = crossed ? near_t : t;
        near = crossed ? near : value;

        bool is_closed = is_bisecting && far_t - near_t <= tolerance / 8.0;
        bool are_numbers = !wb_isnan(near) && !wb_isnan(far);
        bool is_pole = are_numbers && min(abs(near), abs(far)) > 2.0 * gap;
        bool is_zero = is_closed && are_numbers && !is_pole && max(abs(near), abs(far)) > 1.0 / $huge;
        bool is_in_nan = is_closed && wb_isnan(near) && last_side * wb_side(far) < 0;
        last_side = is_closed && wb_isnan(far) ? wb_side(near) : last_side;

        bool is_hit = is_zero || (touches && !is_bisecting);
        if (is_hit) hit = WbHit(near < 0.0 ? ${negative_side}u : ${positive_side}u, near_t);
        is_going = !(is_hit || is_in_nan || (!is_bisecting && t >= end));
        t = is_bisecting ? 0.5 * (near_t + far_t) : min(t + stride, end);
        t = is_closed ? far_t + (is_pole ? $least_step * scale : 0.0) : t;
        is_fresh = is_closed;
        is_bisecting = is_bisecting && !is_closed;
    }
    if (is_going && hit.kind == ${empty}u) hit.kind = ${unfinished}u;
    if (wb_samples) hit.depth = near;
    return hit;
}

vec3 wb_length_colour(float slope) {
    const vec3 colours[5] = vec3[5]($length_colours);
    float at = clamp(log2(slope) + 2.0, 0.0, 4.0);
    int below = min(int(at), 3);
    return mix(colours[below], colours[below + 1], at - float(below));
}

void main() {
    vec2 screen = wb_screen.xy + wb_screen.z * vec2(gl_FragCoord.x, -gl_FragCoord.y);
    vec3 ray = normalize(screen.x * wb_right + screen.y * wb_up - $focal_length * wb_back);
    vec3 to_target = wb_target - wb_eye;
    float middle = dot(ray, to_target);
    float half_chord_squared = wb_reach * wb_reach - dot(to_target, to_target) + middle * middle;
    float half_chord = sqrt(max(half_chord_squared, 0.0));
    vec2 ends = wb_samples ? vec2(0.0) : vec2(max(middle - half_chord, 0.0), middle + half_chord);
    vec3 origin = wb_samples ? texelFetch(wb_points, ivec2(gl_FragCoord.xy), 0).xyz : wb_eye;
    WbHit hit = WbHit(${empty}u, 0.0);
    if (half_chord_squared > 0.0 || wb_samples) hit = wb_march(origin, wb_samples ? vec3(0.0) : ray, ends.x, ends.y);

    vec4 colour = vec4(0.0);
    float slope = 0.0;
    if (hit.kind == ${positive_side}u || hit.kind == ${negative_side}u) {
        vec3 gradient = wb_gradient(wb_eye + hit.depth * ray);
        float largest = max(abs(gradient.x), max(abs(gradient.y), abs(gradient.z)));
        bool is_finite = wb_isfinite(gradient.x) && wb_isfinite(gradient.y) && wb_isfinite(gradient.z);
        if (is_finite && largest > 0.0) {
            slope = largest * length(gradient / largest);  // the squares might overflow
            vec3 normal = faceforward(gradient / slope, ray, gradient / slope);
            float facing = 0.5 + 0.5 * dot(normal, mat3(wb_right, wb_up, wb_back) * $light);
            vec3 own = hit.kind == ${positive_side}u ? $positive_side_colour : $negative_side_colour;
            colour.rgb = wb_colours_by_gradient
                ? wb_length_colour(slope) * (0.6 + 0.4 * facing * facing)
                : own * (0.25 + 0.75 * facing * facing * facing) + 0.25 * pow(max(facing, 1e-3), 64.0);
            colour.a = 1.0;
        } else {
            hit.kind = ${nan_normal}u;
            colour = vec4($nan_normal_colour, 1.0);
        }
    }
    if (hit.kind == ${nan_value}u) colour = vec4($nan_value_colour, $nan_opacity);
    if (hit.kind == ${unfinished}u) colour = vec4($unfinished_colour, 1.0);
    uvec4 bytes = uvec4(round(255.0 * clamp(colour, 0.0, 1.0)));
    uint rgba = bytes.r | bytes.g << 8 | bytes.b << 16 | bytes.a << 24;
    wb_bits = uvec4(rgba, hit.kind, floatBitsToUint(hit.depth), floatBitsToUint(slope));
}
