// Top-k and greedy non-maximum suppression by one block, for select.cu and sift.cu.
//
// A candidate is one 64-bit key: its score's bits above its inverted place in the score tensor.
// No score is negative, so descending keys are best score first, and earliest first among equals.

typedef unsigned long long Key;
constexpr unsigned ALL_LANES = 0xffffffff;
constexpr int LANES = 32;
constexpr int THREADS = LANES * LANES;  // a warp for each of 32 candidates

__device__ Key key_of(float score, unsigned place) { return Key(__float_as_uint(score)) << 32 | ~place; }
__device__ float score_of(Key key) { return __uint_as_float(key >> 32); }
__device__ unsigned place_of(Key key) { return ~unsigned(key); }

struct Counts {
    unsigned candidates, invalid;
};

struct Rivalry {
    float overlap;
    float diou_exponent;  // negative for plain IoU
    int by_class;
};

struct Candidate {
    float4 box;
    int label;
    bool eligible;
};

// Adds a score that has passed its threshold to the candidates. `wanted` has a bit a class.
__device__ void enlist(float score, unsigned place, float4 box, unsigned label,
                       const unsigned char* wanted, Key* keys, Counts* counts) {
    if (isnan(score) || !isfinite(box.x + box.y + box.z + box.w))
        atomicAdd(&counts->invalid, 1);
    else if (wanted[label / 8] >> label % 8 & 1)
        keys[atomicAdd(&counts->candidates, 1)] = key_of(score, place);
}

// A key that just the best `most` reach, found a byte at a time from the top.
__device__ Key weakest_to_keep(const Key* __restrict__ keys, int count, int most) {
    __shared__ unsigned histogram[256], rank;
    __shared__ Key prefix;
    if (threadIdx.x == 0) prefix = 0, rank = most;
    for (int shift = 56; shift >= 0; shift -= 8) {
        if (threadIdx.x < 256) histogram[threadIdx.x] = 0;
        __syncthreads();
#pragma unroll 8
        for (int i = threadIdx.x; i < count; i += THREADS)
            if ((keys[i] ^ prefix) >> shift < 256) atomicAdd(&histogram[keys[i] >> shift & 255], 1);
        __syncthreads();
        if (threadIdx.x == 0) {
            int byte = 255;
            while (histogram[byte] < rank) rank -= histogram[byte--];
            prefix |= Key(byte) << shift;
            if (histogram[byte] == rank) rank = 0;  // all with this prefix are wanted
        }
        __syncthreads();
        if (rank == 0) break;
    }
    return prefix;
}

// Fills `best` in descending order, and says with how many. It needs room for a power of two.
__device__ int sort_best(const Key* __restrict__ keys, int count, int most, Key* best) {
    __shared__ unsigned taken;
    if (count > most) {
        if (threadIdx.x == 0) taken = 0;
        const Key weakest = weakest_to_keep(keys, count, most);
#pragma unroll 8
        for (int i = threadIdx.x; i < count; i += THREADS)
            if (keys[i] >= weakest) best[atomicAdd(&taken, 1)] = keys[i];
        count = most;
    } else {
        for (int i = threadIdx.x; i < count; i += THREADS) best[i] = keys[i];
    }
    const int padded = 1 << (32 - __clz(max(count, 2) - 1));  // as a bitonic sort needs
    for (int i = count + threadIdx.x; i < padded; i += THREADS) best[i] = 0;
    __syncthreads();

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

__device__ float squared(float x, float y) { return x * x + y * y; }

__device__ bool too_close(float4 a, float4 b, const Rivalry& rivalry) {
    const float shared = fmaxf(fminf(a.z, b.z) - fmaxf(a.x, b.x), 0.0f) *
                         fmaxf(fminf(a.w, b.w) - fmaxf(a.y, b.y), 0.0f);
    if (!(shared > 0)) return false;  // as for most pairs, which spares a division
    const float iou = shared / ((a.z - a.x) * (a.w - a.y) + (b.z - b.x) * (b.w - b.y) - shared);
    if (rivalry.diou_exponent < 0 || !(iou > rivalry.overlap)) return iou > rivalry.overlap;
    const float hull = squared(fmaxf(a.z, b.z) - fminf(a.x, b.x), fmaxf(a.w, b.w) - fminf(a.y, b.y));
    const float apart = squared(a.x + a.z - b.x - b.z, a.y + a.w - b.y - b.w) / 4;
    return iou - powf(apart / hull, rivalry.diou_exponent) > rivalry.overlap;
}

// Goes through sorted keys, which `decode` turns into candidates, and says how many stay. Each that
// does goes into the two arrays, and is told to `keep(slot, key, candidate)`.
//
// This is serial, so it goes 32 candidates at a time: each warp holds one against the boxes kept so
// far and against the other 31. Then the first warp settles all 32 by bit masks, while the second
// fetches the next.
template <class Decode, class Keep>
__device__ int suppress_greedily(const Key* best, int count, int most, const Rivalry r, Decode decode,
                                 Keep keep, float4* kept_boxes, int* kept_labels) {
    __shared__ Candidate batch[LANES];
    __shared__ int kept_total;
    __shared__ unsigned rivals[LANES];  // better candidates that suppress this one, if they stay
    __shared__ bool beaten[LANES];      // by a box that is already kept
    const int lane = threadIdx.x % LANES, turn = threadIdx.x / LANES;
    const auto fetch = [&](int index) {
        if (turn == 1) batch[lane] = index < count ? decode(place_of(best[index])) : Candidate{};
    };

    fetch(lane);
    __syncthreads();
    int kept = 0;
    for (int first = 0; first < count && kept < most; first += LANES) {
        const Candidate mine = batch[lane], its = batch[turn];
        bool lost = !its.eligible;
        for (int i = lane; i < kept && !lost; i += LANES)
            lost = (!r.by_class || kept_labels[i] == its.label) && too_close(kept_boxes[i], its.box, r);
        lost = __any_sync(ALL_LANES, lost);
        const bool is_rival = !lost && lane < turn && (!r.by_class || mine.label == its.label) &&
                              too_close(mine.box, its.box, r);
        const unsigned its_rivals = __ballot_sync(ALL_LANES, is_rival);
        if (lane == 0) rivals[turn] = its_rivals, beaten[turn] = lost;
        __syncthreads();

        fetch(first + LANES + lane);
        if (turn == 0) {
            unsigned stay = __ballot_sync(ALL_LANES, !beaten[lane]);
#pragma unroll
            for (int i = 1; i < LANES; ++i)
                if (rivals[i] & stay) stay &= ~(1u << i);
            const int slot = kept + __popc(stay & ((1u << lane) - 1));
            if (stay >> lane & 1 && slot < most) {
                kept_boxes[slot] = mine.box;
                kept_labels[slot] = mine.label;
                keep(slot, best[first + lane], mine);
            }
            if (lane == 0) kept_total = min(kept + __popc(stay), most);
        }
        __syncthreads();
        kept = kept_total;
    }
    return kept;
}
