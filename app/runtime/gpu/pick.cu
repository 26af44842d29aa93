// Each object's own mask, as bytes in host memory. The reference is cpu/pick.py.

#include "regions.cuh"

// A block for each object.
extern "C" __global__ void pick(const float* __restrict__ masks, const Regions* __restrict__ regions,
                                long long class_count, long long cells, unsigned char* grids,
                                unsigned char* invalid) {
    const int row = blockIdx.x;
    if (row >= regions->count) return;
    const Region* rows = regions->rows;
    const float* mask = masks + (row * class_count + rows[row].label) * cells;
    bool has_nan = false;
    for (int i = threadIdx.x; i < cells; i += blockDim.x) {
        has_nan |= isnan(mask[i]);
        grids[row * cells + i] = rintf(__saturatef(mask[i]) * 255);  // NaN saturates to 0
    }
    has_nan = __syncthreads_or(has_nan);
    if (threadIdx.x == 0) invalid[row] = has_nan;
}
