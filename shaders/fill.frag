#version 300 es
// One translucent colour.
precision mediump float;

flat in vec4 ink;
out vec4 colour;

void main() {
    colour = ink;
}
