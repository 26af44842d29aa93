#version 300 es
// A ring for each box, a little wider than its outline: a strip of outer and inner corners in turn.

uniform vec2 viewport;
uniform float thickness;
layout(location = 0) in vec4 box;  // left, top, right, bottom, in pixels of the viewport
layout(location = 1) in vec3 tint;
out vec2 from_centre;
flat out vec2 half_size;
flat out vec3 line;

void main() {
    vec2 corner = vec2((gl_VertexID + 2) >> 2 & 1, gl_VertexID >> 2 & 1) * 2.0 - 1.0;
    float reach = (thickness / 2.0 + 1.5) * ((gl_VertexID & 1) == 0 ? 1.0 : -1.0);
    half_size = (box.zw - box.xy) / 2.0;
    from_centre = corner * max(half_size + reach, 0.0);
    line = tint;
    vec2 place = ((box.xy + box.zw) / 2.0 + from_centre) / viewport;
    gl_Position = vec4(place.x * 2.0 - 1.0, 1.0 - place.y * 2.0, 0.0, 1.0);
}
