"""Drawing a frame with its result, in OpenGL ES 3.0."""
