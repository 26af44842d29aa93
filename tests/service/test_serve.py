"""A running service, from outside."""

import io
import json
import os
import socket

import av
import numpy as np
import pytest
import websocket

from tests.support import markers
from tests.support.hook import Hook
from tests.support.mjpeg import MjpegCamera
from tests.support.service import Served, write_config
from tests.support.waiting import until
from viewfinder.sinks.broadcast import Viewer
from viewfinder.sinks.live_video import Chunk

ALL = "zones.all = [0, 0, 1, 0, 1, 1, 0, 1]"
TOKEN = "0123456789abcdef"
PICTURE = markers.picture((640, 640), red=(80, 80, 160, 160), blue=(400, 400, 480, 480))


@pytest.fixture
def camera():
    with MjpegCamera(period=0.05) as running:
        running.picture = PICTURE
        yield running


def lines_in(folder):
    texts = [path.read_text() for path in sorted(folder.glob("*.jsonl"))]
    return [
        json.loads(line) for text in texts for line in text.splitlines(True) if line[-1] == "\n"
    ]


def pictures_from(stream, count=3):
    """Those that follow the next header, decoded."""
    header = next(message for message in iter(stream.recv, "") if message[4:8] == b"ftyp")
    with av.open(io.BytesIO(header + b"".join(stream.recv() for _ in range(count)))) as container:
        return [frame.to_ndarray(format="rgb24").astype(int) for frame in container.decode(video=0)]


@pytest.mark.slow
def test_a_camera_that_is_down_is_offline_and_its_secrets_stay_unseen(camera, model, tmp_path):
    camera.size = None
    source = camera.url.replace("s3cret", "${PASSWORD}").replace("/video", "/${KEY}")
    cameras = {"door": f'source = "{source}"\n{ALL}'}
    with Hook() as hook:
        config = write_config(tmp_path, model, cameras, f'webhook.url = "{hook.url}"')
        with Served("serve", config, PASSWORD="s3cret", KEY="opensesame") as service:
            until(lambda: service.states() == ["offline"])
            assert service.ask("/healthz")[:2] == (200, "ok\n")
            camera.size = 1, 1
            until(lambda: service.metric("viewfinder_occupancy", camera="door", name="all") == 2)
            assert service.metric("viewfinder_camera_up") == 1
            assert service.metric("viewfinder_latency_seconds_count") > 0
            shown = service.ask("/status")[1] + service.ask("/metrics")[1]
            assert "Another run is writing" in refused("serve", config, PASSWORD="a", KEY="b")
            assert service.stop() == 0
            shown += service.messages
    data = tmp_path / "viewfinder-data"
    events = lines_in(data / "events")
    assert [(e["event"], e.get("reason")) for e in events] == [
        *[("entered", None)] * 2,
        *[("left", "end")] * 2,
    ]
    assert hook.taken == events and {line["source"] for line in lines_in(data / "results")} == {
        "door"
    }
    assert next(data.glob("counts/*.csv")).read_text("utf-8-sig").startswith("format,source,")
    shown += "".join(path.read_text() for path in data.rglob("*.*"))
    assert "door is offline" in shown
    assert not any(secret in shown for secret in ("s3cret", "t0ken", "opensesame"))


def refused(*arguments, **environment):
    with pytest.raises(AssertionError) as raised:
        Served(*arguments, **environment)
    return str(raised.value)


@pytest.mark.slow
def test_after_a_kill_lines_are_whole_and_no_id_means_two_objects(model, video, tmp_path):
    cameras = {"a": f'source = "{video}"\n{ALL}', "b": f'source = "{video}"\nsettings.track = true'}
    config, results = write_config(tmp_path, model, cameras), tmp_path / "viewfinder-data/results"
    runs = []
    for _ in range(2):
        with Served("serve", config):
            until(lambda: len(lines_in(results)) > sum(map(len, runs)) + 80)
        runs.append(lines_in(results)[sum(map(len, runs)) :])
    ids = [
        {one.get("track") for line in run if line["source"] == name for one in line["objects"]}
        for run in runs
        for name in "ab"
    ]
    ids = [own - {None} for own in ids]
    assert all(ids) and len(set().union(*ids)) == sum(map(len, ids))
    for name in "ab":  # the file has started over, as a camera never does
        times = [line["time"] for line in runs[0] if line["source"] == name]
        assert times == sorted(set(times)) and times[-1] > 1
    assert {event.get("reason") for event in lines_in(results.with_name("events"))} == {None, "cut"}


def test_an_offline_cameras_last_counts_are_written_without_it(camera, model, tmp_path):
    cameras = {"door": f'source = "{camera.url}"\n{ALL}'}
    with Served("serve", write_config(tmp_path, model, cameras, "output.interval = 1")) as service:

        def last_rows():
            files = tmp_path.glob("viewfinder-data/counts/*.csv")
            return [row for file in files for row in file.read_text().splitlines()][-2:]

        until(lambda: service.metric("viewfinder_occupancy") == 2)
        camera.size = None
        until(lambda: [row.split(",")[-3:-1] for row in last_rows()] == [["1", "0"]] * 2)


