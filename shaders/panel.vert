#version 300 es
// Dear ImGui's vertices.

uniform vec2 display;
layout(location = 0) in vec2 position;
layout(location = 1) in vec2 atlas_position;
layout(location = 2) in vec4 tint;
out vec2 uv;
out vec4 ink;

void main() {
    uv = atlas_position;
    ink = tint;
    gl_Position = vec4(position / display * vec2(2.0, -2.0) + vec2(-1.0, 1.0), 0.0, 1.0);
}
