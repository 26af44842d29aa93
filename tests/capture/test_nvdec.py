"""H.264 is exact, so frames that the GPU decodes must be the CPU's to the bit."""

import json
import threading
from contextlib import closing
from itertools import islice
from weakref import WeakSet

import numpy as np
import pytest
from av.codec.hwaccel import HWAccel

from tests.support import hdr, markers, media
from viewfinder import Result, ViewfinderError
from viewfinder.capture import nvdec, open_source
from viewfinder.capture.codec_pool import CodecPool
from viewfinder.capture.decoding import OFFLINE
from viewfinder.capture.nvdec import choose_decoder
from viewfinder.catalog.resolve import Choice
from viewfinder.pipeline.model_group import ModelGroup
from viewfinder.render.canvas import Canvas
from viewfinder.render.interop import _tell_of_copies


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    path = tmp_path_factory.mktemp("clip") / "a.mp4"
    options = {"b_frames": True, "matrix": "bt709", "full_range": True}
    return media.tag_rotation(media.write_video(path, markers.clip(160), **options), 90, True)


def frames_of(name, gpu, wanted):
    with closing(open_source(str(name))) as source:
        choose_decoder(source, gpu.gpu, wanted)
        return list(iter(source.read, None))


def picture(frame):
    """All its samples of Y, then of U, then of V."""
    frame = frame.on_host()
    return np.concatenate([frame.texels(c)[..., c.offset].ravel() for c in frame.channels])


def test_pixels_colours_rotation_and_times_are_the_cpus(gpu, clip, demo):
    for path in clip, demo:
        ours, theirs = (frames_of(path, gpu, wanted) for wanted in ("nvdec", "cpu"))
        assert all(frame.resident and not frame.planes for frame in ours)
        facts = [
            [(f.number, f.time, f.size, f.colour, f.rotation, f.flipped) for f in r]
            for r in (ours, theirs)
        ]
        assert facts[0] == facts[1]
        for one, other in zip(ours[::23], theirs[::23], strict=True):
            np.testing.assert_array_equal(picture(one), picture(other))


def test_a_decoder_is_handed_on_only_to_a_file_of_its_kind(gpu, clip, tmp_path):
    options, pool = {"b_frames": True, "matrix": "bt709", "full_range": True}, CodecPool()
    alike, upright = (
        media.write_video(tmp_path / name, markers.clip(40)[::-1], **options)
        for name in ("alike.mp4", "upright.mp4")
    )
    files = (clip, 9), (media.tag_rotation(alike, 90, True), 99), (upright, 99), (clip, 999)
    for path, limit in files:
        with closing(open_source(str(path))) as source:
            choose_decoder(source, gpu.gpu, "nvdec", pool=pool)
            ours = list(islice(iter(source.read, None), limit))
        for one, other in zip(ours, frames_of(path, gpu, "cpu")[:limit], strict=True):
            assert one.resident and (one.time, one.rotation) == (other.time, other.rotation)
            np.testing.assert_array_equal(picture(one), picture(other))
    assert len(pool._idle) == 2


@pytest.mark.parametrize(("is_alone", "offline"), [(True, True), (True, False), (False, True)])
def test_only_a_lone_offline_file_beside_a_gpu_gets_more_threads(backend, clip, is_alone, offline):
    with closing(open_source(str(clip))) as source:
        choose_decoder(source, backend.gpu, "cpu", is_alone, offline)
        has_more = source._stream.codec_context.thread_count == OFFLINE.threads
        assert has_more == bool(backend.gpu and is_alone and offline)
        assert source.read().number == 0


def test_frames_that_are_kept_beyond_the_gpus_share_go_to_the_host(gpu, clip, monkeypatch):
    monkeypatch.setattr(gpu, "_borrowed", WeakSet())
    monkeypatch.setattr(gpu, "_most_borrowed_bytes", 10 * 320 * 480)
    ours, theirs = (frames_of(clip, gpu, wanted) for wanted in ("nvdec", "cpu"))
    assert 0 < sum(bool(frame.resident) for frame in ours) <= 10
    np.testing.assert_array_equal(picture(ours[-1]), picture(theirs[-1]))


def test_results_are_the_same_with_either_and_the_choice_is_told(gpu, cli, model, clip):
    flags = "-m", model, "--headless", "--results", "-", "--decoder"
    runs = {name: cli("run", clip, *flags, name) for name in ("cpu", "nvdec", "auto")}
    assert runs["cpu"][1] == runs["nvdec"][1] == runs["auto"][1]
    assert [len(json.loads(line)["objects"]) for line in runs["cpu"][1].splitlines()] == [2] * 160
    assert "on NVDEC" in runs["nvdec"][2] and "NVDEC" not in runs["cpu"][2]


def test_a_seek_lands_on_the_same_frame(gpu, clip):
    with closing(open_source(str(clip))) as source:
        choose_decoder(source, gpu.gpu, "nvdec")
        source.read()
        source.seek(2.1)
        np.testing.assert_array_equal(
            picture(source.read()), picture(frames_of(clip, gpu, "cpu")[63])
        )


