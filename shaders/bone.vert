#version 300 es
// A quad for each bone, a little larger than its capsule. A joint is a bone of no length.

uniform vec2 viewport;
layout(location = 0) in vec4 ends;  // in pixels of the viewport
layout(location = 1) in float radius;
layout(location = 2) in vec3 tint;
out vec2 from_centre;  // along and across the bone
flat out vec2 capsule;  // half its length, and its radius
flat out vec3 ink;

void main() {
    vec2 corner = vec2(gl_VertexID & 1, gl_VertexID >> 1) * 2.0 - 1.0;
    vec2 way = ends.zw - ends.xy;
    vec2 along = length(way) > 0.01 ? normalize(way) : vec2(1.0, 0.0);
    capsule = vec2(length(way) / 2.0, radius);
    from_centre = corner * (vec2(capsule.x, 0.0) + radius + 2.0);
    ink = tint;
    vec2 pixel = (ends.xy + ends.zw) / 2.0 + mat2(along, -along.y, along.x) * from_centre;
    gl_Position = vec4(pixel / viewport * vec2(2.0, -2.0) + vec2(-1.0, 1.0), 0.0, 1.0);
}
