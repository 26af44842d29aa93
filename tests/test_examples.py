"""The programs in examples/, the docs' Python, and the examples in public docstrings."""

import csv
import doctest
import inspect
import re
import runpy
from itertools import islice

import av
import numpy as np
import pytest
from PIL import Image

import viewfinder
from tests.support import media, onnx_files
from tests.support.data import ROOT
from tests.support.landmarks import recorded
from viewfinder.core.registry import Loaded


def example(name, *arguments):
    runpy.run_path(ROOT / "examples" / f"{name}.py")["main"](*map(str, arguments))


def test_counting_repetitions(extra_data, real_models, tmp_path, capsys):
    """The signer raises her hands once, which is played forwards and backwards three times."""
    rows = recorded("sign-book/pose").astype(float)
    shoulder, elbow, wrist = (rows[:, 1:].reshape(len(rows), 33, 7)[:, n, :2] for n in (11, 13, 15))
    upper, lower = shoulder - elbow, wrist - elbow
    cosines = (upper * lower).sum(1) / np.linalg.norm(upper, axis=1) / np.linalg.norm(lower, axis=1)
    assert cosines[0] < -0.9 and cosines.max() > 0  # by MediaPipe: straight, and then bent
    clip = media.read_video(extra_data / "clips/sign-book.mkv", count=int(cosines.argmax()))
    up = [picture for _, picture in clip[::3]]
    video = media.write_video(tmp_path / "a.mp4", (up + up[::-1] + up[:1] * 8) * 3)
    example("count_repetitions", video, "elbow")
    assert [line.split()[0] for line in capsys.readouterr().out.splitlines()] == ["1", "2", "3"]


def test_photos_to_a_table(tiny, photos, tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("VIEWFINDER_MODELS", str(tiny.parent))
    monkeypatch.chdir(tmp_path)
    Image.fromarray(photos[1][..., ::-1]).save("=a, b.jpg")
    Image.new("RGB", (64, 64)).save("empty.png")
    example("photos_to_table", ".")
    rows = list(csv.DictReader(capsys.readouterr().out.splitlines()))
    assert [(row["photo"], row["label"]) for row in rows] == [("'=a, b.jpg", "person")]


def test_hiding_faces(extra_data, real_models, tmp_path):
    example("hide_faces", extra_data / "clips/sign-want.mkv", tmp_path / "a.mp4")
    pictures = [picture for _, picture in media.read_video(tmp_path / "a.mp4")]
    assert len(pictures) == len(media.frames_of(extra_data / "clips/sign-want.mkv"))
    for number, left, top, right, bottom in recorded("sign-want/faces")[:, :5].astype(int):
        assert np.ptp(pictures[number][top:bottom, left:right], axis=2).max() <= 8


@pytest.fixture(scope="module")
def street(demo, tmp_path_factory):
    """A folder with the files that the examples name, all from the demo."""
    folder = tmp_path_factory.mktemp("street")
    with av.open(str(demo)) as container:
        frames = [*islice(container.decode(video=0), 96, 106)]
    frames[0].to_image().save(folder / "street.jpg", quality=95)
    media.write_frames(folder / "street.mp4", frames, crf="18", preset="ultrafast")
    return folder


@pytest.fixture
def names(street, tiny, real_models, tmp_path, monkeypatch):
    """What the examples take as given, in a folder of their own."""
    monkeypatch.chdir(tmp_path)
    for name in "street.jpg", "street.mp4":
        (tmp_path / name).symlink_to(street / name)
    (tmp_path / "plugins").symlink_to(ROOT / "plugins")
    (tmp_path / "yard.mp4").symlink_to(street / "street.mp4")
    onnx_files.card(tmp_path / "makes.toml", onnx_files.colours(), 'task = "classify"')
    with viewfinder.Pipeline("yolov4-tiny", backend="onnxruntime") as pipeline:
        result = pipeline("street.jpg")
        yield {
            "viewfinder": viewfinder,
            "pipeline": pipeline,
            "result": result,
            "image": result.image("bgr"),
            "app": viewfinder.Plugin(Loaded("example", "")),
            "layer": viewfinder.Layer([("x", (1, 3, 8, 8))], lambda name, default: default),
            "overlay": viewfinder.Overlay([]),
        }


def public_members():
    for name in viewfinder.__all__:
        yield name, (public := getattr(viewfinder, name))
        for member, value in inspect.getmembers(public) if inspect.isclass(public) else ():
            code = getattr(value, "fget", value)
            is_ours = str(getattr(code, "__module__", "")).startswith("viewfinder")
            if is_ours and (member in ("__call__", "__getitem__", "__iter__") or member[0] != "_"):
                yield f"{name}.{member}", code


# Viewfinder's own commands use these, and no document shows them.
INTERNAL = {"Objects.only"} | {
    f"Pipeline.{name}"
    for name in (
        *("from_config", "calibrate", "load", "swap", "redact", "start", "prepare_for"),
        *(
            "stop_building",
            "resume_building",
            "choose_decoders",
            "require_boxes",
            "open_scheduler",
            "introduction",
        ),
    )
}


@pytest.fixture
def panel():
    from slimgui import imgui

    context, io = imgui.create_context(), imgui.get_io()
    io.display_size, io.ini_filename = (640, 480), None
    io.backend_flags |= imgui.BackendFlags.RENDERER_HAS_TEXTURES
    imgui.new_frame()
    yield viewfinder.Panel()
    imgui.destroy_context(context)


def test_each_public_member_has_an_example_that_runs(names, panel):
    with viewfinder.Pipeline("pose") as pose:
        names |= {"panel": panel, "mask": pose("street.jpg")[0].mask}
    runner, parser = doctest.DocTestRunner(), doctest.DocTestParser()
    members = {name: member for name, member in public_members() if name not in INTERNAL}
    assert [name for name, member in members.items() if ">>>" not in (member.__doc__ or "")] == []
    for name, member in members.items():
        runner.run(parser.get_doctest(member.__doc__, dict(names), name, None, 0))
    assert runner.failures == 0 and runner.tries >= len(members)


BLOCKS = [
    pytest.param(code, id=f"{page.stem}-{number}")
    for page in (ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md")))
    for number, code in enumerate(re.findall(r"(?s)```python\n(.*?)```", page.read_text("utf-8")))
]


@pytest.mark.parametrize("code", BLOCKS)
def test_the_docs_python_runs(names, code):
    if "tensor" in code:
        pytest.skip("needs PyTorch and a GPU")
    exec(code.replace('"demo"', '"street.mp4"'), names)
