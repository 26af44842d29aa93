import os
import select
import shutil
import subprocess
import time
from contextlib import ExitStack

import numpy as np
import pytest
from PIL import Image, ImageGrab

from tests.support import markers, xdnd
from tests.support.waiting import VIEWFINDER, until


class Desktop:
    """An X server of our own, with Viewfinder's window at its top left."""

    def __init__(self, stack):
        self._stack = stack
        command = ["Xvfb", "-displayfd", "1", "-screen", "0", "1280x720x24", "-nolisten", "tcp"]
        server = self._start([*command, "-noreset"], stderr=subprocess.DEVNULL)
        self._display = f":{server.stdout.readline().strip()}"

    @property
    def _environment(self):
        own = {"DISPLAY": self._display, "WAYLAND_DISPLAY": "", "PYGLFW_LIBRARY_VARIANT": ""}
        return {name: value for name, value in (os.environ | own).items() if own.get(name) != ""}

    def _start(self, command, **options):
        process = subprocess.Popen(command, stdout=subprocess.PIPE, text=True, **options)
        self._stack.enter_context(process)
        self._stack.callback(process.terminate)
        return process

    def open(self, *arguments):
        command = [*VIEWFINDER, "run", *arguments]
        self.process = self._start(command, env=self._environment, stderr=subprocess.PIPE)
        return self.process

    def xdotool(self, *arguments):
        command = ["xdotool", *map(str, arguments)]
        return subprocess.run(command, env=self._environment, capture_output=True, text=True).stdout

    def set_layout(self, layout):
        subprocess.run(["setxkbmap", layout], env=self._environment, check=True)

    def wait_for_title(self, start):
        def has_title():
            assert self.process.poll() is None, self.process.stderr.read()
            return self.xdotool("search", "--name", "Viewfinder", "getwindowname").startswith(start)

        until(has_title)

    def wait_for_message(self, text):
        pipe, said = self.process.stderr.fileno(), bytearray()

        def has_said():
            if select.select([pipe], [], [], 0)[0]:
                said.extend(os.read(pipe, 4096))
            return text.encode() in said

        until(has_said)

    def click(self, x, y):
        self.xdotool("mousemove", x, y)
        time.sleep(0.3)  # ImGui must see the pointer arrive before it sees the click
        self.xdotool("click", 1)

    def drag(self, start, end):
        for command in ("mousemove", *start), ("mousedown", 1), ("mousemove", *end), ("mouseup", 1):
            self.xdotool(*command)
            time.sleep(0.3)

    def press(self, *keys):
        self.xdotool("mousemove", 800, 400, "key", "--delay", 300, *keys)

    def type(self, text):
        time.sleep(0.5)  # for the field to take the focus
        self.xdotool("type", text)
        self.xdotool("key", "Return")

    def drop(self, path):
        xdnd.drop(self._display, int(self.xdotool("search", "--name", "Viewfinder")), path)

    def screen(self):
        return np.asarray(ImageGrab.grab(xdisplay=self._display), int)


@pytest.fixture
def desktop():
    if not all(map(shutil.which, ["Xvfb", "xdotool", "setxkbmap"])):
        pytest.skip("needs Xvfb, xdotool and setxkbmap")
    with ExitStack() as stack:
        yield Desktop(stack)


@pytest.fixture
def picture(tmp_path):
    Image.fromarray(markers.picture(red=(40, 80, 80, 120))).save(tmp_path / "a.png")
    return tmp_path / "a.png"
