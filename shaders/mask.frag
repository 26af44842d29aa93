#version 300 es
// A translucent fill where a mask is over one half, with an outline of even width along that level.
precision highp float;

uniform highp sampler2D strip;
uniform float thickness;
uniform float opacity;
uniform bool outlined;
in vec2 place;
flat in vec4 own_cells;
flat in vec2 right, down;
in vec4 in_window;
flat in vec3 ink;
out vec4 colour;

float level(vec2 at) { return textureLod(strip, clamp(at, own_cells.xy, own_cells.zw), 0.0).r - 0.5; }

float least(vec4 values) { return min(min(values.x, values.y), min(values.z, values.w)); }

void main() {
    // Slopes are taken over the outline's width, since a confident mask is flat beside its edge.
    vec4 around = vec4(level(place + right), level(place + down), level(place - right), level(place - down));
    float here = level(place), slope = length(around.xy - around.zw) / (2.0 * thickness);
    // A level may near one half and not cross it, as a class's does where two others meet.
    bool is_near_edge = least(around * sign(here)) <= 0.0;
    float inside = is_near_edge ? here / max(slope, 1e-4) : sign(here) * 1e4;  // in pixels
    inside = min(inside, least(in_window));
    float fill = clamp(inside + 0.5, 0.0, 1.0) * opacity;
    float outline = outlined ? clamp(thickness / 2.0 + 0.5 - abs(inside), 0.0, 1.0) : 0.0;
    colour = vec4(ink, 1.0) * max(fill, outline);  // premultiplied
}
