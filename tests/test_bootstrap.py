"""The set-up's choice of TensorRT, and its installing, with real pip and small stand-in wheels."""

import hashlib
import os
import shutil
import subprocess
import threading
import venv
import zipfile

import pytest
import tomli

from tests.support.data import ROOT
from tests.support.waiting import until
from viewfinder import bootstrap
from viewfinder.bootstrap import GpuSupport, Machine


@pytest.mark.parametrize(
    ("machine", "choice", "requirements"),
    [
        (Machine(12020, 75), "standard", "-e .[cu12]"),
        (Machine(13000, 90), "standard", "-e .[cu13]"),
        (Machine(14010, 120), "standard", "-e .[cu13]"),
        (Machine(13000, 75), "rtx", "-e .[rtx]"),
        (Machine(12060, 87, True), "standard", "-e .[jetson] cuda-bindings==12.*"),
    ],
)
def test_gpu_support_follows_the_driver(machine, choice, requirements):
    support = bootstrap.gpu_support(machine, choice)
    assert support.requirements == requirements.split()
    extras = tomli.loads((ROOT / "pyproject.toml").read_text())["project"]["optional-dependencies"]
    assert support.extra in extras and support.extra in bootstrap.SIZES
    assert bootstrap.gpu_support(machine, "none") is None


@pytest.mark.parametrize(
    ("machine", "choice", "words"),
    [
        (Machine(0, 0), "standard", "driver 535"),
        (Machine(11080, 86), "standard", "driver 535"),
        (Machine(12000, 86), "standard", "driver 535"),  # which driver 525 gives
        (Machine(13000, 0), "standard", "nvidia-smi"),
        (Machine(13000, 61), "standard", "capability 6.1"),
        (Machine(11040, 61), "standard", "capability 6.1"),  # and not a new driver
        (Machine(11040, 87, True), "standard", "install JetPack 6"),
        (Machine(11040, 72, True), "standard", "needs an Orin"),
        (Machine(13000, 90), "rtx", "TENSORRT=standard"),
        (Machine(12080, 89), "rtx", "driver 580"),
        (Machine(12060, 87, True), "rtx", "JetPack"),
    ],
)
def test_what_cannot_work_is_neither_installed_nor_advised(machine, choice, words):
    assert bootstrap.gpu_support(machine, choice) is None
    assert words in bootstrap.obstacle(machine, choice)
    if choice == "standard":
        assert words in bootstrap.advice(machine) and "pip" not in bootstrap.advice(machine)


def test_advice_names_the_extra_or_jetpack():
    assert "pip install '.[cu12]'" in bootstrap.advice(Machine(12080, 89))
    jetson = bootstrap.advice(Machine(12060, 87, True))
    assert "nvidia-jetpack" in jetson and "pip" not in jetson


def test_a_choice_that_cannot_be_met_stops_before_anything_is_installed(
    tmp_path, monkeypatch, capfd
):
    monkeypatch.setattr(bootstrap, "this_machine", lambda: Machine(13000, 90))
    assert bootstrap.main(str(tmp_path / "venv"), "run", "rtx") == 2
    assert bootstrap.main(str(tmp_path / "venv"), "run", "fast") == 2
    messages = capfd.readouterr().err
    assert "capability 9.0" in messages and "standard, rtx, none" in messages
    assert not list(tmp_path.iterdir())


def test_make_passes_the_choice_on():
    command = ["make", "-n", "-C", ROOT, "run", "TENSORRT=rtx"]
    assert " run rtx\n" in subprocess.check_output(command, text=True)


@pytest.fixture(scope="module")
def bare_venv(tmp_path_factory):
    venv.create(folder := tmp_path_factory.mktemp("bare") / "venv", symlinks=True, with_pip=True)
    return folder


