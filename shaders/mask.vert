#version 300 es
// A quad for each mask, laid where its grid lies in the picture.

uniform highp sampler2D strip;  // the grids, side by side
uniform vec2 viewport;
uniform mat3x2 zoom;  // from the frame to pixels of the viewport
uniform vec2 grid;    // the size of each
uniform float thickness;
layout(location = 0) in vec3 to_x;  // from the grid to the frame
layout(location = 1) in vec3 to_y;
layout(location = 2) in vec3 tint;
out vec2 place;             // in the strip, as are the next three
flat out vec2 own_columns;  // the first and the last
flat out vec2 right, down;  // steps of the outline's width on the screen
flat out vec3 ink;

void main() {
    vec2 size = vec2(textureSize(strip, 0));
    vec3 cell = vec3(vec2(gl_VertexID & 1, gl_VertexID >> 1) * grid, 1.0);
    float left = float(gl_InstanceID) * grid.x;
    place = vec2(left + cell.x, cell.y) / size;
    own_columns = (left + vec2(0.5, grid.x - 0.5)) / size.x;
    mat2 to_grid = inverse(mat2(zoom) * mat2(to_x.x, to_y.x, to_x.y, to_y.y));
    right = to_grid[0] * thickness / size;
    down = to_grid[1] * thickness / size;
    ink = tint;
    vec2 pixel = zoom * vec3(dot(to_x, cell), dot(to_y, cell), 1.0);
    gl_Position = vec4(pixel / viewport * vec2(2.0, -2.0) + vec2(-1.0, 1.0), 0.0, 1.0);
}
