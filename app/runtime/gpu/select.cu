// Thresholds and per-class non-maximum suppression. The reference is cpu/select.py.
//
// A candidate is one 64-bit key: its score's bits above its inverted place in the score tensor.
// Scores are positive, so descending keys are best score first, and earliest first among equals.

typedef unsigned long long Key;
constexpr unsigned ALL_LANES = 0xffffffff;
constexpr int LANES = 32;
constexpr int THREADS = LANES * LANES;  // of `suppress`: a warp for each of 32 candidates

// Packed by select.py.
struct Criteria {
    float score, overlap;
    float diou_exponent;  // negative for plain IoU
    float scale_x, scale_y, shift_x, shift_y;  // from the network's input to fractions of the frame
    float width, height;
    int by_class;
    unsigned char wanted[1];  // runs on, a bit a class
};

struct Counts {
    unsigned candidates, invalid;
};

// In host memory; read by select.py.
struct Selected {
    int count, candidates, invalid, unused;
    float4 boxes[MAX_DETECTIONS];
    float scores[MAX_DETECTIONS];
    int classes[MAX_DETECTIONS];
};

extern "C" __global__ void gather(const Criteria* __restrict__ criteria,
                                  const float4* __restrict__ boxes,
                                  const float* __restrict__ scores, long long score_count,
                                  long long class_count, Key* keys, Counts* counts) {
    const unsigned place = blockIdx.x * blockDim.x + threadIdx.x;
    if (place >= score_count) return;
    const float score = scores[place];
    if (score <= criteria->score) return;
    const float4 box = boxes[place / unsigned(class_count)];
    const unsigned label = place % unsigned(class_count);
    const unsigned char* wanted = criteria->wanted;
    if (isnan(score) || !isfinite(box.x + box.y + box.z + box.w))
        atomicAdd(&counts->invalid, 1);
    else if (wanted[label / 8] >> label % 8 & 1)
        keys[atomicAdd(&counts->candidates, 1)] = Key(__float_as_uint(score)) << 32 | ~place;
}

// The smallest key among the best MAX_CANDIDATES, found a byte at a time from the top.
__device__ Key weakest_to_keep(const Key* keys, int count) {
    __shared__ unsigned histogram[256], rank;
    __shared__ Key prefix;
    if (threadIdx.x == 0) prefix = 0, rank = MAX_CANDIDATES;
    for (int shift = 56; shift >= 0; shift -= 8) {
        if (threadIdx.x < 256) histogram[threadIdx.x] = 0;
        __syncthreads();
        for (int i = threadIdx.x; i < count; i += THREADS)
            if ((keys[i] ^ prefix) >> shift < 256) atomicAdd(&histogram[keys[i] >> shift & 255], 1);
        __syncthreads();
        if (threadIdx.x == 0) {
            int byte = 255;
            while (histogram[byte] < rank) rank -= histogram[byte--];
            prefix |= Key(byte) << shift;
        }
        __syncthreads();
    }
    return prefix;
}

// Fills `best` in descending order, and says with how many.
__device__ int sort_best(const Key* keys, int count, Key* best) {
    __shared__ unsigned taken;
    if (count > MAX_CANDIDATES) {
        if (threadIdx.x == 0) taken = 0;
        const Key weakest = weakest_to_keep(keys, count);
        for (int i = threadIdx.x; i < count; i += THREADS)
            if (keys[i] >= weakest) best[atomicAdd(&taken, 1)] = keys[i];
        count = MAX_CANDIDATES;
    } else {
        for (int i = threadIdx.x; i < MAX_CANDIDATES; i += THREADS) best[i] = i < count ? keys[i] : 0;
    }
    __syncthreads();

    const int padded = 1 << (32 - __clz(max(count, 2) - 1));  // bitonic sort needs a power of two
    for (int run = 2; run <= padded; run *= 2) {
        for (int gap = run / 2; gap > 0; gap /= 2) {
            for (int pair = threadIdx.x; pair < padded / 2; pair += THREADS) {
                const int i = 2 * pair - (pair & (gap - 1));
                const Key first = best[i], second = best[i + gap];
                if ((first < second) == !(i & run)) best[i] = second, best[i + gap] = first;
            }
            __syncthreads();
        }
    }
    return count;
}

__device__ float4 clip(float4 box) {
    return {__saturatef(box.x), __saturatef(box.y), __saturatef(box.z), __saturatef(box.w)};
}

__device__ bool is_visible(float4 box) {
    const float4 inside = clip(box);
    return inside.z > inside.x && inside.w > inside.y;
}

__device__ float squared(float x, float y) { return x * x + y * y; }

