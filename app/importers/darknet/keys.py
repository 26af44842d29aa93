"""The keys of AlexeyAB's parser.c that the layer functions do not read."""


def _keys(text: str) -> frozenset[str]:
    return frozenset(text.split())


# These change training, tracking or scheduling, never a detection.
HARMLESS = _keys("""
    angle assisted_excitation burnin_update clip dont_update dot grad_centr learning_rate
    onlyforward reverse stopbackward stream train_only_bn wait_stream

    dropblock dropblock_size_abs dropblock_size_rel probability

    cls_normalizer counters_per_class delta_normalizer dets_for_show dets_for_track
    embedding_layer focal_loss ignore_thresh iou_loss iou_normalizer iou_thresh iou_thresh_kind
    jitter label_smooth_eps map max max_delta obj_normalizer objectness_smooth random resize
    show_details sim_thresh track_ciou_norm track_history_size truth_thresh uc_normalizer
""") | {"thresh", "nms_threshold"}  # which only OpenCV reads

# These do change detections, unless they are off.
SWITCHES = _keys("""
    antialiasing bin_output binary coordconv dontload dontloadscales flipped maxpool_depth
    maxpool_zero_nonmax rotate stretch stretch_sway sway weights_normalization weights_type xnor
""")
