#version 300 es
// A frame of any layout as RGB. Each of its three channels is one component of some texture.
precision highp float;

uniform sampler2D planes[3];
uniform vec4 components[3];  // 1 at the channel's component
uniform vec2 per_pixel[3];   // texture coordinates per pixel of the frame
uniform mat4x3 to_rgb;
in vec2 pixel;
out vec4 colour;

#define CHANNEL(i) dot(texture(planes[i], pixel * per_pixel[i]), components[i])

void main() {
    colour = vec4(to_rgb * vec4(CHANNEL(0), CHANNEL(1), CHANNEL(2), 1.0 / 255.0), 1.0);
}