__device__ bool too_close(float4 a, float4 b, const Criteria& criteria) {
    const float shared = fmaxf(fminf(a.z, b.z) - fmaxf(a.x, b.x), 0.0f) *
                         fmaxf(fminf(a.w, b.w) - fmaxf(a.y, b.y), 0.0f);
    const float iou = shared / ((a.z - a.x) * (a.w - a.y) + (b.z - b.x) * (b.w - b.y) - shared);
    if (criteria.diou_exponent < 0 || !(iou > criteria.overlap)) return iou > criteria.overlap;
    const float hull = squared(fmaxf(a.z, b.z) - fminf(a.x, b.x), fmaxf(a.w, b.w) - fminf(a.y, b.y));
    const float apart = squared(a.x + a.z - b.x - b.z, a.y + a.w - b.y - b.w) / 4;
    return iou - powf(apart / hull, criteria.diou_exponent) > criteria.overlap;
}

__device__ float4 from_lane(float4 box, int lane) {
    return {__shfl_sync(ALL_LANES, box.x, lane), __shfl_sync(ALL_LANES, box.y, lane),
            __shfl_sync(ALL_LANES, box.z, lane), __shfl_sync(ALL_LANES, box.w, lane)};
}

// One block. Greedy suppression is serial, so it goes 32 candidates at a time: each warp holds one
// against the boxes kept so far and against the other 31, and then bit masks settle all 32.
extern "C" __global__ void __launch_bounds__(THREADS)
    suppress(const Criteria* __restrict__ parameters, const float4* __restrict__ boxes,
             long long class_count, const Key* __restrict__ keys, Counts* counts, Selected* out) {
    __shared__ Key best[MAX_CANDIDATES];
    __shared__ float4 kept_boxes[MAX_DETECTIONS];
    __shared__ int kept_labels[MAX_DETECTIONS], kept_total;
    __shared__ float kept_scores[MAX_DETECTIONS];
    __shared__ unsigned rivals[LANES];  // better candidates that suppress this one, if they stay
    __shared__ bool beaten[LANES];      // by a box that is already kept

    const Criteria c = *parameters;
    const Counts found = *counts;
    const int lane = threadIdx.x % LANES, turn = threadIdx.x / LANES;
    const int count = sort_best(keys, found.candidates, best);

    int kept = 0;
    for (int first = 0; first < count && kept < MAX_DETECTIONS; first += LANES) {
        const Key key = best[min(first + lane, count - 1)];
        const unsigned place = ~unsigned(key);
        const int label = place % unsigned(class_count);
        const float4 raw = boxes[place / unsigned(class_count)];
        const float4 box = {raw.x * c.scale_x + c.shift_x, raw.y * c.scale_y + c.shift_y,
                            raw.z * c.scale_x + c.shift_x, raw.w * c.scale_y + c.shift_y};

        const float4 its_box = from_lane(box, turn);
        const int its_label = __shfl_sync(ALL_LANES, label, turn);
        bool lost = first + turn >= count || !is_visible(its_box);
        for (int i = lane; i < kept && !lost; i += LANES)
            lost = (!c.by_class || kept_labels[i] == its_label) && too_close(kept_boxes[i], its_box, c);
        lost = __any_sync(ALL_LANES, lost);
        const bool is_rival =
            lane < turn && (!c.by_class || label == its_label) && too_close(box, its_box, c);
        const unsigned its_rivals = __ballot_sync(ALL_LANES, is_rival);
        if (lane == 0) rivals[turn] = its_rivals, beaten[turn] = lost;
        __syncthreads();

        if (turn == 0) {
            unsigned stay = __ballot_sync(ALL_LANES, !beaten[lane]);
#pragma unroll
            for (int i = 1; i < LANES; ++i)
                if (rivals[i] & stay) stay &= ~(1u << i);
            const int slot = kept + __popc(stay & ((1u << lane) - 1));
            if (stay >> lane & 1 && slot < MAX_DETECTIONS) {
                kept_boxes[slot] = box;
                kept_labels[slot] = label;
                kept_scores[slot] = __uint_as_float(key >> 32);
            }
            if (lane == 0) kept_total = min(kept + __popc(stay), MAX_DETECTIONS);
        }
        __syncthreads();
        kept = kept_total;
    }

    for (int i = threadIdx.x; i < kept; i += THREADS) {
        const float4 box = clip(kept_boxes[i]);
        out->boxes[i] = {box.x * c.width, box.y * c.height, box.z * c.width, box.w * c.height};
        out->scores[i] = kept_scores[i];
        out->classes[i] = kept_labels[i];
    }
    if (threadIdx.x == 0) {
        out->count = kept, out->candidates = found.candidates, out->invalid = found.invalid;
        *counts = {0, 0};  // ready for the next frame
    }
}
