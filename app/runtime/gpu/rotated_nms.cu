// Suppression of oriented boxes by ProbIoU, after nms.cu's gather. The reference is cpu/rotated_nms.py.

#include "nms.cuh"

constexpr float EPSILON = 1e-7f;

// A box as the mean and the covariance of its area.
struct Gaussian {
    float x, y, xx, yy, xy;
    int label;
};
static_assert(sizeof(Gaussian) == 24, "as nms.py allocates it");

__device__ Gaussian gaussian_of(const float* oriented, int label) {
    const float along = oriented[2] * oriented[2] / 12, across = oriented[3] * oriented[3] / 12;
    const float c = cosf(oriented[4]), s = sinf(oriented[4]);
    return {oriented[0], oriented[1], along * c * c + across * s * s, along * s * s + across * c * c,
            (along - across) * c * s, label};
}

__device__ float determinant(const Gaussian& g) { return fmaxf(g.xx * g.yy - g.xy * g.xy, 0.0f); }

__device__ float probiou(const Gaussian& a, const Gaussian& b) {
    const float x = a.x - b.x, y = a.y - b.y, xx = a.xx + b.xx, yy = a.yy + b.yy, xy = a.xy + b.xy;
    const float joint = xx * yy - xy * xy;
    const float apart = (xx * y * y + yy * x * x - 2 * xy * x * y) / (joint + EPSILON) / 4;
    const float own = 4 * sqrtf(determinant(a) * determinant(b)) + EPSILON;
    const float bhattacharyya = apart + logf(joint / own + EPSILON) / 2;
    return 1 - sqrtf(1 - expf(-fminf(fmaxf(bhattacharyya, EPSILON), 100.0f)) + EPSILON);
}

__device__ bool has_a_better(int index, const Gaussian* shapes, const Rivalry& r) {
    const Gaussian mine = shapes[index];
    for (int i = 0; i < index; ++i)
        if ((!r.by_class || shapes[i].label == mine.label) && probiou(mine, shapes[i]) > r.overlap)
            return true;
    return false;
}

// A block for each slot. No box's fate depends on another's, so each thread settles its own.
extern "C" __global__ void __launch_bounds__(THREADS)
    suppress(const char* __restrict__ parameters, long long stride, const float4* __restrict__ boxes,
             long long rows, long long class_count, const Key* __restrict__ keys, Counts* counts,
             Selected* out, Kept* kept_rows, const float* __restrict__ oriented, Gaussian* shapes) {
    __shared__ Key best[MAX_CANDIDATES];
    __shared__ int staying[WARPS];

    boxes += blockIdx.x * rows, keys += blockIdx.x * rows * class_count;
    oriented += blockIdx.x * rows * 5, shapes += blockIdx.x * MAX_CANDIDATES;
    counts += blockIdx.x, out += blockIdx.x, kept_rows += blockIdx.x;
    const Criteria c = criteria_of(blockIdx.x, parameters, stride);
    const Counts found = *counts;
    const unsigned classes = class_count;
    const int count = sort_best(keys, found.candidates, MAX_CANDIDATES, best);
    for (int i = threadIdx.x; i < count; i += THREADS)
        shapes[i] = gaussian_of(oriented + place_of(best[i]) / classes * 5, place_of(best[i]) % classes);
    __syncthreads();

    int kept = 0;
    for (int first = 0; first < count; first += THREADS) {
        const int index = first + threadIdx.x, warp = threadIdx.x / LANES;
        const int row = index < count ? place_of(best[index]) / classes : 0;
        const float4 box = in_frame(boxes[row], c);
        const bool stays = index < count && is_visible(box) && !has_a_better(index, shapes, c.rivalry);
        const unsigned lanes = __ballot_sync(ALL_LANES, stays);
        if (threadIdx.x % LANES == 0) staying[warp] = __popc(lanes);
        __syncthreads();
        int slot = kept + __popc(lanes & earlier_lanes());
        for (int other = 0; other < WARPS; ++other) {
            slot += other < warp ? staying[other] : 0;
            kept += staying[other];
        }
        if (stays && slot < MAX_DETECTIONS) {
            const float4 inside = clip(box);
            out->boxes[slot] = {inside.x * c.width, inside.y * c.height, inside.z * c.width,
                                inside.w * c.height};
            out->scores[slot] = score_of(best[index]);
            out->classes[slot] = shapes[index].label;
            kept_rows->rows[slot] = row;
        }
        __syncthreads();
    }
    if (threadIdx.x == 0) {
        kept_rows->count = out->count = min(kept, MAX_DETECTIONS);
        out->candidates = found.candidates, out->invalid = found.invalid;
        *counts = {0, 0};  // ready for the next frame
    }
}
