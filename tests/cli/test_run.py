import json
import os
import shutil
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

from tests.support import markers, media
from tests.support.waiting import VIEWFINDER
from viewfinder.render.style import class_colour

NO_DISPLAY = {"DISPLAY": "", "WAYLAND_DISPLAY": ""}


def test_results_video_and_screenshot(cli, model, video, tmp_path):
    files = "--record", tmp_path / "new/a.mp4", "--screenshot", tmp_path / "a.png"
    status, output, messages = cli(
        "run", video, "-m", model, "--headless", "--results", "-", *files
    )
    lines = [json.loads(line) for line in output.splitlines()]
    assert status == 0 and f"Wrote {tmp_path}/new/a.mp4" in messages
    assert [line["frame"] for line in lines] == list(range(30))
    red = next(found for found in lines[3].pop("objects") if found["label"] == "red")
    head = {"format": 1, "source": str(video), "frame": 3, "time": 0.1, "size": [320, 320]}
    assert lines[3] == head
    assert red.pop("score") > 0.9
    assert red == {"model": "markers", "label": "red", "class": 0, "box": [120, 120, 160, 160]}
    recorded, shot = media.read_video(tmp_path / "new/a.mp4"), Image.open(tmp_path / "a.png")
    assert len(recorded) == 30
    assert np.abs(np.asarray(shot, int) - recorded[-1][1]).mean() < 3
    assert shot.getpixel((240, 260)) == pytest.approx(np.multiply(class_colour(2), 255), abs=1)


def test_a_real_model_from_its_card(cli, tiny, demo, monkeypatch):
    monkeypatch.setenv("VIEWFINDER_MODELS", str(tiny.parent))
    status, output, _ = cli(
        "run", "demo", "-m", "traffic", "--headless", "--frames", 2, "--results", "-"
    )
    labels = [{one["label"] for one in json.loads(line)["objects"]} for line in output.splitlines()]
    assert (status, labels) == (0, [{"person"}] * 2)


def test_the_default_gives_a_box_a_mask_and_keypoints(cli, demo, real_models):
    _, output, _ = cli("run", "demo", "--headless", "--frames", 15, "--results", "-")
    person = json.loads(output.splitlines()[-1])["objects"][0]
    assert (person["model"], person["label"]) == ("pose", "person")
    shapes = [np.shape(person[key]) for key in ("keypoints", "depth", "world")]
    assert shapes == [(33, 3), (33,), (33, 3)] and person["mask"]["size"] == [994, 1768]


def test_a_folder_names_each_picture(cli, model, tmp_path):
    for name in "b.png", "a.png":
        Image.fromarray(markers.picture()).save(tmp_path / name)
    _, output, _ = cli("run", tmp_path, "-m", model, "--headless", "--results", "-")
    sources = [json.loads(line)["source"] for line in output.splitlines()]
    assert sources == [f"{tmp_path}/a.png", f"{tmp_path}/b.png"]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--record old.mp4 --overwrite --labels coco.txt", "has 80 labels"),
        ("--results new.jsonl --set classes=[b]cat\x1b", "no class '[b]cat\\x1b'"),
        ("--set size=100", "multiple of 8"),
        ("--score 25", "from 0 to 1"),
        ("--frames 0", "1 or more"),
    ],
)
def test_bad_input_gets_one_message_and_spoils_nothing(
    cli, video, tmp_path, monkeypatch, flags, message
):
    monkeypatch.chdir(tmp_path)
    markers.write_model(tmp_path)
    shutil.copy(video, "in.mp4")
    shutil.copy(video, "old.mp4")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    status, output, messages = cli(
        "run", "in.mp4", "-m", "markers.cfg", "--headless", *flags.split()
    )
    assert (status, output, messages.count("error:")) == (2, "", 1)
    assert message in messages.splitlines()[-1]
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def run_alone(*command, **environment):
    return subprocess.run(command, env=os.environ | environment, capture_output=True, text=True)


def test_only_auto_falls_back_and_it_says_why(model, video):
    command = *VIEWFINDER, "run", video, "-m", model, "--headless", "--frames", "1"
    done = run_alone(*command, CUDA_VISIBLE_DEVICES="")
    assert done.returncode == 0 and ", because " in done.stderr
    done = run_alone(*command, "--backend", "tensorrt", CUDA_VISIBLE_DEVICES="")
    assert done.returncode == 2 and done.stderr.startswith("error: TensorRT cannot run: ")


@pytest.mark.parametrize("display", ["", ":4093"])
def test_no_display_gets_one_line_with_the_remedy(model, video, display):
    done = run_alone(*VIEWFINDER, "run", video, "-m", model, **NO_DISPLAY | {"DISPLAY": display})
    [line] = done.stderr.splitlines()
    assert done.returncode == 2 and "Pass --headless" in line


def test_with_no_gl_library_only_drawing_fails(model, video, tmp_path):
    (tmp_path / "libGLESv2.so.2").write_text("no library")
    libraries = os.pathsep.join([str(tmp_path), os.environ.get("LD_LIBRARY_PATH", "")])
    command = *VIEWFINDER, "run", video, "-m", model, "--headless", "--results", "-"
    assert run_alone(*command, LD_LIBRARY_PATH=libraries).stdout.count("\n") == 30
    done = run_alone(*command, "--record", tmp_path / "a.mp4", LD_LIBRARY_PATH=libraries)
    [line] = done.stderr.splitlines()
    assert done.returncode == 2 and "apt install libegl1 libgles2" in line


def test_help_loads_nothing_heavy():
    done = run_alone(sys.executable, "-X", "importtime", "-m", "viewfinder", "run", "--help")
    modules = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "--headless" in done.stdout and "viewfinder.cli" in modules
    assert not modules & {"cuda", "tensorrt", "OpenGL", "onnxruntime", "numpy", "av"}


def test_onnx_runtime_keeps_no_telemetry(model, video, tmp_path):
    asked = {"HOME": str(tmp_path), "XDG_CACHE_HOME": str(tmp_path), **NO_DISPLAY}
    inherited = {name: value for name, value in os.environ.items() if "TELEMETRY" not in name}
    command = *VIEWFINDER, "run", video, "-m", model, "--headless", "--backend", "onnxruntime"
    subprocess.run([*command, "--frames", "1"], env=inherited | asked, check=True)
    assert not list(tmp_path.rglob("Microsoft"))
