"""A service's events through Mosquitto, and its video through MediaMTX to FFmpeg."""

import json
import os
import shutil
import socket
import subprocess
from contextlib import closing, contextmanager

import numpy as np
import pytest
from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion

from tests.service.test_serve import PICTURE, lines_in
from tests.support import walker
from tests.support.mjpeg import MjpegCamera
from tests.support.service import Served, free_port, write_config
from tests.support.waiting import until
from viewfinder.bootstrap import MEDIAMTX


def program(name):
    folders = os.pathsep.join([os.environ["PATH"], "/usr/sbin", str(MEDIAMTX / "bin")])
    return shutil.which(name, path=folders) or pytest.skip(f"needs {name}: see docs/testing.md")


@contextmanager
def listening(port, *command, **options):
    def answers():
        with closing(socket.socket()) as client:
            return client.connect_ex(("127.0.0.1", port)) == 0

    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command, **quiet, **options) as process:
        try:
            until(answers)
            yield
        finally:
            process.terminate()


def test_mosquitto_gets_every_event_in_order_across_its_restart(walk, tmp_path):
    port, heard = free_port(), []
    settings = f"listener {port} 127.0.0.1", "allow_anonymous true", "persistence true", "user root"
    (tmp_path / "broker.conf").write_text("\n".join(settings) + "\n")

    def broker():
        return listening(port, program("mosquitto"), "-c", "broker.conf", cwd=tmp_path)

    def written():
        return lines_in(tmp_path / "viewfinder-data/events")

    def on(topic):  # a message may come twice, as QoS 1 allows
        return [*dict.fromkeys(text for own, text in heard if own == f"viewfinder/{topic}")]

    # The broker keeps this client's messages while it is away.
    listener = Client(CallbackAPIVersion.VERSION2, "listener", clean_session=False)
    listener.on_message = lambda _, __, one: heard.append((one.topic, one.payload.decode()))
    listener.reconnect_delay_set(1, 1)
    camera = f'source = "{walk[0]}"\nlines.door = {walker.DOOR}\nzones.yard = {walker.YARD}'
    more = f'mqtt.url = "mqtt://127.0.0.1:{port}"\nsettings = {{count = 1, overlap = 0}}'
    config = write_config(tmp_path, walk[1], {"hall": camera}, more)
    with broker():
        listener.connect("127.0.0.1", port)
        listener.subscribe("viewfinder/#", qos=1)
        listener.loop_start()
        service = Served("serve", config)
        until(lambda: len(on("hall/events")) > 3)
    with service:
        before = len(written())
        until(lambda: len(written()) > before + 5)
        with broker():
            until(lambda: len(on("hall/events")) > before + 10)
            assert service.stop() == 0 and "missed" not in service.messages
            until(lambda: len(on("hall/events")) == len(written()))
            assert [*map(json.loads, on("hall/events"))] == written()
            until(lambda: heard[-1] == ("viewfinder/availability", "offline"))
            with Served("serve", config):  # which ends by being killed
                until(lambda: heard[-1][1] != "offline")
            until(lambda: heard[-1] == ("viewfinder/availability", "offline"))
            listener.disconnect()
            listener.loop_stop()
    assert {*on("availability")} == {"online", "offline"}


def test_ffmpeg_plays_the_pushed_stream_also_after_the_server_restarts(model, tmp_path):
    port, others = free_port(), ("rtmp", "hls", "webrtc", "srt", "moq")
    environment = {f"MTX_{name.upper()}": "no" for name in others}
    (tmp_path / "server.yml").write_text(
        f"rtspAddress: 127.0.0.1:{port}\nrtspTransports: [tcp]\npaths:\n  all_others:\n"
    )

    def server():
        command = program("mediamtx"), "server.yml"
        return listening(port, *command, cwd=tmp_path, env=os.environ | environment)

    def played():
        source = "-rtsp_transport", "tcp", "-i", f"rtsp://127.0.0.1:{port}/door"
        command = (
            program("ffmpeg"),
            *source,
            "-frames:v",
            "5",
            "-pix_fmt",
            "rgb24",
            "-f",
            "rawvideo",
        )
        return subprocess.run([*command, "-"], capture_output=True, timeout=60).stdout

    with MjpegCamera(period=0.05) as camera:
        camera.picture = PICTURE
        push = f'push = "rtsp://me:pa55word@127.0.0.1:{port}/door"'
        config = write_config(
            tmp_path, model, {"a": f'source = "{camera.url}"\nredact = "red"\n{push}'}
        )
        with Served("serve", config) as service:
            until(lambda: "Cannot push" in service.messages)
            for _ in range(2):
                with server():
                    picture = np.frombuffer(until(played), np.uint8).reshape(5, 640, 640, 3)[-1]
                np.testing.assert_allclose(picture[440, 440], [0, 0, 255], atol=12)
                assert np.ptp(picture[80:160, 80:160], axis=2).max() < 12
            assert service.stop() == 0 and "pa55word" not in service.messages
