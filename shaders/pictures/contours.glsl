// Blue where the function is negative and orange where it is positive, lit by its gradient.
void mainImage(out vec4 fragColor, in vec2 fragCoord) {
    float pixel = 6.0 / iResolution.y;
    vec2 p = (fragCoord - 0.5 * iResolution.xy) * pixel;
    float value = wb_picture_value(p);
    vec2 gradient = wb_picture_gradient(p);
    vec3 light = normalize(vec3(cos(0.5 * iTime + 2.0), sin(0.5 * iTime + 2.0), 1.5));
    vec3 colour = value < 0.0 ? vec3(0.34, 0.71, 0.91) : vec3(0.95, 0.66, 0.25);
    colour *= 0.7 + 0.3 * dot(normalize(vec3(-gradient, 1.0)), light);

    // The gradient turns a difference in value into a distance, so lines keep their width.
    float per_pixel = max(length(gradient) * pixel, 1e-20);
    float to_contour = abs(value - 0.25 * round(4.0 * value)) / per_pixel;
    float crowded = smoothstep(0.03, 0.12, per_pixel);
    colour *= 0.7 + 0.3 * max(smoothstep(0.3, 1.3, to_contour), crowded);
    colour = mix(vec3(1.0), colour, smoothstep(0.8, 1.8, abs(value) / per_pixel));
    fragColor = vec4(any(isnan(colour)) ? vec3(0.5) : colour, 1.0);
}
