#version 300 es
// Text on a plate of the class's colour: dark, unless the plate is.
precision highp float;

uniform sampler2D atlas;
in vec2 offset;
flat in vec3 first;
flat in vec2 second;
flat in vec3 plate;
out vec4 colour;

void main() {
    vec2 texel = offset + (offset.x < first.z ? first.xy : second);
    float ink = dot(plate, vec3(0.299, 0.587, 0.114)) < 0.35 ? 1.0 : 0.04;
    colour = vec4(mix(plate, vec3(ink), texelFetch(atlas, ivec2(texel), 0).r), 1.0);
}
