#version 300 es
// A quad for each mask, laid where its grid lies in the picture.

uniform vec2 viewport;
uniform mat3x2 zoom;  // from the frame to pixels of the viewport
uniform vec2 size;    // of the strip, in which the grids lie side by side
uniform float thickness;
layout(location = 0) in vec3 to_x;  // from the grid to the frame
layout(location = 1) in vec3 to_y;
layout(location = 2) in vec4 window;  // left, top, right and bottom, in the frame
layout(location = 3) in vec3 grid;    // its height, width and left edge in the strip
layout(location = 4) in vec3 tint;
out vec2 place;             // in the strip, as are the next three
flat out vec4 own_cells;    // the centres of the first and the last
flat out vec2 right, down;  // steps of the outline's width on the screen
out vec4 in_window;         // how far inside each of its edges, in pixels of the viewport
flat out vec3 ink;

void main() {
    vec2 start = vec2(grid.z, 0.0);
    vec3 cell = vec3(vec2(gl_VertexID & 1, gl_VertexID >> 1) * grid.yx, 1.0);
    place = (start + cell.xy) / size;
    own_cells = vec4(start + 0.5, start + grid.yx - 0.5) / size.xyxy;
    mat2 to_grid = inverse(mat2(zoom) * mat2(to_x.x, to_y.x, to_x.y, to_y.y));
    right = to_grid[0] * thickness / size;
    down = to_grid[1] * thickness / size;
    ink = tint;
    vec2 point = vec2(dot(to_x, cell), dot(to_y, cell));
    // A pixel of the frame is in the window if its top left corner is.
    vec4 edges = ceil(window);
    in_window = vec4(point - edges.xy, edges.zw - point) * abs(vec2(zoom[0].x, zoom[1].y)).xyxy;
    vec2 pixel = zoom * vec3(point, 1.0);
    gl_Position = vec4(pixel / viewport * vec2(2.0, -2.0) + vec2(-1.0, 1.0), 0.0, 1.0);
}
