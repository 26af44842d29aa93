"""Running an importer's graph by itself, and a bad file by the command line."""

import resource
import subprocess

import numpy as np
import onnxruntime

from viewfinder.importers import Request
from viewfinder.tasks.convert import convert

from .waiting import VIEWFINDER


def imported(name, path, **request):
    return convert(name, lambda role: path, Request(**request))


def outputs_of(network, pixels):
    """`pixels` are RGB in 0..255 and NCHW, as a stage's warp would find them."""
    image = np.float32(pixels * network.spec.scale + network.spec.shift)
    session = onnxruntime.InferenceSession(network.model.SerializeToString())
    return session.run(None, {"image": image})


def _cap_memory():
    resource.setrlimit(resource.RLIMIT_DATA, (2 << 30, 2 << 30))


def refusal(path):
    """The last line of `viewfinder build`, which must fail in good order under a memory cap."""
    command = *VIEWFINDER, "build", path, "--backend", "onnxruntime"
    done = subprocess.run(command, capture_output=True, text=True, preexec_fn=_cap_memory)
    assert done.returncode == 2 and "Traceback" not in done.stderr
    return done.stderr.splitlines()[-1]


def damaged(content, damage):
    content = bytearray(content)
    for place, byte in damage:
        content[place % len(content)] = byte
    return content
