"""OpenCV 4.14's Darknet reader, at the settings that mean what Darknet means."""

import re

import cv2
import numpy as np


def read_network(cfg, weights):
    # Without this, OpenCV zeroes every score under 0.2.
    cfg = re.sub(r"(?m)^\[yolo\]", "[yolo]\nthresh=0", cfg)
    return cv2.dnn.readNetFromDarknet(
        np.frombuffer(cfg.encode(), "u1"), np.frombuffer(weights, "u1")
    )


def forward(network, image):
    """Boxes as corners in pixels, and class scores, for one [1, 3, height, width] tensor."""
    network.setInput(image)
    rows = np.concatenate(network.forward(network.getUnconnectedOutLayersNames()))
    centres, sides = (part * image.shape[:1:-1] for part in (rows[:, :2], rows[:, 2:4]))
    return np.hstack([centres - sides / 2, centres + sides / 2])[None], rows[None, :, 5:]


def tensor(pictures, size):
    return cv2.dnn.blobFromImages(list(pictures), 1 / 255, size, swapRB=True)


def detect(network, picture, size):
    [boxes], [scores] = forward(network, tensor([picture], size))
    return suppress(boxes, scores, size, picture.shape[1::-1])


def suppress(boxes, scores, size, frame, score=0.25, overlap=0.45):
    """Rows of left, top, right, bottom, score and class in the frame, by plain IoU."""
    frame = np.tile(frame, 2)
    rows, classes = np.divmod(np.flatnonzero(scores > score), scores.shape[1])
    boxes, scores = boxes[rows] * frame / np.tile(size, 2), scores[rows, classes]
    rectangles = np.hstack([boxes[:, :2], boxes[:, 2:] - boxes[:, :2]])
    kept = list(cv2.dnn.NMSBoxesBatched(rectangles, scores, classes, score, overlap))
    return np.column_stack([boxes.clip(0, frame), scores, classes])[kept]
