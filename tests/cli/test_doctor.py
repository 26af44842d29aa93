import getpass
import os
import re
import subprocess

import numpy as np

from tests.support.waiting import VIEWFINDER
from viewfinder.cli.doctor_report import anonymous


def doctor(**changes):
    environment = os.environ | changes
    done = subprocess.run([*VIEWFINDER, "doctor"], env=environment, capture_output=True, text=True)
    assert "Traceback" not in done.stderr
    rows = {line[6:17].strip(): (line[:6].strip(), line[17:]) for line in done.stdout.splitlines()}
    assert len(rows) == 11 and done.returncode == any(
        verdict == "FAIL" for verdict, _ in rows.values()
    )
    return rows


def test_it_draws_a_triangle_and_writes_to_the_cache():
    rows = doctor()
    assert rows["EGL, GLES"][0] == rows["Cache"][0] == rows["CPU"][0] == "ok"
    assert rows["EGL, GLES"][1].endswith("drew a triangle")


def test_each_fault_has_its_remedy():
    broken = {"__EGL_VENDOR_LIBRARY_FILENAMES": "none", "VIEWFINDER_CACHE": "/dev/null/cache"}
    rows = doctor(PATH="", DISPLAY="", WAYLAND_DISPLAY="", CUDA_VISIBLE_DEVICES="", **broken)
    remedies = {
        "EGL, GLES": ("FAIL", "apt install libegl1"),
        "Cache": ("FAIL", "Set VIEWFINDER_CACHE"),
        "GStreamer": ("lacks", "apt install gstreamer1.0-tools"),
        "Window": ("lacks", "--headless"),
        "Engine": ("FAIL", "rows above"),
        "Driver": ("FAIL", "driver"),
    }
    for name, (verdict, remedy) in remedies.items():
        assert rows[name][0] == verdict and remedy in rows[name][1]


def test_a_library_that_aborts_is_a_finding(tmp_path):
    (tmp_path / "onnxruntime.py").write_text("import os; os.abort()")
    rows = doctor(PYTHONPATH=f"{tmp_path}:{os.environ.get('PYTHONPATH', '')}")
    assert rows["CPU"][0] == "lacks" and "crashed on a small network (Aborted" in rows["CPU"][1]
    assert rows["Cache"][0] == "ok"


def test_the_report_has_versions_and_nothing_private(tmp_path):
    home, user = tmp_path / "ada-lovelace", getpass.getuser()
    private = {
        "HOME": str(home),
        "VIEWFINDER_CACHE": str(home / user / "cache"),
        "PIP_INDEX_URL": "https://ada:hunter2@index.example/simple",
        "DISPLAY": "",
        "WAYLAND_DISPLAY": "",
    }
    command, environment = [*VIEWFINDER, "doctor", "--report"], os.environ | private
    text = subprocess.run(command, env=environment, capture_output=True, text=True).stdout
    assert text.startswith("```text\n") and text.endswith("\n```\n")
    assert f"numpy {np.__version__}" in text and "Cache      ~/USER/cache" in text
    assert not re.search(f"lovelace|hunter2|/{user}/", text)


def test_a_remote_display_and_a_password_stay_out_of_the_report(monkeypatch):
    monkeypatch.setenv("DISPLAY", "desk.example:10.0")
    assert anonymous("One opens on desk.example:10.0") == "One opens on HOST:10.0"
    assert "hunter2" not in anonymous("It could not open rtsp://ada:hunter2@camera.example/1")


def test_a_working_gpu_passes(gpu):
    rows = doctor()
    print(*(f"{verdict} {name}: {text}" for name, (verdict, text) in rows.items()), sep="\n")
    assert [rows[name][0] for name in ("Driver", "TensorRT", "NVRTC", "Engine")] == ["ok"] * 4
    assert gpu.target.device in rows["Driver"][1]
    assert "ran a small network in FP16; against the CPU, maps " in rows["Engine"][1]
