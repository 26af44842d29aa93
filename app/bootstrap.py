"""Set up a checkout: system packages, the virtual environment and GPU support.

The Makefile runs this file before anything is installed, so it needs the standard library alone.
"""

from __future__ import annotations

import ctypes
import hashlib
import importlib.util
import os
import re
import shutil
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parent.parent
LOCK = ROOT / "requirements.lock"
MEDIAMTX = ROOT / ".cache" / "mediamtx"  # an RTSP server for the tests, which Debian lacks
JETPACK_MARKER = Path("/etc/nv_tegra_release")

# What `make run TENSORRT=...` takes. The choice is remembered in the virtual environment.
CHOICES = "standard", "rtx", "none"
OLDEST_GPU = 75  # Turing, for today's TensorRT
OLDEST_CUDA = 12020  # that of driver 535, and of JetPack 6.0
RTX_GPUS = 75, 80, 86, 89, 120, 121
# Gigabytes, by extra: the download, and the room for it and its unpacked files together.
SIZES = {"cu12": (4, 12), "cu13": (4, 12), "rtx": (0.2, 1), "jetson": (0.1, 0.5)}
PROGRESS_SECONDS = 10.0

# A library or program that we need, and its package for apt-get, dnf and pacman.
MANAGERS = {
    "apt-get": ["install", "-y", "-qq"],
    "dnf": ["install", "-y", "-q"],
    "pacman": ["-S", "--needed", "--noconfirm"],
}
TO_DRAW = {
    "libEGL.so.1": ("libegl1 libgl1-mesa-dri", "mesa-libEGL mesa-dri-drivers", "libglvnd mesa"),
    "libGLESv2.so.2": ("libgles2", "libglvnd-gles", "libglvnd"),
}
TO_TEST = {
    "Xvfb": ("xvfb", "xorg-x11-server-Xvfb", "xorg-server-xvfb"),
    "xdotool": ("xdotool", "xdotool", "xdotool"),
    "setxkbmap": ("x11-xkb-utils", "setxkbmap", "xorg-setxkbmap"),
    "git": ("git", "git", "git"),
}

# For tests/system, which takes its kernel from apt.
TO_TEST_ALL = (
    *("busybox-static", "cpio", "kmod", "qemu-system-x86", "v4l-utils"),
    *("gstreamer1.0-plugins-good", "gstreamer1.0-plugins-ugly", "gstreamer1.0-tools"),
    *("gir1.2-gst-rtsp-server-1.0", "python3-gi"),
    *("grim", "sway", "wtype"),
    *("chromium", "chromium-driver", "ffmpeg", "iproute2", "mosquitto"),
)


def say(message: str) -> None:
    print(f"setup: {message}", file=sys.stderr, flush=True)


def succeeds(*command: str | Path) -> bool:
    return subprocess.run(command, cwd=ROOT, stdout=sys.stderr).returncode == 0


def is_present(name: str) -> bool:
    if ".so" not in name:
        return shutil.which(name) is not None
    try:
        ctypes.CDLL(name)
    except OSError:
        return False
    return True


def install_system_packages(needs: dict[str, tuple[str, str, str]]) -> None:
    """Install what is missing where that needs no password, else print the command."""
    missing = {name: row for name, row in needs.items() if not is_present(name)}
    if not importlib.util.find_spec("ensurepip"):
        missing["venv"] = (f"python3.{sys.version_info.minor}-venv", "python3-pip", "python-pip")
    if not missing:
        return
    manager = next(filter(shutil.which, MANAGERS), None)
    if manager is None:
        say(f"install these with your package manager: {', '.join(missing)}")
        return
    column = list(MANAGERS).index(manager)
    packages = sorted({package for row in missing.values() for package in row[column].split()})
    install(manager, packages)


