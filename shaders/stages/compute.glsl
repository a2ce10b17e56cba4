#version 430
$title
layout(local_size_x = $group_size) in;
$functions

void main() {
    // Groups come in rows, because one dimension holds only 65,535 of them.
    int i = int(gl_GlobalInvocationID.x + gl_GlobalInvocationID.y * ${row_size}u);
    if (i >= count) return;
$main
}