def test_video_is_encoded_while_watched_at_the_size_shown_and_redacted(camera, model, tmp_path):
    cameras = {"door": f'source = "{camera.url}"\nredact = "red"'}
    with Served("serve", write_config(tmp_path, model, cameras)) as service:

        def threads():
            return len(os.listdir(f"/proc/{service.process.pid}/task"))  # noqa: PTH208

        until(lambda: service.states() == ["online"])
        idle = threads()
        with service.video(width=300) as small:
            picture = pictures_from(small)[-1]
            assert picture.shape == (320, 320, 3) and threads() > idle
            assert np.ptp(picture[40:80, 40:80], axis=2).max() < 12
            np.testing.assert_allclose(picture[220, 220], [0, 0, 255], atol=12)
            with service.video(width=4000) as large:
                sizes = {pictures_from(stream, 1)[0].shape for stream in (small, large)}
                assert (640, 640, 3) in sizes and service.metric("viewfinder_viewers") == 2
        until(lambda: service.metric("viewfinder_viewers") == 0 and threads() <= idle)


def test_a_viewer_that_falls_behind_skips_to_a_key_frame():
    viewer = Viewer(640, lambda: None)
    for number in range(1, 70):
        viewer.offer(Chunk(b"", b"", b"", number, number % 30 == 5, (2, 2)))
    assert [chunk.time for chunk in iter(viewer.take, None)] == [65, 66, 67, 68, 69]


def test_another_sites_page_cannot_watch(camera, model):
    with Served("run", camera.url, "-m", model, "--headless", "--web", "0") as service:
        own = f"localhost:{service.port}"
        status, _, headers = service.ask("/", Host=own, Origin=f"http://{own}")
        assert status == 200 and "frame-ancestors 'none'" in headers["Content-Security-Policy"]
        for path in "/", "/status", "/metrics", "/video/0":
            assert service.ask(path, Host=f"evil.example:{service.port}")[0] == 403
            assert service.ask(path, Host="127.0.0.1.evil.example")[0] == 403
            for origin in "http://evil.example", "null", "http://127.0.0.1:1":
                assert service.ask(path, Origin=origin)[0] == 403
        with pytest.raises(websocket.WebSocketBadStatusException, match="403"):
            service.video(origin="http://evil.example")
        assert service.ask("/status", "POST")[0] == 405 and service.ask("/video/1")[0] == 404
        with service.video() as stream:
            assert pictures_from(stream)
        assert "s3cret" not in service.ask("/status")[1] + service.ask("/metrics")[1]


def test_a_token_guards_the_page_the_video_and_the_metrics(camera, model):
    command = "run", camera.url, "-m", model, "--headless", "--web"
    assert "VIEWFINDER_TOKEN is needed" in refused(*command, "0.0.0.0:0")
    with Served(*command, "0", VIEWFINDER_TOKEN=TOKEN) as service:
        for path in "/", "/status", "/metrics", "/video/0", "/view.js", f"/?token={TOKEN}x":
            assert service.ask(path)[0] == service.ask(path, Authorization="Bearer no")[0] == 401
        assert service.ask("/metrics", Authorization=f"Bearer {TOKEN}")[0] == 200
        assert service.ask("/healthz")[0] in (200, 503)
        form = {"Content_Type": "application/x-www-form-urlencoded"}
        assert service.ask("/login", "POST", "token=%C3%A9", **form)[0] == 401
        for status, _, headers in (
            service.ask(f"/?token={TOKEN}"),
            service.ask("/login", "POST", f"token={TOKEN}", **form),
        ):
            cookie = headers["Set-Cookie"]
            assert status == 303 and "HttpOnly" in cookie and TOKEN not in cookie
        with service.video(cookie=cookie.partition(";")[0]) as stream:
            assert pictures_from(stream)
        assert service.ask("/", Host="evil.example", Cookie=cookie)[0] == 403
        assert TOKEN not in service.messages


def test_a_port_that_is_taken(cli, model, video):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        flags = "-m", model, "--headless", "--web", taken.getsockname()[1]
        status, _, messages = cli("run", video, *flags)
    assert status == 2 and "Address already in use. Choose another" in messages


STUCK = """
import pathlib, time
import viewfinder.web.monitor

viewfinder.web.monitor.STALL_SECONDS = 2

def register(app):
    def take(result):
        while pathlib.Path(__file__).with_name("stuck").exists():
            time.sleep(0.05)
    app.add_sink(take)
"""


def test_health_fails_while_the_pipeline_is_stalled(camera, model, tmp_path):
    (tmp_path / "stuck.py").write_text(STUCK)
    config = write_config(tmp_path, model, {"door": f'source = "{camera.url}"'})
    with Served("serve", config, "--plugin", tmp_path / "stuck.py") as service:
        until(lambda: service.states() == ["online"])
        (tmp_path / "stuck").touch()
        until(lambda: service.ask("/healthz")[:2] == (503, "stalled\n"))
        (tmp_path / "stuck").unlink()
        until(lambda: service.ask("/healthz")[0] == 200)
        assert service.metric("viewfinder_frames_total") > 0
