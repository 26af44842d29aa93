#version 300 es
// One quad over the viewport, whose corners know where they lie in the stored frame.

uniform mat3x2 to_stored;  // from fractions of the upright picture to stored pixels
out vec2 pixel;

void main() {
    vec2 corner = vec2(gl_VertexID & 1, gl_VertexID >> 1);
    pixel = to_stored * vec3(corner, 1.0);
    gl_Position = vec4(corner.x * 2.0 - 1.0, 1.0 - corner.y * 2.0, 0.0, 1.0);
}
