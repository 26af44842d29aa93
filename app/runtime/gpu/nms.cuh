// What nms.cu shares with rotated_nms.cu, and hands on to kept_rows.cu.

#include "suppress.cuh"

// Packed by nms.py.
struct Criteria {
    float score;
    Rivalry rivalry;
    float scale_x, scale_y, shift_x, shift_y;  // from the network's input to fractions of the frame
    float width, height;  // 0 for a slot that is idle
    unsigned char wanted[1];  // runs on, a bit a class
};

// In host memory; read by nms.py.
struct Selected {
    int count, candidates, invalid, unused;
    float4 boxes[MAX_DETECTIONS];
    float scores[MAX_DETECTIONS];
    int classes[MAX_DETECTIONS];
};

// In the GPU's memory: the row, in the network's outputs, of each box that is kept.
struct Kept {
    int count;
    int rows[MAX_DETECTIONS];
};

__device__ const Criteria& criteria_of(int slot, const char* parameters, long long stride) {
    return *reinterpret_cast<const Criteria*>(parameters + slot * stride);
}

__device__ float4 in_frame(float4 raw, const Criteria& c) {
    return {raw.x * c.scale_x + c.shift_x, raw.y * c.scale_y + c.shift_y,
            raw.z * c.scale_x + c.shift_x, raw.w * c.scale_y + c.shift_y};
}

__device__ float4 clip(float4 box) {
    return {__saturatef(box.x), __saturatef(box.y), __saturatef(box.z), __saturatef(box.w)};
}

__device__ bool is_visible(float4 box) {
    const float4 inside = clip(box);
    return inside.z > inside.x && inside.w > inside.y;
}
