#version 300 es
// A quad for each mask, laid where its grid lies in the picture.

uniform vec2 viewport;
uniform vec2 grid;  // the size of each
layout(location = 0) in vec3 to_x;  // from the grid to pixels of the viewport
layout(location = 1) in vec3 to_y;
layout(location = 2) in vec2 tile;  // the grid's top left in the atlas
layout(location = 3) in vec3 tint;
out vec2 cell;
flat out vec2 origin;
flat out vec3 ink;

void main() {
    cell = vec2(gl_VertexID & 1, gl_VertexID >> 1) * grid;
    origin = tile;
    ink = tint;
    vec2 pixel = vec2(dot(to_x, vec3(cell, 1.0)), dot(to_y, vec3(cell, 1.0)));
    gl_Position = vec4(pixel / viewport * vec2(2.0, -2.0) + vec2(-1.0, 1.0), 0.0, 1.0);
}
