import os
import subprocess

from tests.support.waiting import VIEWFINDER


def doctor(**changes):
    environment = os.environ | changes
    done = subprocess.run([*VIEWFINDER, "doctor"], env=environment, capture_output=True, text=True)
    assert "Traceback" not in done.stderr
    rows = {line[6:17].strip(): (line[:6].strip(), line[17:]) for line in done.stdout.splitlines()}
    assert len(rows) == 8 and done.returncode == any(
        verdict == "FAIL" for verdict, _ in rows.values()
    )
    return rows


def test_it_draws_a_triangle_and_writes_to_the_cache():
    rows = doctor()
    assert rows["EGL, GLES"][0] == rows["Cache"][0] == "ok"
    assert rows["EGL, GLES"][1].endswith("drew a triangle")


def test_each_fault_has_its_remedy():
    broken = {"__EGL_VENDOR_LIBRARY_FILENAMES": "none", "VIEWFINDER_CACHE": "/dev/null/cache"}
    rows = doctor(PATH="", DISPLAY="", WAYLAND_DISPLAY="", CUDA_VISIBLE_DEVICES="", **broken)
    remedies = {
        "EGL, GLES": ("FAIL", "apt install libegl1"),
        "Cache": ("FAIL", "Set VIEWFINDER_CACHE"),
        "GStreamer": ("lacks", "apt install gstreamer1.0-tools"),
        "Window": ("lacks", "--headless"),
        "Driver": ("FAIL", "driver"),
    }
    for name, (verdict, remedy) in remedies.items():
        assert rows[name][0] == verdict and remedy in rows[name][1]


def test_a_working_gpu_passes(gpu):
    rows = doctor()
    assert [rows[name][0] for name in ("Driver", "TensorRT", "NVRTC")] == ["ok"] * 3
    assert gpu.target.device in rows["Driver"][1]
