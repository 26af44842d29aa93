"""HTTP, against servers of our own. tests/system has RTSP."""

import time
from contextlib import closing

import numpy as np
import pytest

from tests.support import markers, media
from tests.support.live import next_where, rgb, watching
from tests.support.mjpeg import MjpegCamera
from tests.support.waiting import until
from viewfinder import ViewfinderError
from viewfinder.capture import live, open_source
from viewfinder.capture.decoding import Decoder


@pytest.fixture
def camera(monkeypatch):
    monkeypatch.setattr(live, "SHORTEST_SILENCE", 1.5)
    monkeypatch.setattr(live, "UNTRIED_SILENCE", 1.5)
    with MjpegCamera() as running:
        yield running


def test_mjpeg_is_timed_by_its_arrival(camera):
    with closing(source := open_source(camera.url)):
        frames = [source.read() for _ in range(12)]
    assert source.live and source.name.endswith("/video?token=***") and "me:***@" in source.name
    np.testing.assert_allclose(rgb(frames[0])[9, 9], [200, 30, 40], atol=4)
    assert frames[-1].time > 0.7  # FFmpeg would stamp them as 25 a second


def test_an_outage_frees_its_decoder_at_once(camera):
    with media.counting_decoders() as decoders:
        with watching(source := open_source(camera.url)) as feed:
            camera.size = None
            until(lambda: source.offline)
            camera.size = 16, 16
            next_where(feed, lambda frame: frame.size == (16, 16))
            assert decoders() == 1
        until(lambda: decoders() == 0)


def test_a_change_of_size_a_hang_up_and_a_freeze(camera, caplog):
    with watching(source := open_source(camera.url)) as feed:
        first, camera.size = feed.next(), (32, 32)
        assert next_where(feed, lambda frame: frame.size == (32, 32)).shot == first.shot
        camera.size = None
        until(lambda: source.offline)
        camera.size = 16, 16
        second = next_where(feed, lambda frame: frame.size == (16, 16))
        camera.flowing.clear()
        assert "does not answer" in until(lambda: source.offline)
        camera.flowing.set()
        assert next_where(feed, lambda frame: frame.shot != second.shot).time > second.time + 1
    assert caplog.text.count("Offline") == 2
    assert "s3cret" not in caplog.text and "t0ken" not in caplog.text


def test_half_a_frame_is_dropped_and_counted(camera):
    camera.cuts_every_other = True
    with closing(source := open_source(camera.url)):
        frames = [source.read() for _ in range(5)]
    assert np.diff([frame.number for frame in frames]).tolist() == [2] * 4
    np.testing.assert_allclose([rgb(f)[-1, -1] for f in frames], [[200, 30, 40]] * 5, atol=4)


@pytest.mark.slow
def test_a_frame_every_seven_seconds_is_no_outage(caplog):
    with MjpegCamera(period=7) as slow:
        slow.size = 640, 480
        with closing(source := open_source(slow.url)):
            first, second = source.read(), source.read()
    assert (second.shot, slow.connections) == (first.shot, 1) and not caplog.messages
    assert second.time - first.time > 5


def test_a_source_that_waits_for_its_model_is_opened_once_and_gives_a_new_frame(camera):
    with closing(source := open_source(camera.url)):
        until(lambda: camera.sent > 10)
        camera.size, sent = (16, 16), camera.sent
        until(lambda: camera.sent > sent + 10)
        assert (source.read().size, camera.connections) == ((16, 16), 1)


class SlowDecoder(Decoder):
    def decode(self, *arguments):
        time.sleep(0.3)
        return super().decode(*arguments)


def test_a_stream_that_decodes_too_slowly_skips_ahead_and_tells_its_delay(camera):
    (source := open_source(camera.url)).decode_with(SlowDecoder())
    with watching(source) as feed:
        frames = [feed.next() for _ in range(10)]
        assert frames[-1].number > 15 and feed.dropped >= frames[-1].number - 9
        assert time.perf_counter() - frames[-1].arrival >= 0.3


@pytest.mark.parametrize("name", ["a.mkv", "a.ts", "a.h264"])
def test_a_file_on_a_server_loses_no_frame_and_ends(server, tmp_path, name):
    server.files[f"/{name}"] = media.write_video(tmp_path / name, markers.clip(20)).read_bytes()
    with closing(source := open_source(f"{server.url}/{name}")):
        assert not source.live
        assert [frame.number for frame in iter(source.read, None)] == list(range(20))


def test_what_is_no_stream_is_explained(server, camera, video):
    server.files["/"] = b"<html>" + b" " * 5000
    server.files["/a.m3u8"] = (
        f"#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\nfile:{video}\n#EXT-X-ENDLIST\n".encode()
    )
    for address, message in (
        (f"{server.url}/", "not of a web page"),
        (f"{server.url}/a.m3u8", "Cannot read"),  # it may not reach a local file
        (f"{server.url}/absent", "404.*Check the path"),
        (camera.url.replace("me:", "you:"), "401.*Check the password"),
    ):
        with pytest.raises(ViewfinderError, match=message):
            open_source(address)