def install_for_system_tests() -> None:
    if not shutil.which("apt-get"):
        say("the system tests will skip: they need Debian or Ubuntu")
    elif subprocess.run(["dpkg", "-s", *TO_TEST_ALL], capture_output=True).returncode:
        install("apt-get", ["--no-install-recommends", *TO_TEST_ALL])
    if not (is_present("mediamtx") or MEDIAMTX.exists()) and is_present("micromamba"):
        succeeds("micromamba", "create", "-qy", "-p", MEDIAMTX, "-c", "conda-forge", "mediamtx")


def install(manager: str, packages: list[str]) -> None:
    command = [manager, *MANAGERS[manager], *packages]
    sudo = [] if os.geteuid() == 0 else ["sudo", "-n"]
    if not sudo or (shutil.which("sudo") and succeeds(*sudo, "true")):
        say(f"installing {' '.join(packages)}")
        if manager == "apt-get":
            succeeds(*sudo, "apt-get", "update", "-qq")
        if succeeds(*sudo, "env", "DEBIAN_FRONTEND=noninteractive", *command):
            return
    say(f"system packages are missing. Run: sudo {' '.join(command)}")


class Machine(NamedTuple):
    """What decides which TensorRT can be installed."""

    cuda: int  # the driver's newest, as 12080 for 12.8; 0 with no driver
    capability: int  # the first GPU's, as 75; 0 if none answers
    is_jetson: bool = False


class GpuSupport(NamedTuple):
    """One of the GPU extras, and what pip must install for it."""

    extra: str
    requirements: list[str]


def this_machine() -> Machine:
    version, major, minor = ctypes.c_int(0), ctypes.c_int(0), ctypes.c_int(0)
    if is_present("libcuda.so.1"):
        driver = ctypes.CDLL("libcuda.so.1")
        driver.cuDriverGetVersion(ctypes.byref(version))
        driver.cuInit(0)
        driver.cuDeviceComputeCapability(ctypes.byref(major), ctypes.byref(minor), 0)
    return Machine(version.value, 10 * major.value + minor.value, JETPACK_MARKER.exists())


def obstacle(machine: Machine, choice: str = "standard") -> str:
    """Why the chosen TensorRT cannot work here, as a clause with any remedy. Empty if it can."""
    cuda, capability, is_jetson = machine
    gpu = f"a GPU of compute capability {capability / 10}"
    if 0 < capability < OLDEST_GPU:  # first, since no new driver would help
        needed = "JetPack 6 needs an Orin" if is_jetson else "TensorRT needs a Turing GPU (7.5)"
        return f"{needed} or later, and this is {gpu}"
    if is_jetson and choice == "rtx":
        return "TensorRT-RTX does not run on a Jetson, whose TensorRT comes with JetPack"
    if is_jetson and cuda < OLDEST_CUDA:
        return "install JetPack 6 or later, which brings CUDA 12 and TensorRT"
    if not cuda:
        return "an NVIDIA GPU needs driver 535 or later, and a container needs --gpus all"
    if not capability:
        return "the NVIDIA driver finds no GPU: check nvidia-smi, and restart after an update"
    if choice == "rtx" and capability not in RTX_GPUS:
        return f"TensorRT-RTX does not run on {gpu}: use TENSORRT=standard"
    if choice == "rtx" and cuda < 13000:
        return "TensorRT-RTX needs NVIDIA's driver 580 or later: update it"
    if cuda < OLDEST_CUDA:
        return "TensorRT needs NVIDIA's driver 535 or later: update it"
    return ""


