#version 300 es
// An RGB picture as NV12 in BT.709's limited range, top row first.
// Each fragment holds four of its bytes, since OpenGL ES promises to read back only RGBA.
precision highp float;

uniform sampler2D picture;
out vec4 bytes;

const vec3 LUMA = vec3(0.2126, 0.7152, 0.0722);

// At a point in pixels from the top left. Where four pixels meet, filtering gives their mean.
vec3 rgb(float x, float y) {
    vec2 place = vec2(x, y) / vec2(textureSize(picture, 0));
    return texture(picture, vec2(place.x, 1.0 - place.y)).rgb;
}

float luma(vec3 colour) { return 16.0 + 219.0 * dot(colour, LUMA); }

vec2 chroma(vec3 colour) {
    return 128.0 + 112.0 * (colour.br - dot(colour, LUMA)) / (1.0 - LUMA.br);
}

void main() {
    float x = 4.0 * floor(gl_FragCoord.x), y = gl_FragCoord.y;
    float height = float(textureSize(picture, 0).y);
    if (y < height) {
        for (int i = 0; i < 4; ++i) bytes[i] = luma(rgb(x + float(i) + 0.5, y)) / 255.0;
    } else {
        y = 2.0 * (y - height);
        bytes = vec4(chroma(rgb(x + 1.0, y)), chroma(rgb(x + 3.0, y))) / 255.0;
    }
}
