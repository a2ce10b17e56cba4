// The surface on which the function is zero. Its normal is the gradient.
void mainImage(out vec4 fragColor, in vec2 fragCoord) {
    vec2 screen = (2.0 * fragCoord - iResolution.xy) / iResolution.y;
    float turn = 0.6 + 0.3 * iTime;
    vec3 eye = vec3(4.0 * sin(turn), 2.0, 4.0 * cos(turn));
    vec3 ahead = normalize(-eye);
    vec3 right = normalize(cross(ahead, vec3(0.0, 1.0, 0.0)));
    vec3 ray = normalize(screen.x * right + screen.y * cross(right, ahead) + 2.2 * ahead);

    vec3 colour = mix(vec3(0.16, 0.17, 0.2), vec3(0.07, 0.08, 0.1), 0.5 + 0.5 * screen.y);
    float travelled = 0.0;
    for (int count = 0; count < 160 && travelled < 16.0; count++) {
        vec3 p = eye + travelled * ray;
        vec3 gradient = wb_picture_gradient(p);
        // Dividing by a steep gradient keeps the step safe where the function is no distance.
        float gap = abs(wb_picture_value(p)) / max(length(gradient), 1.0);
        if (gap < 0.001) {
            vec3 normal = faceforward(normalize(gradient), ray, gradient);
            float lit = max(dot(normal, normalize(right - ahead + vec3(0.0, 1.5, 0.0))), 0.0);
            colour = (0.6 + 0.4 * normal) * (0.3 + 0.7 * lit);
            break;
        }
        travelled += gap < 0.5 ? 0.9 * gap : 0.45;
    }
    fragColor = vec4(colour, 1.0);
}
