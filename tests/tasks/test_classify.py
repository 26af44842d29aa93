"""Classifiers, alone and in a cascade on a detector's objects."""

import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support import markers, media, onnx_files
from viewfinder import Pipeline, ViewfinderError
from viewfinder.core.geometry import Rect, middle_of
from viewfinder.core.settings import Settings
from viewfinder.graph.spec import ModelSpec
from viewfinder.runtime.cpu.backend import CpuBackend
from viewfinder.tasks.classify import Classifier
from viewfinder.tasks.runnable import Runnable

TOP = 'task = "classify"\nlabels = ["reddish", "greenish", "bluish"]'
THREE = markers.picture(red=(0, 0, 40, 40), green=(120, 80, 160, 120), blue=(280, 280, 320, 320))


@pytest.fixture
def colour(tmp_path):
    return onnx_files.card(tmp_path / "colour.toml", onnx_files.colours(), TOP)


@pytest.fixture
def crops(monkeypatch):
    """How many slots each of the classifier's batches had. The CPU takes batches too."""
    sizes, submit = [], Classifier.submit
    monkeypatch.setattr(CpuBackend, "max_batch", 4)

    def note(stage, slots, *rest):
        sizes.append(len(slots))
        submit(stage, slots, *rest)

    monkeypatch.setattr(Classifier, "submit", note)
    return sizes


def cascade(backend, model, colour, **settings):
    settings = {"colour.on": "MARKERS", **settings}
    return Pipeline(model, colour, backend=backend.target.backend, **settings)


def test_the_best_few_are_the_softmax_of_the_logits(backend, colour):
    rgb = np.array([51, 204, 102])
    with Pipeline(colour, backend=backend.target.backend) as pipeline:
        result = pipeline(np.full((30, 50, 3), rgb, np.uint8), "rgb")
    chances = np.exp(8 * rgb / 255) / np.exp(8 * rgb / 255).sum()
    assert result.to_json()["classifications"] == [
        {
            "model": "colour",
            "label": label,
            "class": c,
            "score": pytest.approx(chances[c], abs=2e-3),
        }
        for c, label in ((1, "greenish"), (2, "bluish"), (0, "reddish"))
    ]
    assert result.to_json()["objects"] == []


@pytest.mark.parametrize(
    ("settings", "labels"),
    [({"count": 1}, "g"), ({"score": 0.02}, "gb"), ({"classes": "reddish,bluish"}, "br")],
)
def test_settings_narrow_them(colour, settings, labels):
    with Pipeline(colour, backend="onnxruntime", **settings) as pipeline:
        result = pipeline(np.full((9, 9, 3), (51, 204, 102), np.uint8), "rgb")
    assert "".join(one.label[0] for one in result.classifications) == labels


def test_a_softmax_of_the_files_own_is_not_taken_twice(tmp_path):
    made = onnx_files.model(
        "m = GlobalAveragePool(x)  g = Mul(m, k)  y = Softmax<axis=1>(g)", k=20.0
    )
    with Pipeline(
        onnx_files.card(tmp_path / "a.toml", made, TOP), backend="onnxruntime"
    ) as pipeline:
        assert (
            pipeline(np.full((9, 9, 3), (255, 0, 0), np.uint8), "rgb").classifications[0].score
            > 0.99
        )


@pytest.mark.parametrize(("network", "label"), [("", "bluish"), ("crop = 0.875", "reddish")])
def test_a_crop_takes_the_middle(tmp_path, network, label):
    picture = markers.picture((300, 100), blue=(0, 0, 300, 100), red=(100, 0, 200, 100))
    card = onnx_files.card(tmp_path / "a.toml", onnx_files.colours(), TOP, network)
    with Pipeline(card, backend="onnxruntime") as pipeline:
        assert pipeline(picture, "rgb").classifications[0].label == label


@given(st.integers(8, 500), st.tuples(*[st.integers(1, 4000)] * 2), st.floats(0.1, 1))
def test_the_middle_is_a_centred_square_within_the_frame(side, frame, share):
    to_frame, resized = middle_of((side, side), frame, share), int(side / share)
    near, far, pixel = (
        np.array(to_frame(0, 0)),
        np.array(to_frame(side, side)),
        min(frame) / resized,
    )
    np.testing.assert_allclose(far - near, side * pixel, atol=1.01 * pixel)
    np.testing.assert_allclose(near + far, frame, atol=1.2 * pixel)
    assert near.min() >= -1e-6 and (far <= np.add(frame, 1e-6)).all()


