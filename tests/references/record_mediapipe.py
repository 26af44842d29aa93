"""Records what MediaPipe finds in videos. Run it where `mediapipe==0.10.21` is installed:

    python record_mediapipe.py mediapipe.npz demo.mp4 clips/sign-*.mkv

Each array, named CLIP/MODEL, has a row for each object: its frame's number, and then its points.
These are a model's outputs, not labels. The sign-language clips are Intel's, under CC BY 4.0.
"""

import sys
from itertools import islice
from pathlib import Path

import cv2
import numpy as np
from mediapipe.python import solutions


def pictures(path):
    capture = cv2.VideoCapture(str(path))
    while (picture := capture.read()[1]) is not None:
        yield cv2.cvtColor(picture, cv2.COLOR_BGR2RGB)


def points(landmarks, world, picture, score):
    """x, y, depth, a score and the world point."""
    height, width = picture.shape[:2]
    pairs = zip(landmarks.landmark, world.landmark, strict=True)
    return [[p.x * width, p.y * height, p.z * width, score(p), w.x, w.y, w.z] for p, w in pairs]


def hands(found, picture):
    lists = found.multi_hand_landmarks, found.multi_hand_world_landmarks, found.multi_handedness
    for landmarks, world, side in zip(*(rows or () for rows in lists), strict=True):
        is_left = side.classification[0].label == "Left"
        yield points(landmarks, world, picture, lambda point: is_left)  # noqa: B023


def pose(found, picture):
    if found.pose_landmarks:
        world = found.pose_world_landmarks
        yield points(found.pose_landmarks, world, picture, lambda point: point.visibility)


def faces(found, picture):
    height, width = picture.shape[:2]
    for detection in found.detections or ():
        place = detection.location_data
        box = place.relative_bounding_box
        corners = (box.xmin, box.ymin), (box.xmin + box.width, box.ymin + box.height)
        keypoints = ((point.x, point.y) for point in place.relative_keypoints)
        yield [[x * width, y * height] for x, y in (*corners, *keypoints)]


def faces_full_range(found, picture):
    return faces(found, picture)


def face_mesh(found, picture):
    """Every ninth landmark, to keep the file small."""
    height, width = picture.shape[:2]
    for face in found.multi_face_landmarks or ():
        yield [[point.x * width, point.y * height] for point in face.landmark[::9]]


def main(output, *clips):
    models = {
        hands: solutions.hands.Hands,
        pose: lambda: solutions.pose.Pose(enable_segmentation=True, smooth_segmentation=False),
        faces: solutions.face_detection.FaceDetection,
        faces_full_range: lambda: solutions.face_detection.FaceDetection(0.6, model_selection=1),
        face_mesh: solutions.face_mesh.FaceMesh,
    }
    arrays = {}
    for clip in map(Path, clips):
        with solutions.selfie_segmentation.SelfieSegmentation() as model:
            picture = next(islice(pictures(clip), 30, None))
            arrays[f"{clip.stem}/selfie"] = model.process(picture).segmentation_mask > 0.5
        for read, make in models.items():
            rows = []
            with make() as model:
                for number, picture in enumerate(pictures(clip)):
                    found = model.process(picture)
                    rows += [[number, *np.ravel(row)] for row in read(found, picture)]
                    if read is pose and number == 30:
                        arrays[f"{clip.stem}/mask"] = found.segmentation_mask > 0.5
            arrays[f"{clip.stem}/{read.__name__}"] = np.array(rows, np.float16)
    np.savez_compressed(output, **arrays)


if __name__ == "__main__":
    main(*sys.argv[1:])
