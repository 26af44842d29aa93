"""YOLO11's tasks beside Ultralytics' own predict, and on a GPU also DETRs and a cascade.

It needs the makers' exports: see docs/testing.md.
"""

from collections.abc import Iterator
from contextlib import ExitStack, closing
from pathlib import Path

import numpy as np

from tests.support.exports import EXPORTS
from viewfinder import Pipeline
from viewfinder.runtime import open_backend

from .common import added, bare_engine, nv12_pictures, on_gpu, race, same_boxes, timings, to_bgr
from .peers import started
from .rows import FLOOR, ON_GPU, OURS, Figure, Timing, at_least, at_most

FRAMES, OBJECTS, ALLOWANCE = 10, 20, 0.3  # the last is in ms, over the bare engine
YOLOS = {"detect": "YOLO11n", "segment": "YOLO11n-seg", "pose": "YOLO11n-pose"}
TWENTY = {"score": 0.05, "count": OBJECTS}
Rows = Iterator[Timing | Figure]


def measure() -> Rows:
    pictures, has_gpu = to_bgr(nv12_pictures(FRAMES)), bool(open_backend().gpu)
    for task, name in YOLOS.items():
        yield from _beside_ultralytics(
            f"{name}, seeded", _model(f"bench-{task}"), pictures, has_gpu
        )
    if has_gpu:
        for task in "segment", "pose":
            yield _over_the_engine(YOLOS[task], pictures, _model(f"bench-{task}"), **TWENTY)
        yield _over_the_engine("RT-DETR R18, seeded", pictures, _model("rt-detr-v2"))
        yield _cascade(pictures)
        yield _detr_in_half()


def _model(name: str) -> Path:
    if not (path := EXPORTS / name / "model.onnx").exists():
        raise SystemExit(f"{path} is missing: docs/testing.md says how to make it.")
    return path


def _beside_ultralytics(case: str, model: Path, pictures: list, has_gpu: bool) -> Rows:
    ways = {"Ultralytics, PyTorch": [model.with_suffix(".pt")]}
    if has_gpu:  # its ONNX Runtime and TensorRT would each need a build for the peer's CUDA
        ways["Ultralytics, compiled"] = [model.with_suffix(".pt"), "reduce-overhead"]
    else:
        ways["Ultralytics, ONNX Runtime"] = [model]
    with Pipeline(model) as pipeline, ExitStack() as stack:
        peers = {
            name: stack.enter_context(started("ultralytics_peer.py", "ultralytics", pictures, *way))
            for name, way in ways.items()
        }
        contenders = {OURS: lambda call: pipeline(pictures[call % FRAMES], "bgr"), **peers}
        took = race(contenders, rounds=5, calls=105 if has_gpu else 15, run_up=5)
        results = [pipeline(picture, "bgr") for picture in pictures]
        shares = {name: same_boxes(results, peer.finds(FRAMES)) for name, peer in peers.items()}
    yield from timings(case, took, shares)
    lead = min(np.median(took[name]) for name in peers) / np.median(took[OURS])
    yield at_least(f"{case}: times as fast as Ultralytics", lead, 3 if has_gpu else 1, "{:.2f}")


def _race_on_gpu(pipeline: Pipeline, pictures: list, floor) -> dict[str, np.ndarray]:
    with closing(pipeline.group.backend.stream()) as stream:
        arrays = [on_gpu(stream, picture) for picture in pictures]
        contenders = {FLOOR: floor, ON_GPU: lambda call: pipeline(arrays[call % FRAMES], "bgr")}
        return race(contenders, rounds=5, calls=105, run_up=5)


def _over_the_engine(case: str, pictures: list, model: Path, **settings: object) -> Figure:
    with Pipeline(model, **settings) as pipeline, bare_engine(pipeline) as engine:
        took = _race_on_gpu(pipeline, pictures, lambda call: engine.run())
        objects = np.mean([len(pipeline(picture, "bgr")) for picture in pictures])
    what, beside = f"{case}: a GPU array, over the engine", f", with {objects:.0f} objects"
    return at_most(what, added(took, ON_GPU), ALLOWANCE, "{:.3f} ms", beside)


def _cascade(pictures: list) -> Figure:
    from .bare import BareEngine  # which needs CUDA

    settings = {f"model.{key}": value for key, value in TWENTY.items()} | {"model#2.on": "model"}
    with (
        Pipeline(_model("bench-detect"), _model("resnet18"), **settings) as pipeline,
        closing(pipeline.group.backend.stream()) as stream,
    ):
        built = pipeline.group.built_models
        detector, classifier = (BareEngine(stream, one.network, one.max_batch) for one in built)
        assert {len(pipeline(picture, "bgr")) for picture in pictures} == {OBJECTS}
        took = _race_on_gpu(pipeline, pictures, lambda _: (detector.run(), classifier.run(OBJECTS)))
    what = f"ResNet-18 on {OBJECTS} objects of YOLO11n: a GPU array, over the two engines"
    return at_most(what, added(took, ON_GPU), ALLOWANCE, "{:.3f} ms")


def _detr_in_half() -> Figure:
    rates = []
    for precision in "fp16", "fp32":
        with (
            Pipeline(_model("detr-resnet-50"), precision=precision, size=(640, 480)) as pipeline,
            bare_engine(pipeline) as engine,
        ):
            rates.append(engine.rate())
    beside = f": {rates[0]:,.0f} fps against {rates[1]:,.0f}"
    return at_least(
        "DETR-R50's engine in FP16, over FP32", rates[0] / rates[1], 2, "{:.1f}", beside
    )
