"""The distribution's own kernel under QEMU, for its vivid camera. It sees our files, read-only."""

import os
import re
import shlex
import shutil
import subprocess
import tempfile
from pathlib import Path

from .data import KEPT, ROOT

PROGRAMS = "qemu-system-x86_64", "busybox", "cpio", "apt-get", "v4l2-ctl", "gst-launch-1.0", "kmod"
_PATH = f"{os.environ['PATH']}:/usr/sbin:/sbin"
_DEFAULT_KERNELS = "linux-image-generic", "linux-image-amd64"  # Ubuntu's and Debian's
_KERNEL_PART = re.compile(
    r"(?m)^linux-(?:image|modules|binary)(?:-extra)?-\d\S*-(?:amd64|generic)$"
)
_TO_MOUNT = "virtio_pci", "9pnet_virtio", "9p"
_INIT = """#!/busybox sh
/busybox mkdir /host
for module in /*.ko; do /busybox insmod $module; done
/busybox mount -t 9p -o trans=virtio,version=9p2000.L,ro,cache=loose,msize=512000 host /host
/busybox mount -t proc proc /host/proc
/busybox mount -t sysfs sysfs /host/sys
/busybox mount -t devtmpfs dev /host/dev
/busybox mount -t tmpfs run /host/run
export PATH={path} HOME=/run TMPDIR=/run MODULES={modules} PYTHONDONTWRITEBYTECODE=1
/busybox chroot /host /bin/sh -c {command}
echo "exit status $?"
/busybox poweroff -f
"""


def _output(*command, **options):
    options = {"check": True, "text": True, "env": os.environ | {"PATH": _PATH}, **options}
    return subprocess.run(command, stdout=subprocess.PIPE, **options).stdout


def _kernel():
    """Unpacked once, and never installed."""
    if not (kept := KEPT / "kernel").exists():
        KEPT.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=KEPT) as folder:
            needs = _output("apt-cache", "depends", "--recurse", "-i", *_DEFAULT_KERNELS)
            packages = {p for p in _KERNEL_PART.findall(needs) if not re.search("cloud|rt-", p)}
            _output("apt-get", "download", "-qq", *packages, cwd=folder)
            for package in Path(folder).glob("*.deb"):
                _output("dpkg-deb", "-x", package, Path(folder) / "root")
            (Path(folder) / "root").rename(kept)
    image = max(kept.glob("boot/vmlinuz-*"))
    version = image.name.removeprefix("vmlinuz-")
    modules = next(kept.glob(f"**/lib/modules/{version}")).parents[2]
    if not (modules / f"lib/modules/{version}/modules.dep").exists():
        _output("depmod", "-b", modules, version)
    return image, version, modules


def run_as_guest(command, folder):
    """What it printed, and then its exit status, which QEMU's own does not tell."""
    image, version, modules = _kernel()
    wanted = "-d", modules, "-S", version, "--show-depends", "-a", *_TO_MOUNT
    needed = dict.fromkeys(re.findall(r"insmod (\S+)", _output("modprobe", *wanted)))
    (root := folder / "initramfs").mkdir()
    for number, module in enumerate(needed):
        shutil.copy(module, root / f"{number:02}.ko")
    shutil.copy(shutil.which("busybox"), root)
    line = shlex.quote(f"cd {shlex.quote(str(ROOT))} && {shlex.join(map(str, command))}")
    places = {"path": shlex.quote(_PATH), "modules": shlex.quote(str(modules))}
    (root / "init").write_text(_INIT.format(command=line, **places))
    (root / "init").chmod(0o755)
    names = "\n".join(path.name for path in root.iterdir())
    _output("cpio", "--quiet", "-o", "-H", "newc", "-O", folder / "initrd", input=names, cwd=root)
    return _output(
        *("qemu-system-x86_64", "-accel", "tcg", "-cpu", "max", "-m", "1500", "-smp", "2"),
        *("-nic", "none", "-nographic", "-no-reboot", "-append", "console=ttyS0 quiet panic=-1"),
        *("-kernel", image, "-initrd", folder / "initrd"),
        *("-virtfs", "local,path=/,mount_tag=host,security_model=none,readonly=on,multidevs=remap"),
        stdin=subprocess.DEVNULL,
        errors="replace",
        timeout=1800,
    )
