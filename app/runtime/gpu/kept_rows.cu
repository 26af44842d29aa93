// What else the boxes that NMS has kept carry, into host memory. The reference is cpu/kept_rows.py.

#include "nms.cuh"

// A block for each slot.
extern "C" __global__ void gather_rows(const Kept* __restrict__ kept, const float* __restrict__ values,
                                       long long rows, long long columns, float* out) {
    kept += blockIdx.x, values += blockIdx.x * rows * columns;
    out += blockIdx.x * MAX_DETECTIONS * columns;
    const int width = columns;
    for (int i = threadIdx.x; i < kept->count * width; i += blockDim.x)
        out[i] = values[kept->rows[i / width] * columns + i % width];
}

// Packed by kept_rows.py.
struct Masks {
    int rows, depth, height, width;  // of the weights, and of the prototypes
    int most;
    float cells_per_x, cells_per_y;
};

// In host memory; read by kept_rows.py. A slot's grids lie end to end.
struct Patch {
    int left, top, width, height;
    int is_empty, has_nan;
};

__device__ int cell_before(float pixel, float cells_per_pixel, int cells) {
    return fminf(fmaxf(floorf(__fmul_rn(pixel, cells_per_pixel) - 0.5f), -1.0f), cells - 1);
}

// The cells whose centres are around a box.
__device__ Patch patch_of(float4 box, const Masks& m) {
    const int left = cell_before(box.x, m.cells_per_x, m.width);
    const int top = cell_before(box.y, m.cells_per_y, m.height);
    return {left, top, cell_before(box.z, m.cells_per_x, m.width) + 2 - left,
            cell_before(box.w, m.cells_per_y, m.height) + 2 - top, 0, 0};
}

// A block for each of the `most` boxes of each slot.
extern "C" __global__ void __launch_bounds__(THREADS)
    assemble_masks(const Masks* __restrict__ fixed, const Kept* __restrict__ kept,
                   const float4* __restrict__ boxes, const float* __restrict__ weights,
                   const float* __restrict__ prototypes, Patch* patches, unsigned char* grids) {
    __shared__ unsigned start;
    const Masks m = *fixed;
    const long long slot = blockIdx.x / m.most, cells = m.height * m.width;
    const int object = blockIdx.x % m.most;
    kept += slot, boxes += slot * m.rows;
    if (object >= kept->count) return;

    if (threadIdx.x == 0) start = 0;
    __syncthreads();
    for (int earlier = threadIdx.x; earlier < object; earlier += THREADS) {
        const Patch other = patch_of(boxes[kept->rows[earlier]], m);
        atomicAdd(&start, other.width * other.height);
    }
    __syncthreads();

    const int row = kept->rows[object];
    Patch patch = patch_of(boxes[row], m);
    weights += (slot * m.rows + row) * m.depth, prototypes += slot * m.depth * cells;
    grids += slot * m.most * (m.height + 2) * (m.width + 2) + start;
    bool is_inside = false, has_nan = false;
    for (int i = threadIdx.x; i < patch.width * patch.height; i += THREADS) {
        const int x = min(max(patch.left + i % patch.width, 0), m.width - 1);
        const int y = min(max(patch.top + i / patch.width, 0), m.height - 1);
        float logit = 0;
#pragma unroll 8
        for (int k = 0; k < m.depth; ++k) logit += weights[k] * prototypes[k * cells + y * m.width + x];
        const float level = fminf(fmaxf(rintf(127.5f + LEVELS_PER_LOGIT * logit), 0.0f), 255.0f);
        grids[i] = level;
        is_inside |= level > 127, has_nan |= isnan(logit);
    }
    patch.is_empty = !__syncthreads_or(is_inside);
    patch.has_nan = __syncthreads_or(has_nan) != 0;
    if (threadIdx.x == 0) patches[blockIdx.x] = patch;
}
