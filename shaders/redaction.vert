#version 300 es
// A quad over each redacted box, a little larger, since filtering spreads the pixels under it.

uniform vec2 viewport;
layout(location = 0) in vec4 box;  // left, top, right, bottom, in pixels of the viewport
out vec2 pixel;

void main() {
    pixel = mix(floor(box.xy) - 2.0, ceil(box.zw) + 2.0, vec2(gl_VertexID & 1, gl_VertexID >> 1));
    gl_Position = vec4(pixel / viewport * vec2(2.0, -2.0) + vec2(-1.0, 1.0), 0.0, 1.0);
}
