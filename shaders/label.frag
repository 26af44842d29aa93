#version 300 es
// Dark text on a plate of the class's colour.
precision highp float;

uniform sampler2D atlas;
in vec2 offset;
flat in vec3 first;
flat in vec2 second;
flat in vec3 plate;
out vec4 colour;

void main() {
    vec2 texel = offset + (offset.x < first.z ? first.xy : second);
    colour = vec4(mix(plate, vec3(0.04), texelFetch(atlas, ivec2(texel), 0).r), 1.0);
}
