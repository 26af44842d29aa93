#version 300 es
// A fixed mosaic of greys. It reads no texture: a blur or a true mosaic can be partly undone.
precision highp float;

uniform float cell;
in vec2 pixel;
out vec4 colour;

void main() {
    float noise = fract(sin(dot(floor(pixel / cell), vec2(12.9898, 78.233))) * 437.585);
    colour = vec4(vec3(0.37 + 0.12 * noise), 1.0);
}
