// The path from -2 pi to 2 pi in blue, and in orange its velocity at a point that moves along it.
float wb_picture_segment(vec2 p, vec2 start, vec2 along) {
    float part = clamp(dot(p - start, along) / max(dot(along, along), 1e-12), 0.0, 1.0);
    return length(p - start - part * along);
}

void mainImage(out vec4 fragColor, in vec2 fragCoord) {
    float pixel = 6.0 / iResolution.y;
    vec2 p = (fragCoord - 0.5 * iResolution.xy) * pixel;
    vec2 to_grid = abs(p - round(p)) / pixel;
    vec3 colour = vec3(min(to_grid.x, to_grid.y) < 0.6 ? 0.9 : 1.0);
    if (min(abs(p.x), abs(p.y)) < pixel) colour = vec3(0.55);

    float to_path = 1e9;
    vec2 last = wb_picture_value(-6.2831853);
    for (int count = 1; count <= 256; count++) {
        vec2 next = wb_picture_value(6.2831853 * (float(count) / 128.0 - 1.0));
        float gap = wb_picture_segment(p, last, next - last) / pixel;
        if (gap < to_path) to_path = gap;
        last = next;
    }
    float now = mod(iTime, 12.566371) - 6.2831853;
    float to_arrow = wb_picture_segment(p, wb_picture_value(now), wb_picture_gradient(now)) / pixel;
    if (to_path < 2.0) colour = mix(vec3(0.0, 0.45, 0.7), colour, smoothstep(0.8, 2.0, to_path));
    if (to_arrow < 2.0) colour = mix(vec3(0.84, 0.37, 0.0), colour, smoothstep(0.8, 2.0, to_arrow));
    fragColor = vec4(colour, 1.0);
}
