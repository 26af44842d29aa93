"""Each family's stage gives the same on both back ends, around networks that replay their outputs.

TensorRT builds such networks in a moment, where it takes minutes over a real one.
"""

from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest
from onnx import helper, numpy_helper

from tests.support import media
from tests.support.matching import rows
from viewfinder import Pipeline
from viewfinder.core.frame import Frame
from viewfinder.core.progress import silent
from viewfinder.engines.worker import cpu_builder, gpu_builder
from viewfinder.pipeline.inference_slot import InferenceSlot
from viewfinder.pipeline.stream_state import StreamState
from viewfinder.pipeline.ticket import Job, Order, Ticket
from viewfinder.runtime.contract import INPUTS
from viewfinder.runtime.cpu.backend import CpuBackend
from viewfinder.runtime.cpu.network import CpuNetwork

FAMILIES = {
    "ssdlite": {},
    "hands": {"count": 2},
    "pose": {},
    "openpose": {},
    "mask-rcnn": {"size": "320x256", "proposals": 50, "count": 10, "score": 0.05},
}


@pytest.fixture
def tensors(monkeypatch):
    """The tensors of each network that is loaded on the CPU, by its folder."""
    loaded, load = {}, CpuNetwork.__init__

    def note(network, folder, *arguments):
        load(network, folder, *arguments)
        loaded.setdefault(folder, network.tensors)

    monkeypatch.setattr(CpuNetwork, "__init__", note)
    monkeypatch.setattr(CpuBackend, "max_crops", 8)
    return loaded


def replaying(tensors):
    """A graph with these inputs, and these outputs whatever it is given."""
    ends = {name: helper.make_tensor_value_info(name, 1, a.shape) for name, a in tensors.items()}
    outputs = [name for name in tensors if name not in INPUTS]
    graph = helper.make_graph(
        [helper.make_node("Identity", [f"{name}/recorded"], [name]) for name in outputs],
        "replay",
        [ends[name] for name in tensors if name in INPUTS],
        [ends[name] for name in outputs],
        [numpy_helper.from_array(tensors[name], f"{name}/recorded") for name in outputs],
    )
    return helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 13)])


def rebuilt(built, tensors, backend, root):
    folder = root / built.network.parent.name
    for origin, own in [*tensors.items()]:
        if origin.is_relative_to(built.network):
            (place := folder / origin.relative_to(built.network)).mkdir(parents=True, exist_ok=True)
            if backend.gpu:
                build, _ = gpu_builder(backend.gpu.index, place, root / "timings", silent)
            else:
                build, _ = cpu_builder(place)
            build(replaying(own), "fp32")
    detector = built.detector and rebuilt(built.detector, tensors, backend, root)
    return replace(built, network=folder, detector=detector)


@pytest.mark.parametrize("name", FAMILIES)
@pytest.mark.slow
def test_a_stage_finds_what_it_found_with_its_real_networks(
    request, backend, name, tensors, real_models, demo, tmp_path
):
    model, clip = name, demo
    if name == "hands":
        clip = request.getfixturevalue("extra_data") / "clips/sign-want.mkv"
    elif name == "mask-rcnn":
        model = request.getfixturevalue("checkpoint")("torchvision.pth")
    elif name != "pose":
        model = request.getfixturevalue(name)
    with Pipeline(model, backend="onnxruntime", **FAMILIES[name]) as pipeline:
        for _, picture in media.read_video(clip, step=10):
            pipeline.reset()
            if len(expected := pipeline(picture, "rgb")):
                break
        built = rebuilt(pipeline.group.built_models[0], tensors, backend, tmp_path)

    with closing(InferenceSlot(backend)) as slot:
        with backend.push_context():
            slot.add(built)
        job = Job(Frame.from_image(picture, "rgb"), StreamState())
        order = Order([built], [built.criteria], {}, redacted=None, refuses_nan=True)
        slot.launch(ticket := Ticket(slot, [job], order))
        [found] = ticket.result()
    assert len(expected)
    np.testing.assert_allclose(rows(found), rows(expected), atol=0.05)
    for ours, theirs in zip(found, expected, strict=True):
        points = ([*one.keypoints.values()] for one in (ours, theirs))
        np.testing.assert_allclose(*points, atol=0.05)
        if theirs.mask:
            assert np.abs(ours.mask.grid.astype(int) - theirs.mask.grid).max() <= 1