def gpu_support(machine: Machine, choice: str = "standard") -> GpuSupport | None:
    if choice == "none" or obstacle(machine, choice):
        return None
    major = min(machine.cuda // 1000, 13)
    if machine.is_jetson:
        return GpuSupport("jetson", ["-e", ".[jetson]", f"cuda-bindings=={major}.*"])
    extra = "rtx" if choice == "rtx" else f"cu{major}"
    return GpuSupport(extra, ["-e", f".[{extra}]"])


def advice(machine: Machine) -> str:
    """How this machine gets GPU support, or why it cannot, as a clause."""
    if (support := gpu_support(machine)) is None:
        return obstacle(machine)
    if machine.is_jetson:
        return (
            "TensorRT comes with JetPack: run `sudo apt install nvidia-jetpack`, and then "
            "`make run` with JetPack's own Python in a checkout with no .venv"
        )
    return (
        f"run `make run TENSORRT=standard` in the checkout, or `pip install '.[{support.extra}]'` "
        "there for an environment of your own"
    )


def pip_of(venv: Path) -> list[str]:
    return [str(venv / "bin/python"), "-m", "pip", "--disable-pip-version-check", "-q"]


def tensorrt_packages(venv: Path) -> list[str]:
    """The TensorRT packages in the venv, such as tensorrt_cu12_libs. JetPack's lie outside it."""
    records = venv.glob("lib/*/site-packages/tensorrt*.dist-info")
    return sorted(record.name.partition("-")[0] for record in records)


def foreign_packages(venv: Path, extra: str) -> list[str]:
    """The TensorRT packages that do not belong to this extra."""
    own = "tensorrt_rtx_cu13" if extra == "rtx" else f"tensorrt_{extra}"
    return [name for name in tensorrt_packages(venv) if not name.startswith(own)]


def has_pinned_release(venv: Path) -> bool:
    """Whether the libraries of a TensorRT that pyproject.toml pins are installed."""
    pins = re.findall(r'"(tensorrt[\w-]+)==([\d.]+)\*', (ROOT / "pyproject.toml").read_text())
    records = (f"{name.replace('-', '_')}_libs-{release}*.dist-info" for name, release in pins)
    return any(any(venv.glob(f"lib/*/site-packages/{record}")) for record in records)


def install_gpu_support(venv: Path, support: GpuSupport) -> bool:
    """Install a GPU extra in place of any other TensorRT, and return whether that succeeded."""
    download, needed = SIZES[support.extra]
    # pip works in the temporary folder, which is often a small one in memory.
    scratch = venv / ".download"
    shutil.rmtree(scratch, ignore_errors=True)  # what a run that was killed has left
    is_foreign = bool(foreign_packages(venv, support.extra))
    is_there = has_pinned_release(venv) and not is_foreign  # so there is little to fetch
    if not is_there and (free := shutil.disk_usage(venv).free / 1e9) < needed:
        say(f"GPU support needs {needed} GB on the disk of {venv}, which has {free:.1f} GB free")
        return False
    # All go, because the packages for CUDA 12 and 13 write the same files.
    if is_foreign and not succeeds(*pip_of(venv), "uninstall", "-y", *tensorrt_packages(venv)):
        return False
    size = "" if is_there else f", a download of about {download} GB"
    say(f"installing GPU support ({support.extra}){size}")
    scratch.mkdir()
    try:
        # pip's cache would keep a second copy, on a disk whose room has not been checked.
        command = [*pip_of(venv), "install", "--no-cache-dir", *support.requirements]
        return run_with_progress(command, scratch)
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def run_with_progress(command: list[str], scratch: Path) -> bool:
    """Run pip with a scratch folder, and report that folder's growth as progress.

    pip cannot show the progress itself: NVIDIA's package on the index is a stub, whose build step
    fetches the real one in silence.
    """
    environment, started = os.environ | {"TMPDIR": str(scratch)}, time.monotonic()
    with subprocess.Popen(command, cwd=ROOT, stdout=sys.stderr, env=environment) as process:
        while True:
            with suppress(subprocess.TimeoutExpired):
                return process.wait(PROGRESS_SECONDS) == 0
            minutes, seconds = divmod(int(time.monotonic() - started), 60)
            say(f"{bytes_in(scratch) / 1e6:,.0f} MB fetched after {minutes}:{seconds:02}")


def bytes_in(folder: Path) -> int:
    total = 0
    for parent, _, names in os.walk(folder):
        for name in names:
            with suppress(OSError):  # pip is at work in there
                total += Path(parent, name).stat().st_size
    return total


def stamp_of(*inputs: object) -> str:
    """A digest of all that an installation depends on."""
    files = (ROOT / "pyproject.toml").read_text(), LOCK.read_text()
    return hashlib.sha256(repr((files, str(ROOT), inputs)).encode()).hexdigest()


def read_note(path: Path) -> str:
    return path.read_text() if path.exists() else ""


def install_viewfinder(venv: Path, purpose: str, machine: Machine, has_gpu: bool) -> bool:
    # With no GPU, the tests build engines with TensorRT-RTX, unless another TensorRT is there.
    needs_rtx = not (has_gpu or foreign_packages(venv, "rtx"))
    extras = {
        "run": "[serve]",
        "lint": "[dev]",
        "test": "[dev,no-gpu-checks]" if needs_rtx else "[dev]",
    }
    stamp, wanted = venv / f".ready-to-{purpose}", stamp_of(extras[purpose])
    if read_note(stamp) == wanted:
        return True
    # JetPack's TensorRT lives in the system's site-packages, which a plain venv hides.
    share = ["--system-site-packages"] if machine.is_jetson else []
    if not (venv / "bin/pip").exists() and not succeeds(sys.executable, "-m", "venv", *share, venv):
        say(f"could not create {venv}; mend the error above and run make again")
        return False
    say(f"installing Viewfinder into {venv}")
    if not succeeds(*pip_of(venv), "install", "-c", LOCK, "-e", f".{extras[purpose]}"):
        say("pip failed; mend the error above and run make again")
        return False
    stamp.write_text(wanted)
    return True


def ensure_gpu_support(venv: Path, support: GpuSupport) -> None:
    """Install GPU support unless it is up to date. After a failure, the next run tries again."""
    stamp = venv / ".ready-for-gpu"
    if read_note(stamp) == stamp_of(support, tensorrt_packages(venv)):
        return
    stamp.unlink(missing_ok=True)
    if install_gpu_support(venv, support):
        stamp.write_text(stamp_of(support, tensorrt_packages(venv)))
    else:
        say("GPU support did not install, so models may run on the CPU. The next run tries again")
        say("to stop that, pass TENSORRT=none; for a GeForce card, TENSORRT=rtx is far smaller")


def main(folder: str, purpose: str, asked: str = "") -> int:
    if sys.version_info < (3, 10):  # noqa: UP036
        say("Python 3.10 or later is needed. Name one, as in: make run PYTHON=python3.12")
        return 2
    if purpose == "test-all":  # which follows "test"
        install_for_system_tests()
        return 0
    if asked and asked not in CHOICES:
        say(f"TENSORRT is {asked!r}. Use one of {', '.join(CHOICES)}")
        return 2
    venv, machine = ROOT / folder, this_machine()
    if asked == "rtx" and obstacle(machine, asked):
        say(obstacle(machine, asked))
        return 2
    choice = asked or read_note(venv / ".tensorrt") or "standard"
    support = gpu_support(machine, choice)

    install_system_packages(TO_DRAW | TO_TEST if purpose == "test" else TO_DRAW)
    if not install_viewfinder(venv, purpose, machine, has_gpu=support is not None):
        return 2
    if asked:
        (venv / ".tensorrt").write_text(asked)
    if purpose == "lint" or choice == "none":
        return 0
    if support:
        ensure_gpu_support(venv, support)
    elif machine.cuda or machine.is_jetson:
        say(f"GPU support is not being installed: {obstacle(machine, choice)}")
    return 0


if __name__ == "__main__":
    try:
        sys.exit(main(*sys.argv[1:]))
    except KeyboardInterrupt:
        sys.exit(130)