@given(st.builds(Rect, *[st.integers(0, 4000)] * 2, *[st.integers(1, 4000)] * 2))
def test_a_stretched_input_spans_its_region(region):
    spec, bare = ModelSpec("classes", (224, 160), 1, 0), {"name": "", "labels": (), "classes": None}
    model = Runnable(network=Path(), spec=spec, settings=Settings(letterbox=False), **bare)
    [to_frame], (left, top, width, height) = model.samplings([region]), region
    corners = *to_frame(0, 0), *to_frame(224, 160)
    assert corners == pytest.approx((left, top, left + width, top + height))


def test_a_stretched_crop_takes_as_much_of_both_sides():
    to_frame = middle_of((224, 224), (512, 128), 224 / 256, stretched=True)
    assert (to_frame(0, 0), to_frame(224, 224)) == ((32, 8), (480, 120))


def test_a_mean_for_another_range_is_refused(tmp_path):
    card = onnx_files.card(tmp_path / "a.toml", onnx_files.colours(), TOP, "mean = [124, 116, 104]")
    with pytest.raises(ViewfinderError, match=r"may be meant for range = \[0, 255\]"):
        Pipeline(card, backend="onnxruntime")


def test_each_object_is_classified_and_the_crops_go_as_one_batch(backend, model, colour, crops):
    with cascade(backend, model, colour) as pipeline:
        result = pipeline(THREE, "rgb")
        assert len(pipeline(markers.picture(), "rgb")) == 0
    found = {
        one["label"]: one["classifications"][0]["label"] for one in result.to_json()["objects"]
    }
    assert found == {"red": "reddish", "green": "greenish", "blue": "bluish"}
    assert crops == [3] and "classifications" not in result.to_json()


def test_settings_that_name_no_model_are_the_detectors(backend, model, colour):
    with cascade(backend, model, colour, classes="green", count=1, score=0.9) as pipeline:
        [found], [again] = pipeline(THREE, "rgb"), pipeline(THREE, "rgb", score=0.9)
    assert found.label == "green" and again.classifications == found.classifications
    assert [one.label for one in found.classifications[:1]] == ["greenish"]
    assert len(found.classifications) == 3


def test_more_objects_than_a_batch_holds(backend, model, colour, crops):
    with cascade(backend, model, colour, overlap=1) as pipeline:
        result = pipeline(markers.picture(red=(0, 0, 320, 200)), "rgb")
    assert [one.classifications[0].label for one in result] == ["reddish"] * 40
    assert sum(crops) == 40 and len(crops) > 1


def test_on_classes_narrows_the_objects(backend, model, colour, crops):
    with cascade(backend, model, colour, **{"colour.on_classes": "green"}) as pipeline:
        classified = [one.label for one in pipeline(THREE, "rgb") if one.classifications]
    assert (classified, crops) == (["green"], [1])


@pytest.mark.parametrize("in_batches", [False, True])
def test_a_tracked_object_is_classified_once_a_second(
    backend, model, colour, crops, tmp_path, in_batches
):
    clip = media.write_video(tmp_path / "a.mkv", [THREE] * 70)
    with cascade(backend, model, colour, track=True) as pipeline:
        if in_batches:
            pipeline.group.load_batched()
            assert pipeline.group.max_batch > 1
        found = [
            {o.label[0] + o.classifications[0].label[0] for o in r} for r in pipeline.run(clip)
        ]
    assert found == [{"rr", "gg", "bb"}] * 70 and sum(crops) == 3 * 3


def test_the_command_line_writes_and_verifies_them(cli, model, colour, video):
    flags = "-m", model, "-m", colour, "--set", "colour.on=markers", "--frames", "1"
    line = json.loads(cli("run", video, *flags, "--headless", "--results", "-")[1])
    assert {one["classifications"][0]["label"] for one in line["objects"]} == {"reddish", "bluish"}
    status, report, _ = cli("verify", colour, "--source", video, "--frames", "2")
    assert status == 0 and "0 missed" in report


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"colour.on": "nobody"}, "no detector that runs. Of markers, colour"),
        ({"colour.on": "colour"}, "no detector that runs"),
        ({"on": "markers"}, "for the classifier alone"),
        ({"markers.on": "colour"}, "markers is no classifier"),
        ({"colour.on_classes": "red"}, "Set its on too"),
        (
            {"colour.on": "markers", "colour.on_classes": "read"},
            "markers has no class 'read'. Try red",
        ),
    ],
)
def test_a_wrong_cascade_is_explained(model, colour, settings, message):
    with pytest.raises(ViewfinderError, match=message):
        Pipeline(model, colour, backend="onnxruntime", **settings)
