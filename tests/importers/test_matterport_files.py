import shutil

import h5py
import numpy as np
import pytest

from tests.support.networks import imported, refusal
from viewfinder import ViewfinderError
from viewfinder.importers.rcnn import Options

RATIOS = {"options": Options(anchor_ratios=(0.4, 1.5))}


@pytest.fixture
def path(checkpoint, tmp_path):
    yield shutil.copy(checkpoint("matterport-small.h5"), copy := tmp_path / "a.h5")
    copy.unlink()


def replace(file, layer, part, **dataset):
    [group] = file[layer].values()
    del group[f"{part}:0"]
    if dataset:
        group.create_dataset(f"{part}:0", **dataset)
    return group


def test_the_coco_model_is_as_large_as_keras_says(cli, checkpoint):
    status, shown, _ = cli(
        "inspect", "mask-rcnn-matterport", "--weights", checkpoint("matterport.h5")
    )
    assert status == 0
    assert all(
        fact in shown for fact in ("64,158,584", "261,888 anchors", "ResNet-101", "80: person")
    )


@pytest.mark.parametrize(
    ("dataset", "message"),
    [
        ({}, "has no tensor 'fpn_p3/kernel'"),
        (
            {"shape": (1 << 20,) * 3, "dtype": "f4", "chunks": True},
            r"fpn_p3.*needs \[3, 3, 256, 256",
        ),
        ({"data": np.full((3, 3, 256, 256), np.nan)}, "fpn_p3.*not numbers"),
        ({"shape": (3, 3, 256, 256), "dtype": "S4"}, "fpn_p3.*not of floating-point"),
        (
            {"shape": (3, 3, 256, 256), "dtype": "f4", "external": [("other", 0, 1 << 30)]},
            "fpn_p3.*in another file",
        ),
    ],
    ids=["missing", "misshapen", "diverged", "text", "elsewhere"],
)
def test_a_bad_tensor_is_named(path, dataset, message):
    with h5py.File(path, "r+") as file:
        replace(file, "fpn_p3", "kernel", **dataset)
    with pytest.raises(ViewfinderError, match=message):
        imported("matterport", path, **RATIOS)


def test_a_link_to_another_file_is_not_followed(path, tmp_path):
    with h5py.File(tmp_path / "other.h5", "w") as other:
        other["bias"] = np.zeros(256, np.float32)
    with h5py.File(path, "r+") as file:
        replace(file, "fpn_p3", "bias")["bias:0"] = h5py.ExternalLink(tmp_path / "other.h5", "bias")
    with pytest.raises(ViewfinderError, match="has no tensor 'fpn_p3/bias'"):
        imported("matterport", path, **RATIOS)


def test_a_whole_saved_model_opens_but_no_further_layers(path):
    with h5py.File(path, "r+") as file:
        for layer in list(file):
            file.move(layer, f"model_weights/{layer}")
        file["optimizer_weights/SGD/iterations:0"] = 7
    spec = imported("matterport", path, **RATIOS).spec
    assert (spec.class_count, spec.score) == (3, 0.7)
    with h5py.File(path, "r+") as file:
        file["model_weights/keypoints/keypoints/bias:0"] = [0.0]
    with pytest.raises(ViewfinderError, match=r"no place for: .*keypoints"):
        imported("matterport", path, **RATIOS)


@pytest.mark.slow
def test_other_anchors_need_a_card_and_a_cut_file_is_refused(path):
    assert "has 2 anchors a cell, but 3 ratios" in refusal(path)
    path.write_bytes(path.read_bytes()[:50_000_000])
    assert "cut short" in refusal(path)
    path.write_text("<html>Not found</html>")
    assert "a web page" in refusal(path)
