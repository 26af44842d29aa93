"""Runs the tests in guest/, where the kernel's vivid driver is a real V4L2 camera."""

import platform
import shutil
import sys

import pytest

from tests.support import qemu


def test_the_camera_tests_pass_in_the_guest(tmp_path):
    if platform.machine() != "x86_64" or not all(map(shutil.which, qemu.PROGRAMS)):
        pytest.skip("needs x86-64, and QEMU and more, which `make test-all` installs")
    options = "--noconftest", "-p", "no:cacheprovider", "-p", "no:hypothesispytest", "--color=no"
    command = sys.executable, "-m", "pytest", "-v", *options, "tests/system/guest/camera.py"
    print(said := qemu.run_as_guest(command, tmp_path))
    assert "exit status 0" in said and "skipped" not in said
