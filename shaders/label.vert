#version 300 es
// A quad for each label, laid pixel for pixel over the places of its two words in the atlas.

uniform vec2 viewport;
layout(location = 0) in vec2 place;  // of the top left corner, in pixels of the viewport
layout(location = 1) in vec4 name;   // left, top, width, height, in the atlas
layout(location = 2) in vec4 score;
layout(location = 3) in vec3 tint;
out vec2 offset;
flat out vec3 first;  // the name's left, top and width
flat out vec2 second;
flat out vec3 plate;

void main() {
    offset = vec2(gl_VertexID & 1, gl_VertexID >> 1) * vec2(name.z + score.z, name.w);
    first = name.xyz;
    second = score.xy - vec2(name.z, 0.0);
    plate = tint;
    vec2 fraction = (place + offset) / viewport;
    gl_Position = vec4(fraction.x * 2.0 - 1.0, 1.0 - fraction.y * 2.0, 0.0, 1.0);
}
