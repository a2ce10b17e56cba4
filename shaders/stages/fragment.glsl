$version
$title
$functions

void main() {
    // A pixel holds four elements.
    ivec2 pixel = ivec2(gl_FragCoord.xy);
    int first = 4 * (pixel.y * width + pixel.x);
$main
}
