import contextlib
import os
import pickle
import zipfile

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.support.data import REFERENCES
from tests.support.networks import damaged, imported, refusal
from viewfinder import ViewfinderError
from viewfinder.importers.faults import blaming
from viewfinder.importers.rcnn import Options
from viewfinder.importers.torchvision.file import open_tensors

SMALL = {key: file.tobytes() for key, file in np.load(REFERENCES / "checkpoints.npz").items()}
REASONS = {
    "integers": "not floating-point",
    "two": "holds 'model' and 'ema'",
    "other": "holds no Mask R-CNN",
    "arguments": r"refers to 'argparse\.Namespace'.*state_dict",
    "module": "nothing in a checkpoint is run.*state_dict",
}


def ramp_in(path):
    with blaming(str(path)), open_tensors(path) as tensors:
        stored = tensors["backbone.body.ramp"]
        return stored.shape == (4, 6) and stored.read()


def zipped(path, pickled, **members):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in {"data.pkl": pickled, **members}.items():
            archive.writestr(f"archive/{name}", content)
    return path


@pytest.mark.parametrize("key", SMALL)
def test_the_ways_that_people_save(tmp_path, key):
    (path := tmp_path / "a.pth").write_bytes(SMALL[key])
    if key.startswith("refused"):
        with pytest.raises(ViewfinderError, match=REASONS[key.split()[1].rstrip(":")]):
            ramp_in(path)
    else:
        np.testing.assert_array_equal(ramp_in(path), np.arange(24).reshape(4, 6))


@settings(max_examples=400, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.sampled_from(["training: older", "view: older", "view: zip"]),
    st.lists(st.tuples(st.integers(0, 5000), st.integers(0, 255)), min_size=1, max_size=3),
)
def test_damage_gives_a_message_or_a_tensor_of_the_shape(tmp_path, key, damage):
    (path := tmp_path / "a.pth").write_bytes(damaged(SMALL[key], damage))
    with contextlib.suppress(ViewfinderError):
        assert (ramp := ramp_in(path)) is False or ramp.shape == (4, 6)


def test_nothing_in_a_checkpoint_runs(tmp_path):
    class MakesAFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "made"),)

    assert "'posix.mkdir'" in refusal(zipped(tmp_path / "a.pt", pickle.dumps(MakesAFolder())))
    assert not (tmp_path / "made").exists()


@pytest.mark.parametrize(
    ("pickled", "message"),
    [
        (b"\x80\x02cultralytics.nn.tasks\nDetectionModel\n.", "yolo export"),
        (b"\x80\x02" + b"N" * 2_000_000, "over the limit"),
        (b"\x80\x02}r\xff\xff\xff\xff.", "holds no Mask R-CNN"),  # a memo of 2^32 entries
        (b"\x80\x02})" + b"\x85" * 500_000 + b"Ns.", "holds no Mask R-CNN"),  # a deep key
        (b"\x80\x02})" + b"q\x00h\x00\x86" * 99 + b"Ns.", "holds no Mask R-CNN"),  # 2^99 leaves
        (b"\x80\x02X\xff\xff\xff\x7f", "damaged"),
    ],
    ids=range(6),
)
@pytest.mark.slow
def test_absurd_pickles_are_refused_quickly(tmp_path, pickled, message):
    assert message in refusal(zipped(tmp_path / "a.pth", pickled))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "it is empty"),
        (b"<!DOCTYPE html><html>", "a web page"),
        (SMALL["half: zip"][:-40], "cut short"),
        (SMALL["half: older"][:-4], "cut short"),
    ],
    ids=range(4),
)
def test_failed_downloads(tmp_path, content, message):
    (path := tmp_path / "a.pth").write_bytes(content)
    with pytest.raises(ViewfinderError, match=message):
        imported("torchvision", path)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (b"layer2.1.bn2.bias", b"layer2.1.bn2.Bias", "no tensor 'backbone.body.layer2.1.bn2.bias'"),
        (
            b"cls_logits.weight",
            b"cls_logits.Weight",
            r"no tensor 'rpn\.head\.cls_logits\.weight'\. Bring the weights of torchvision's",
        ),
        (
            b"K@K\x03K\x07K\x07",
            b"K@K\x04K\x07K\x07",
            r"'backbone.body.conv1.weight' as \[64, 4, 7, 7\], but needs \[64, 3, 7, 7\]",
        ),
    ],
    ids=range(3),
)
def test_a_missing_or_misshapen_tensor_is_named(checkpoint, tmp_path, old, new, message):
    content = checkpoint("torchvision-old.pth").read_bytes()
    (path := tmp_path / "a.pth").write_bytes(content.replace(old, new, 1))
    with pytest.raises(ViewfinderError, match=message):
        imported("torchvision", path)
    path.unlink()


def test_the_epsilon_follows_the_file_unless_a_card_gives_one(checkpoint):
    def body(name, **options):
        network = imported("torchvision", checkpoint(name), options=Options(**options))
        assert network.spec.score == 0.5
        return network.summary.facts["Body"]

    assert body("torchvision-old.pth") == "ResNet-50, with a batch-norm epsilon of 0"
    assert body("torchvision-old.pth", epsilon=1e-3).endswith("of 0.001")
    assert body("torchvision.pth").endswith("of 1e-05")
