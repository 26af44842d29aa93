#version 300 es
// A quad for each word, laid pixel for pixel over its place in the atlas.

uniform vec2 viewport;
layout(location = 0) in vec2 place;  // of the top left corner, in pixels of the viewport
layout(location = 1) in vec4 word;   // left, top, width, height, in the atlas
layout(location = 2) in vec3 tint;
out vec2 texel;
flat out vec3 plate;

void main() {
    vec2 offset = vec2(gl_VertexID & 1, gl_VertexID >> 1) * word.zw;
    texel = word.xy + offset;
    plate = tint;
    vec2 fraction = (place + offset) / viewport;
    gl_Position = vec4(fraction.x * 2.0 - 1.0, 1.0 - fraction.y * 2.0, 0.0, 1.0);
}
