#version 300 es
// A translucent fill where a mask is over one half, with an outline of even width along that level.
precision highp float;

uniform sampler2D atlas;
uniform vec2 grid;
uniform float thickness;
uniform float opacity;
uniform bool outlined;
in vec2 cell;
flat in vec2 origin;
flat in vec3 ink;
out vec4 colour;

float level(vec2 at) {
    return texture(atlas, (origin + clamp(at, vec2(0.5), grid - 0.5)) / vec2(textureSize(atlas, 0))).r;
}

void main() {
    // Slopes are taken over the outline's width, since a sure mask is flat just beside its edge.
    vec2 across = dFdx(cell) * thickness, down = dFdy(cell) * thickness;
    vec2 slope = vec2(level(cell + across) - level(cell - across), level(cell + down) - level(cell - down));
    float inside = (level(cell) - 0.5) / max(length(slope) / (2.0 * thickness), 1e-4);  // in pixels
    float fill = clamp(inside + 0.5, 0.0, 1.0) * opacity;
    float outline = outlined ? clamp(thickness / 2.0 + 0.5 - abs(inside), 0.0, 1.0) : 0.0;
    colour = vec4(ink, 1.0) * max(fill, outline);  // premultiplied
}
