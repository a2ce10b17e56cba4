// The function in blue and its derivative in orange, over a grid of unit squares.
void mainImage(out vec4 fragColor, in vec2 fragCoord) {
    float pixel = 12.0 / iResolution.x;
    vec2 p = (fragCoord - 0.5 * iResolution.xy) * pixel;
    vec2 to_grid = abs(p - round(p)) / pixel;
    vec3 colour = vec3(min(to_grid.x, to_grid.y) < 0.6 ? 0.9 : 1.0);
    if (min(abs(p.x), abs(p.y)) < pixel) colour = vec3(0.55);

    // Height above a curve, over the length of its tangent, is about the distance to it.
    float slope = wb_picture_gradient(p.x);
    float bend = (wb_picture_gradient(p.x + 0.5 * pixel) - slope) / (0.5 * pixel);
    float to_slope = abs(p.y - slope) / length(vec2(1.0, bend)) / pixel;
    float to_value = abs(p.y - wb_picture_value(p.x)) / length(vec2(1.0, slope)) / pixel;
    if (to_slope < 2.0) colour = mix(vec3(0.84, 0.37, 0.0), colour, smoothstep(0.5, 2.0, to_slope));
    if (to_value < 2.0) colour = mix(vec3(0.0, 0.45, 0.7), colour, smoothstep(0.8, 2.0, to_value));
    fragColor = vec4(colour, 1.0);
}
