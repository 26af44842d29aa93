"""Laptops' cameras and USB's faults, on descriptions of the devices. See tests/support/v4l2.py."""

import errno
import re
import threading
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest

from tests.support import markers, v4l2
from tests.support.data import ROOT
from tests.support.live import next_where, playing, rgb, watching
from tests.support.v4l2 import Device, jpeg, metadata_of
from tests.support.waiting import until
from viewfinder import ViewfinderError
from viewfinder.capture.camera import Camera
from viewfinder.capture.source import ANY_MODE
from viewfinder.pipeline import switcher
from viewfinder.pipeline.sources import default_source

RED = jpeg(markers.picture(red=(0, 0, 320, 320)))
COLOUR = Device(
    "Integrated_Webcam_HD: Integrate",
    {b"MJPG": [(1280, 720), (640, 480)], b"YUYV": [(640, 480)]},
    frames=[RED],
)
INFRARED = replace(COLOUR, formats={b"YUYV": [(340, 340)]}, interface=2, frames=[b"\x80" * 231200])
OTHER_PORT = "usb-0000:00:14.0-8"
IPU6 = Device(
    "ipu6",
    {b"BG10": [(1920, 1080)], b"YUYV": [(1920, 1080)]},
    bus="",
    capabilities=v4l2.IPU6,
    refusal=errno.EPIPE,
)


@pytest.fixture
def machine(tmp_path, monkeypatch):
    return v4l2.Machine(tmp_path, monkeypatch)


def opened(machine, device):
    machine.plug(device)
    return closing(Camera(machine.path(0), ANY_MODE))


@pytest.mark.parametrize(
    "first",
    [
        INFRARED,
        replace(INFRARED, formats={b"YUYV": [(340, 374)]}, bus=OTHER_PORT),
        replace(INFRARED, formats={b"YUYV": [(640, 480)]}),
        replace(INFRARED, formats={b"GREY": [(640, 360)]}, bus=OTHER_PORT),
        replace(COLOUR, name="Integrated IR Camera: Integrate", bus=OTHER_PORT),
        replace(COLOUR, name="Integrated Camera: Integrated I", bus=OTHER_PORT),
        replace(COLOUR, name="HP Wide Vision FHD Camera: HP I", interface=2),
        replace(COLOUR, formats={b"Z16 ": [(1280, 720)]}, bus=OTHER_PORT),
        IPU6,
    ],
)
def test_the_default_is_the_colour_camera(machine, cli, first):
    machine.plug(first, metadata_of(first), COLOUR, metadata_of(COLOUR))
    assert default_source() == str(machine.path(2))
    assert first is IPU6 or f"run takes {machine.path(2)}." in cli("cameras")[1]


@pytest.mark.parametrize("name", ["HP TrueVision FHD RGB-IR", "Iriun Webcam", "AIR 2"])
def test_of_two_colour_cameras_the_default_is_the_first(machine, name):
    machine.plug(Device(name, {b"YUYV": [(640, 480)]}, OTHER_PORT), COLOUR)
    assert default_source() == str(machine.path(0))


def test_an_infrared_camera_alone_is_the_default(machine):
    machine.plug(INFRARED)
    assert default_source() == str(machine.path(0))


def test_ipu6_nodes_are_no_cameras_and_point_to_libcamera(machine, cli, caplog):
    machine.plug(*[IPU6] * 8)
    assert default_source() == "demo" and "gst:libcamerasrc" in caplog.text
    _, listed, said = cli("cameras")
    assert not listed and "gst:libcamerasrc" in said
    with pytest.raises(ViewfinderError, match="gst:libcamerasrc"):
        Camera(machine.path(0), ANY_MODE)


@pytest.mark.parametrize("number", [1, 7])
def test_a_number_that_is_no_camera_is_answered_with_the_cameras(machine, number):
    machine.plug(COLOUR, metadata_of(COLOUR), replace(COLOUR, name="C920", bus=OTHER_PORT))
    with pytest.raises(ViewfinderError, match=r"here are: 0 \(Integrated_.*\), 2 \(C920\)\.$"):
        Camera(machine.path(number), ANY_MODE)


def test_the_readmes_cameras_open_on_a_laptop(machine):
    machine.plug(COLOUR, metadata_of(COLOUR), INFRARED, metadata_of(INFRARED))
    examples = re.findall(r"^viewfinder run ((?:\d+ )+)", (ROOT / "README.md").read_text(), re.M)
    assert examples
    for number in set(" ".join(examples).split()):
        with closing(Camera(machine.path(int(number)), ANY_MODE)) as camera:
            assert np.abs(rgb(camera.read()) - [255, 0, 0]).max() < 5