@pytest.fixture
def environment(bare_venv, tmp_path, server, monkeypatch):
    """A virtual environment whose pip knows only the loopback server."""
    for name in [name for name in os.environ if name.startswith("PIP_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("PIP_CONFIG_FILE", os.devnull)
    monkeypatch.setenv("PIP_INDEX_URL", f"{server.url}/simple")
    monkeypatch.setattr(bootstrap, "SIZES", dict.fromkeys(bootstrap.SIZES, (4, 0.01)))
    return shutil.copytree(bare_venv, tmp_path / "venv", symlinks=True)


@pytest.fixture
def publish(server, tmp_path):
    def add(extra, megabytes=0):
        """Like NVIDIA's, the wheels of each extra all write the package `tensorrt_libs`."""
        name, wheel = f"tensorrt_{extra}_libs", tmp_path / "published.whl"
        with zipfile.ZipFile(wheel, "w") as archive:
            archive.writestr("tensorrt_libs/__init__.py", f"print({extra!r})")
            archive.writestr("tensorrt_libs/library.so", bytes(megabytes << 20))
            record = f"{name}-11.4.0.dist-info"
            archive.writestr(
                f"{record}/METADATA", f"Metadata-Version: 2.1\nName: {name}\nVersion: 11.4.0\n"
            )
            archive.writestr(f"{record}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
            archive.writestr(f"{record}/RECORD", "".join(f"{n},,\n" for n in archive.namelist()))
        address = f"/{name}-11.4.0-py3-none-any.whl"
        server.files[address] = content = wheel.read_bytes()
        link = f'<a href="{address}#sha256={hashlib.sha256(content).hexdigest()}">wheel</a>'
        server.files[f"/simple/{name.replace('_', '-')}/"] = link.encode()

    return add


def support(extra):
    return GpuSupport(extra, [f"tensorrt-{extra}-libs"])


def imported_by(environment):
    command = [environment / "bin/python", "-c", "import tensorrt_libs"]
    return subprocess.check_output(command, text=True).strip()


@pytest.mark.slow
def test_a_failure_is_tried_again_and_a_success_is_not(environment, publish, server, capfd):
    bootstrap.ensure_gpu_support(environment, support("cu13"))
    assert "The next run tries again" in capfd.readouterr().err
    publish("cu13")
    bootstrap.ensure_gpu_support(environment, support("cu13"))
    assert imported_by(environment) == "cu13" and "about 4 GB" in capfd.readouterr().err
    bootstrap.ensure_gpu_support(environment, support("cu13"))
    assert capfd.readouterr().err == ""


def test_a_change_of_driver_leaves_one_tensorrt(environment, publish):
    for extra in "cu12", "cu13", "cu12":
        publish(extra)
        bootstrap.ensure_gpu_support(environment, support(extra))
        assert bootstrap.tensorrt_packages(environment) == [f"tensorrt_{extra}_libs"]
        assert imported_by(environment) == extra


def test_with_too_little_room_nothing_is_fetched_or_removed(environment, publish, server, capfd):
    publish("cu12")
    bootstrap.ensure_gpu_support(environment, support("cu12"))
    server.requests.clear()
    bootstrap.SIZES["cu13"] = bootstrap.SIZES["cu12"] = 4, 10**9
    assert not bootstrap.install_gpu_support(environment, support("cu13"))
    assert f"on the disk of {environment}, which has" in capfd.readouterr().err
    assert not server.requests and imported_by(environment) == "cu12"
    assert bootstrap.install_gpu_support(environment, support("cu12")), "it needs no more room"


def test_the_download_shows_progress_beside_the_environment(
    environment, publish, server, monkeypatch, tmp_path
):
    publish("cu13", megabytes=8)
    (small := tmp_path / "small").mkdir()
    monkeypatch.setenv("TMPDIR", str(small))
    monkeypatch.setattr(bootstrap, "PROGRESS_SECONDS", 0.05)
    monkeypatch.setattr(bootstrap, "say", (said := []).append)
    server.holds = ".whl"
    server.flowing.clear()
    arguments = environment, support("cu13")
    (installing := threading.Thread(target=bootstrap.ensure_gpu_support, args=arguments)).start()
    try:
        until(lambda: any(line.startswith("4 MB fetched after ") for line in said))
        assert not list(small.iterdir())
    finally:
        server.flowing.set()
        installing.join()
    assert imported_by(environment) == "cu13" and not (environment / ".download").exists()
