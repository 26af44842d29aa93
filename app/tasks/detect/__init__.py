"""Detection: a box, a class and a score for each object."""

from ..contract import Task
from .card import Boxes, with_labels
from .head import head
from .stage import Detector

TASK = Task(
    name="detect",
    title="Boxes",
    kind="boxes",
    card=("task", "detect"),
    network=Boxes,
    complete=with_labels,
    head=head,
    stage=Detector,
    importers=("onnx", "tensorflow", "tflite", "darknet"),
    batches=True,
    tiles=True,
)