@pytest.mark.parametrize("counts", [True, False])
def test_half_an_mjpeg_frame_is_dropped_and_counted(machine, counts):
    noise = jpeg(np.random.default_rng(0).integers(0, 256, (320, 320, 3), np.uint8))
    half = noise[: len(noise) // 2]
    frames = [RED, half, RED, half + b"\xff\xd9", half + bytes(len(noise)), RED]
    with opened(machine, replace(COLOUR, frames=frames, counts=counts)) as camera:
        whole = [camera.read() for _ in range(7)]
    # A gap in the numbers is what counts as dropped.
    assert np.diff([frame.number for frame in whole[3:]]).tolist() == [2, 3, 1]
    assert all(np.abs(rgb(frame) - [255, 0, 0]).max() < 5 for frame in whole)


def test_a_camera_of_damaged_frames_alone_says_so(machine, monkeypatch):
    monkeypatch.setattr("viewfinder.capture.live.UNTRIED_SILENCE", 2)
    with pytest.raises(ViewfinderError, match="only damaged frames"):
        opened(machine, replace(COLOUR, frames=[RED[: len(RED) // 2]]))


@pytest.mark.parametrize(
    "failing",
    [
        {v4l2.BRIGHTNESS: errno.EPIPE},
        {v4l2.CONTRAST: errno.EIO, v4l2.GAIN: errno.ETIMEDOUT},
        {v4l2.EXPOSURE_TIME: errno.EPROTO},
        {v4l2.FOCUS: errno.EIO},
    ],
)
def test_a_control_that_fails_hides_no_other(machine, failing):
    ids = v4l2.BRIGHTNESS, v4l2.CONTRAST, v4l2.GAIN, v4l2.EXPOSURE_TIME, v4l2.FOCUS
    device = replace(COLOUR, controls=dict.fromkeys(ids, 9), failing=failing)
    with opened(machine, device) as camera:
        assert [control.id for control in camera.controls()] == [i for i in ids if i not in failing]


def exposed(auto, time, dynamic=None):
    controls = {v4l2.AUTO_EXPOSURE: auto, v4l2.EXPOSURE_TIME: time}
    return controls if dynamic is None else controls | {v4l2.DYNAMIC_FRAME_RATE: dynamic}


@pytest.mark.parametrize(
    ("controls", "cause", "remedy"),
    [
        (exposed(3, 156, 1), "Auto exposure slows it", "-c exposure_dynamic_framerate=0"),
        (exposed(3, 156), "Auto exposure may slow it", "-c auto_exposure=1"),
        (exposed(1, 660, 1), "lasts longer than a frame", "-c exposure_time_absolute=333"),
        (exposed(3, 156, 0), "show no cause", "another USB port"),
    ],
)
@pytest.mark.slow
def test_a_halved_rate_is_told_once_with_its_cause(machine, caplog, controls, cause, remedy):
    with opened(machine, device := replace(COLOUR, controls=controls, rate=15)) as camera:
        until(lambda: camera.read().time > 5 and camera.slowdown)
        assert camera.mode == "1280 x 720, 15 of 30 fps, MJPEG"
        [warning] = caplog.messages
        assert "gives 15 of its 30 fps" in warning and cause in warning and remedy in warning
        device.rate = 30
        until(lambda: camera.read() and not camera.slowdown)
        assert camera.mode == "1280 x 720, 30 fps, MJPEG"


def test_a_stall_is_no_low_rate(machine, caplog):
    with opened(machine, device := replace(COLOUR, counts=False)) as camera:
        for device.rate in [30] * 5 + [0.25] + [30] * 70:
            camera.read()
    assert not caplog.messages


@pytest.mark.parametrize("bus", [COLOUR.bus, OTHER_PORT])
def test_after_a_replug_it_is_the_same_sensor(machine, bus):
    colour = replace(COLOUR, bus=bus, controls={v4l2.GAIN: 0})
    infrared = replace(INFRARED, bus=bus, controls={v4l2.GAIN: 0})
    machine.plug(replace(COLOUR, controls={v4l2.GAIN: 0}), INFRARED)
    with watching(camera := Camera(machine.path(0), ANY_MODE)) as feed:
        camera.set(camera.controls()[0], 50)
        first = feed.next()
        machine.plug(infrared)  # the kernel registers one after the other
        until(lambda: "another camera now" in (camera.offline or ""))
        assert camera.controls() == []
        machine.plug(infrared, colour)
        until(lambda: not camera.offline)
        assert next_where(feed, lambda frame: frame.shot != first.shot).size == first.size
        assert machine.streaming == [colour]
    assert (colour.controls, infrared.controls) == ({v4l2.GAIN: 50}, {v4l2.GAIN: 0})


@pytest.fixture
def sources(machine, monkeypatch):
    """A window's switcher, playing camera 0. Cameras 1 and 2 share its bus, and 2 is broken."""
    machine.plug(COLOUR, INFRARED, replace(COLOUR, interface=4, refusal=errno.EIO))
    monkeypatch.setattr(
        switcher, "open_named", lambda name, _, mode: Camera(machine.path(name), mode)
    )
    with (
        playing(Camera(machine.path(0), ANY_MODE), interactive=True) as run,
        closing(switcher.SourceSwitcher(run.players[0], "0", {}, lambda source: None)) as made,
    ):
        yield made


def shown_after_the_switch(sources):
    until(lambda: sources.last.finished)
    count = sources._player.count
    until(lambda: sources._player.count > count + 2)
    return sources.running, sources._player.latest.size


def test_a_switch_releases_the_old_camera_first(sources):
    sources.switch("1")
    assert shown_after_the_switch(sources) == ("1", (340, 340)) and not sources.last.failure


def test_after_a_failed_switch_the_old_camera_plays_again(sources):
    sources.switch("2")
    assert shown_after_the_switch(sources) == ("0", (320, 320))
    assert "Input/output error" in sources.last.failure


def test_after_a_cancelled_switch_the_old_camera_plays_again(sources, machine):
    cancelled = threading.Event()
    sources._prepare = lambda source: cancelled.wait()
    sources.switch("1")
    until(lambda: machine.streaming == [INFRARED])
    sources.cancel()
    cancelled.set()
    assert shown_after_the_switch(sources) == ("0", (320, 320))


def test_of_many_quick_switches_of_camera_the_last_wins(sources):
    for name in "1021201":
        sources.switch(name)
    assert shown_after_the_switch(sources) == ("1", (340, 340))
