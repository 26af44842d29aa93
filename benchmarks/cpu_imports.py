"""OpenPose and a YOLOv8 export on the CPU, from a 1080p BGR picture to results.

Each peer runs the maker's file as it is, and stops at the network's raw outputs.
"""

import argparse
from pathlib import Path

import cv2
import onnxruntime

from tests.support import data
from viewfinder import Pipeline
from viewfinder.runtime import open_backend

from .common import five_people, race


def compare(model: Path, peer_name: str, peer, pictures) -> None:
    with Pipeline(model, backend="onnxruntime") as pipeline:
        contenders = {
            "Viewfinder": lambda call: pipeline(pictures[call], "bgr"),
            peer_name: lambda call: peer(pictures[call]),
        }
        print(model.name)
        for name, (median, slowest) in race(contenders, rounds=10, calls=len(pictures)).items():
            print(f"  {name:14} {median:6.1f} ms median  {slowest:6.1f} ms p99")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("yolo", type=Path, help="an Ultralytics export, of a fixed size")
    yolo = parser.parse_args().yolo
    pictures = [cv2.cvtColor(picture, cv2.COLOR_YUV2BGR_NV12) for picture in five_people() * 5]
    print(f"{open_backend('onnxruntime').target}, {cv2.getNumberOfCPUs()} cores")
    network, session = cv2.dnn.readNet(str(data.openpose())), onnxruntime.InferenceSession(yolo)
    [image] = session.get_inputs()

    def by_opencv(picture):
        network.setInput(cv2.dnn.blobFromImage(picture, size=(432, 368)))
        return network.forward()

    def by_onnxruntime(picture):
        tensor = cv2.dnn.blobFromImage(picture, 1 / 255, image.shape[:1:-1], swapRB=True)
        return session.run(None, {image.name: tensor})

    compare(data.openpose(), f"OpenCV {cv2.__version__}", by_opencv, pictures)
    compare(yolo, "ONNX Runtime", by_onnxruntime, pictures)


if __name__ == "__main__":
    main()
