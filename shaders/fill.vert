#version 300 es
// A trapezoid of a polygon's inside, with a level top and bottom.

uniform vec2 viewport;
layout(location = 0) in vec2 levels;  // of its top and bottom, in pixels of the viewport
layout(location = 1) in vec4 sides;   // x of its top left, top right, bottom left and bottom right
layout(location = 2) in vec4 tint;    // premultiplied
flat out vec4 ink;

void main() {
    ink = tint;
    vec2 pixel = vec2(sides[gl_VertexID], levels[gl_VertexID >> 1]);
    gl_Position = vec4(pixel / viewport * vec2(2.0, -2.0) + vec2(-1.0, 1.0), 0.0, 1.0);
}
