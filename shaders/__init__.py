"""GLSL ES 3.00, one job a file. NAME.vert and NAME.frag make one program."""
