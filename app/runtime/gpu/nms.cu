// Thresholds and per-class non-maximum suppression. The reference is cpu/nms.py.

#include "nms.cuh"

// A thread for each score of each slot.
extern "C" __global__ void gather(const char* __restrict__ parameters, long long stride,
                                  const float4* __restrict__ boxes, long long rows,
                                  long long class_count, Key* keys, Counts* counts,
                                  const float* __restrict__ scores, long long slots) {
    const unsigned thread = blockIdx.x * blockDim.x + threadIdx.x, per_slot = rows * class_count;
    const unsigned slot = thread / per_slot, place = thread % per_slot;
    if (slot >= slots) return;
    const Criteria& criteria = criteria_of(slot, parameters, stride);
    const float score = scores[thread];
    if (score <= criteria.score || criteria.width == 0) return;
    const unsigned row = place / unsigned(class_count), label = place % unsigned(class_count);
    enlist(score, place, boxes[slot * rows + row], label, criteria.wanted, keys + slot * per_slot,
           counts + slot);
}

// A block for each slot.
extern "C" __global__ void __launch_bounds__(THREADS)
    suppress(const char* __restrict__ parameters, long long stride, const float4* __restrict__ boxes,
             long long rows, long long class_count, const Key* __restrict__ keys, Counts* counts,
             Selected* out, Kept* kept_rows) {
    __shared__ Key best[MAX_CANDIDATES];
    __shared__ float4 kept_boxes[MAX_DETECTIONS];
    __shared__ int kept_labels[MAX_DETECTIONS];
    __shared__ float kept_scores[MAX_DETECTIONS];

    boxes += blockIdx.x * rows, keys += blockIdx.x * rows * class_count;
    counts += blockIdx.x, out += blockIdx.x, kept_rows += blockIdx.x;
    const Criteria c = criteria_of(blockIdx.x, parameters, stride);
    const Counts found = *counts;
    const auto decode = [&](unsigned place) {
        const float4 box = in_frame(boxes[place / unsigned(class_count)], c);
        return Candidate{box, int(place % unsigned(class_count)), is_visible(box)};
    };
    const auto keep = [&](int slot, Key key, const Candidate&) {
        kept_scores[slot] = score_of(key);
        kept_rows->rows[slot] = place_of(key) / unsigned(class_count);
    };
    const int count = sort_best(keys, found.candidates, MAX_CANDIDATES, best);
    const int kept =
        suppress_greedily(best, count, MAX_DETECTIONS, c.rivalry, decode, keep, kept_boxes, kept_labels);

    for (int i = threadIdx.x; i < kept; i += THREADS) {
        const float4 box = clip(kept_boxes[i]);
        out->boxes[i] = {box.x * c.width, box.y * c.height, box.z * c.width, box.w * c.height};
        out->scores[i] = kept_scores[i];
        out->classes[i] = kept_labels[i];
    }
    if (threadIdx.x == 0) {
        kept_rows->count = out->count = kept;
        out->candidates = found.candidates, out->invalid = found.invalid;
        *counts = {0, 0};  // ready for the next frame
    }
}