def test_a_live_stream(gpu, server, tmp_path):
    path = media.write_video(tmp_path / "a.h264", markers.clip(60), b_frames=True)
    server.files["/a"], server.tells_length = path.read_bytes(), False
    with closing(open_source(f"{server.url}/a")) as source:
        choose_decoder(source, gpu.gpu, "auto")
        frame = source.read()
        assert source.live and frame.resident
    # On a busy machine the stream has skipped ahead.
    assert any(np.array_equal(picture(frame), picture(one)) for one in frames_of(path, gpu, "cpu"))


def test_what_nvdec_cannot_do_stays_on_the_cpu(gpu, video, tmp_path, caplog):
    deep = media.write_video(tmp_path / "a.mp4", markers.clip(3), layout="yuv420p10le")
    assert not any(frame.resident for frame in frames_of(deep, gpu, "auto"))
    with pytest.raises(ViewfinderError, match="8-bit 4:2:0"):
        frames_of(deep, gpu, "nvdec")
    small = media.write_video(tmp_path / "b.mp4", [markers.picture((16, 16))] * 3, b_frames=True)
    assert len(frames_of(small, gpu, "auto")) == 3 and "NVDEC refuses" in caplog.text


def test_what_needs_correction_goes_to_the_cpu_and_loses_no_frame(gpu, tmp_path, photos, caplog):
    photo = np.ascontiguousarray(photos[0][:480, :640])
    fields, hlg = media.panning(photo, 24), [hdr.frame(photo, "hlg", bits=8) for _ in range(3)]
    for path in (
        media.write_interlaced(tmp_path / "flagged.mp4", fields),
        media.write_interlaced(tmp_path / "unflagged.mp4", fields, is_flagged=False),
        media.write_frames(tmp_path / "hlg.mp4", hlg, crf="12"),
    ):
        ours, theirs = (frames_of(path, gpu, wanted) for wanted in ("nvdec", "cpu"))
        assert f"{path} is interlaced or in HDR" in caplog.text
        for one, other in zip(ours, theirs, strict=True):
            assert (one.number, one.time) == (other.number, other.time)
            np.testing.assert_array_equal(picture(one), picture(other))


def test_an_nvdec_that_cannot_open_leaves_it_to_the_cpu(gpu, clip, monkeypatch, caplog):
    monkeypatch.setattr(nvdec, "_OUR_CONTEXT", {})  # so that FFmpeg looks for GPU 99, and fails
    monkeypatch.setattr(nvdec, "HWAccel", lambda kind, _, **options: HWAccel(kind, "99", **options))
    frames = frames_of(clip, gpu, "auto")
    assert len(frames) == 160 and not frames[0].resident and "cannot be opened" in caplog.text
    with pytest.raises(ViewfinderError, match="NVDEC cannot be opened"):
        frames_of(clip, gpu, "nvdec")


def test_models_load_while_decoders_come_and_go(gpu, model, clip):
    """A decoder that waited for the whole context would spoil the capture of a CUDA graph."""
    done, opened = threading.Event(), []

    def churn():
        while not done.is_set():
            with closing(open_source(str(clip))) as source:
                choose_decoder(source, gpu.gpu, "nvdec")
                opened.append(source.read().number == 0)

    models = Choice((str(model),)).models()
    ModelGroup(gpu, models).close()
    (thread := threading.Thread(target=churn)).start()
    try:
        while len(opened) < 20 and thread.is_alive():
            with ModelGroup(gpu, models) as group:
                group.deepen()
                assert group.depth == 3
    finally:
        done.set()
        thread.join()
    assert len(opened) >= 20 and all(opened)


@pytest.mark.parametrize("is_shared", [True, False])
def test_they_are_drawn_alike_through_interop_and_by_way_of_the_host(
    gpu, clip, demo, is_shared, monkeypatch, caplog
):
    from viewfinder.runtime.gpu.interop import SharedBuffer

    _tell_of_copies.cache_clear()
    if not is_shared:  # CUDA refuses a buffer that GL has not made, as it does another GPU's
        register = SharedBuffer.__init__
        monkeypatch.setattr(
            SharedBuffer, "__init__", lambda own, _, first: register(own, 999, first)
        )
    with closing(Canvas()) as canvas:
        interop = canvas._renderer._video.interop
        for path in clip, demo, clip:
            ours, theirs = (frames_of(path, gpu, wanted)[:90:30] for wanted in ("nvdec", "cpu"))
            for pair in zip(ours, theirs, strict=True):
                one, other = (canvas.paint(Result(frame, {}, {}, 0)) for frame in pair)
                assert other.any() and np.abs(one.astype(int) - other).max() <= 1
        assert interop.is_open == (is_shared and "NVIDIA" in canvas.description)
        assert caplog.text.count("frames are copied") == (not interop.is_open)
