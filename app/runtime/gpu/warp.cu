// From a frame in any layout to a network's input, in one pass. The reference is cpu/warp.py.

struct Channel {
    int first;  // bytes from the frame's start to this channel's first sample
    int pitch, step;
    int width, height;
    float per_x, per_y;  // samples per pixel
};

// Packed by warp.py.
struct Warp {
    const unsigned char* frame;  // null for a slot that is idle
    float scale, shift;
    float padding[3];  // negative to repeat the frame's edges
    float to_stored[6];
    float left, top, right, bottom;  // the slot's region, in stored pixels
    float to_rgb[3][4];
    Channel channels[3];
};
static_assert(sizeof(Warp) == 200, "as warp.py packs it");

__device__ float mix(float from, float to, float part) { return from + (to - from) * part; }

// Bilinear, with edges repeated. Rounding to whole levels keeps us with the reference.
__device__ float sample(const unsigned char* frame, const Channel& channel, float x, float y) {
    x = fminf(fmaxf(x * channel.per_x - 0.5f, 0.0f), channel.width - 1);
    y = fminf(fmaxf(y * channel.per_y - 0.5f, 0.0f), channel.height - 1);
    const int left = x, top = y;
    const int right = left + 1 < channel.width ? channel.step : 0;
    const int down = top + 1 < channel.height ? channel.pitch : 0;
    const unsigned char* at = frame + channel.first + top * channel.pitch + left * channel.step;
    const float upper = mix(at[0], at[right], x - left);
    const float lower = mix(at[down], at[down + right], x - left);
    return rintf(mix(upper, lower, y - top));
}

extern "C" __global__ void warp(const Warp* __restrict__ parameters, float* __restrict__ tensor,
                                long long batch, long long width, long long height) {
    const int area = width * height, thread = blockIdx.x * blockDim.x + threadIdx.x;
    const int slot = thread / area, pixel = thread % area;
    if (slot >= batch || !parameters[slot].frame) return;
    const Warp& p = parameters[slot];
    const float column = pixel % int(width) + 0.5f, row = pixel / int(width) + 0.5f;
    const float x = p.to_stored[0] * column + p.to_stored[1] * row + p.to_stored[2];
    const float y = p.to_stored[3] * column + p.to_stored[4] * row + p.to_stored[5];

    float rgb[3] = {p.padding[0], p.padding[1], p.padding[2]};
    if (p.padding[0] < 0 || (x >= p.left && x <= p.right && y >= p.top && y <= p.bottom)) {
        float samples[3];
        for (int i = 0; i < 3; ++i) samples[i] = sample(p.frame, p.channels[i], x, y);
        for (int i = 0; i < 3; ++i) {
            const float* m = p.to_rgb[i];
            const float level = m[0] * samples[0] + m[1] * samples[1] + m[2] * samples[2] + m[3];
            rgb[i] = rintf(fminf(fmaxf(level, 0.0f), 255.0f));
        }
    }
    for (int i = 0; i < 3; ++i) tensor[(slot * 3 + i) * area + pixel] = rgb[i] * p.scale + p.shift;
}

// Pillow's filters: a triangle, or Keys' cubic with a = -0.5.
template <int REACH>
__device__ float weight_at(float distance) {
    const float d = fabsf(distance);
    if (REACH == 1) return fmaxf(1 - d, 0.0f);
    return d < 1 ? (1.5f * d - 2.5f) * d * d + 1 : d < 2 ? ((2.5f - 0.5f * d) * d - 4) * d + 2 : 0;
}

// The samples of one axis that a filter covers. It widens as the picture shrinks.
struct Taps {
    int first, end;
    float centre, per_sample;

    __device__ float distance(int i) const { return (i + 0.5f - centre) * per_sample; }
};

// Positions are in stored pixels, and `step` is how many of those one cell of the tensor spans.
template <int REACH>
__device__ Taps taps_of(float place, float step, float from, float to, float per_pixel, int samples) {
    const float centre = place * per_pixel, width = fmaxf(step * per_pixel, 1.0f);
    const int least = from * per_pixel, most = min(int(ceilf(to * per_pixel)), samples);
    return {max(int(centre - REACH * width + 0.5f), least), min(int(centre + REACH * width + 0.5f), most),
            centre, 1 / width};
}

// COUNT channels of one resolution and step, which share their weights.
template <int REACH, int COUNT>
__device__ void filter(const Warp& p, const Channel* channels, float x, float y, float* samples) {
    const Channel& channel = channels[0];
    const float* m = p.to_stored;  // which turns by quarters at most, so one term of each is 0
    const Taps across = taps_of<REACH>(x, fabsf(m[0] + m[1]), p.left, p.right, channel.per_x, channel.width);
    const Taps down = taps_of<REACH>(y, fabsf(m[3] + m[4]), p.top, p.bottom, channel.per_y, channel.height);
    float sums[COUNT] = {}, total = 0;
    for (int row = down.first; row < down.end; ++row) {
        const unsigned char* lines[COUNT];
        for (int i = 0; i < COUNT; ++i) lines[i] = p.frame + (channels[i].first + row * channels[i].pitch);
        const float of_row = weight_at<REACH>(down.distance(row));
        for (int column = across.first; column < across.end; ++column) {
            const float weight = of_row * weight_at<REACH>(across.distance(column));
            for (int i = 0; i < COUNT; ++i) sums[i] += weight * lines[i][column * channel.step];
            total += weight;
        }
    }
    for (int i = 0; i < COUNT; ++i) samples[i] = sums[i] / total;
}

// As `warp`, for maps that stay within their slot's region.
template <int REACH>
__device__ void resize(const Warp* parameters, float* tensor, int batch, int width, int height) {
    const int area = width * height, thread = blockIdx.x * blockDim.x + threadIdx.x;
    const int slot = thread / area, pixel = thread % area;
    if (slot >= batch || !parameters[slot].frame) return;
    const Warp& p = parameters[slot];
    const float column = pixel % width + 0.5f, row = pixel / width + 0.5f;
    const float x = p.to_stored[0] * column + p.to_stored[1] * row + p.to_stored[2];
    const float y = p.to_stored[3] * column + p.to_stored[4] * row + p.to_stored[5];
    float samples[3];
    if (p.channels[1].per_x == 1 && p.channels[1].per_y == 1) {
        filter<REACH, 3>(p, p.channels, x, y, samples);
    } else {  // chroma is subsampled
        filter<REACH, 1>(p, p.channels, x, y, samples);
        filter<REACH, 2>(p, p.channels + 1, x, y, samples + 1);
    }
    for (int i = 0; i < 3; ++i) {
        const float* m = p.to_rgb[i];
        const float level = m[0] * samples[0] + m[1] * samples[1] + m[2] * samples[2] + m[3];
        tensor[(slot * 3 + i) * area + pixel] = rintf(fminf(fmaxf(level, 0.0f), 255.0f)) * p.scale + p.shift;
    }
}

extern "C" __global__ void resize_linear(const Warp* __restrict__ parameters, float* __restrict__ tensor,
                                         long long batch, long long width, long long height) {
    resize<1>(parameters, tensor, batch, width, height);
}

extern "C" __global__ void resize_cubic(const Warp* __restrict__ parameters, float* __restrict__ tensor,
                                        long long batch, long long width, long long height) {
    resize<2>(parameters, tensor, batch, width, height);
}
