"""Frames that are batched, or in flight together, give what they give one by one."""

import logging
import threading
from collections import defaultdict

import numpy as np
import pytest
from PIL import Image

from tests.support import markers, media, onnx_files
from tests.support.live import playing
from tests.support.matching import assert_agree, rows
from tests.support.media import PacedSource
from tests.support.waiting import until
from viewfinder import Pipeline, ViewfinderError
from viewfinder.capture import open_source
from viewfinder.catalog.resolve import Choice
from viewfinder.core.frame import Frame
from viewfinder.core.geometry import Rect
from viewfinder.pipeline import batch_builder
from viewfinder.pipeline.model_group import ModelGroup
from viewfinder.pipeline.player import Playback
from viewfinder.pipeline.stream_state import StreamState
from viewfinder.pipeline.switcher import ModelSwitcher
from viewfinder.pipeline.ticket import Job
from viewfinder.runtime.contract import Slot
from viewfinder.runtime.cpu.backend import CpuBackend


@pytest.fixture(autouse=True)
def cpu_batches_too(monkeypatch):
    """It gains nothing by them, but so the whole mechanism runs with no GPU."""
    monkeypatch.setattr(CpuBackend, "max_batch", 4)
    monkeypatch.setattr(CpuBackend, "depth", 3)


@pytest.fixture(scope="module")
def detector(tmp_path_factory):
    """The markers in ONNX, whose few formulas are quick to build on TensorRT 8."""
    made = onnx_files.markers(metadata=onnx_files.YOLO_NOTES)
    return onnx_files.save(made, tmp_path_factory.mktemp("onnx") / "markers.onnx")


@pytest.fixture
def pipeline(backend, detector):
    with Pipeline(detector, backend=backend.target.backend, track=True, letterbox=False) as opened:
        yield opened


@pytest.fixture
def batches(monkeypatch):
    """The size of each batch, with how many were in flight as it was submitted."""
    seen, submit = [], ModelGroup.submit

    def note(group, jobs, **options):
        seen.append((len(jobs), sum(bool(s.ticket) for s in (*group._single, *group._batched))))
        return submit(group, jobs, **options)

    monkeypatch.setattr(ModelGroup, "submit", note)
    return seen


def one_by_one(pipeline, path):
    state = StreamState()
    return [pipeline.group.process(frame, state).to_json() for frame in media.frames_of(path)]


def as_rounded(lines):
    """For a comparison between two engines, whose scores may differ by FP16's rounding."""
    for found in (found for line in lines for found in line["objects"]):
        found["score"] = pytest.approx(found["score"], abs=1e-3)
    return lines


def slowly(results):
    """With time between them for the capture threads to get ahead."""
    for result in results:
        threading.Event().wait(0.005)
        yield result


def test_frames_of_a_file_overlap_and_give_the_same_results(pipeline, video, batches):
    found = [result.to_json() for result in slowly(pipeline.run(video))]
    assert max(in_flight for _, in_flight in batches) > 0
    assert found == one_by_one(pipeline, video) and {len(f["objects"]) for f in found} == {2}


@pytest.mark.parametrize("limit", [1, 2, 70])
def test_results_tracks_and_order_are_the_same_across_rewinds(pipeline, video, limit):
    def lines(**playback):
        seen, source = [], open_source(str(video))
        with playing(source, seen.append, pipeline=pipeline, limit=limit, **playback) as run:
            run.finished.wait()
        return [result.to_json() for result in seen]

    plain = lines(loop=True, interactive=True)  # whose frames go one at a time
    pipeline.group.load_batched()
    assert lines(loop=True) == as_rounded(plain)
    assert [line["frame"] for line in plain] == [number % 30 for number in range(limit)]


def test_each_frame_in_flight_keeps_its_own_objects_and_criteria(pipeline, video):
    (group := pipeline.group).deepen()
    frames, state, tickets = iter(media.frames_of(video)), StreamState(), []
    for classes in None, frozenset({0}), frozenset({2}):
        group.stages[0].criteria = group.stages[0].criteria._replace(classes=classes, track=False)
        tickets.append(group.submit([Job(next(frames), state)]))
    found = [{one.label: one.box for one in ticket.result()[0]} for ticket in tickets]
    assert [set(labels) for labels in found] == [{"red", "blue"}, {"red"}, {"blue"}]
    assert [found[n]["red"] for n in (0, 1)] == [markers.moving_box(n) for n in (0, 1)]


def test_in_a_batch_each_source_gets_its_own_objects_and_ids(pipeline, video, tmp_path, batches):
    wide = [
        markers.picture((640, 320), green=(80 * (n % 8), 0, 80 * (n % 8) + 80, 40))
        for n in range(9)
    ]
    paths = [video, media.write_video(tmp_path / "wide.mkv", wide), tmp_path / "still.png"]
    Image.fromarray(markers.picture(blue=(0, 0, 40, 40))).save(paths[2])
    pipeline.group.load_batched()
    found = defaultdict(list)
    for result in slowly(pipeline.run(paths)):
        found[result.source].append(result.to_json())
    assert max(size for size, _ in batches) > 2 and max(busy for _, busy in batches) > 0
    assert found == {str(path): as_rounded(one_by_one(pipeline, path)) for path in paths}


def test_every_size_of_batch_gives_each_frame_its_objects(pipeline):
    (group := pipeline.group).load_batched()
    frames = [Frame.from_image(picture, "rgb") for picture in markers.clip(group.max_batch)]
    for size in range(group.max_batch, 0, -1):
        results = group.submit([Job(frame, StreamState()) for frame in frames[:size]]).result()
        reds = [next(one.box for one in result if one.label == "red") for result in results]
        assert reds == [markers.moving_box(number) for number in range(size)]


def test_a_slot_may_be_a_region_of_its_frame(pipeline, backend):
    (group := pipeline.group).load_batched()
    picture = markers.picture((640, 320), red=(40, 40, 80, 80), blue=(400, 80, 440, 120))
    [stage] = group._batched[0].stages
    with backend.push_context():
        upload = backend.upload([Frame.from_image(picture, "rgb")])
        halves = [Slot(upload.images[0], Rect(left, 0, 320, 320)) for left in (0, 320)]
        stage.submit(halves, stage.criteria._replace(track=False), {})
        found = [[(one.label, one.box) for one in own] for own in stage.collect().objects]
    assert found == [[("red", (40, 40, 80, 80))], [("blue", (400, 80, 440, 120))]]


def test_the_batched_engine_comes_while_frames_flow(pipeline, empty_cache, batches, monkeypatch):
    monkeypatch.setattr(batch_builder, "_DELAY_SECONDS", 0)
    sources = [PacedSource(picture, 0.001, live=False) for picture in markers.clip(6)]
    seen = [set() for _ in sources]
    sinks = [[lambda result, own=own: own.add(len(result))] for own in seen]
    with pipeline.start(sources, sinks, Playback()):
        until(lambda: batches[-1:] and batches[-1][0] > 1, seconds=400)
    assert batches[0][0] == 1 and seen == [{2}] * 6


def test_a_failed_switch_leaves_the_batched_engine_to_come(pipeline, model, tmp_path, monkeypatch):
    monkeypatch.setattr(ModelGroup, "is_batched_cached", False)
    monkeypatch.setattr(batch_builder, "_DELAY_SECONDS", 3600)
    (broken := tmp_path / model.name).write_text(model.read_text())
    broken.with_suffix(".weights").write_bytes(model.with_suffix(".weights").read_bytes()[:-8])
    sources = [PacedSource(picture, 0.001, live=False) for picture in markers.clip(2)]
    with pipeline.start(sources, [[], []], Playback()):
        monkeypatch.setattr(batch_builder, "_DELAY_SECONDS", 0)
        (switcher := ModelSwitcher(pipeline)).switch(Choice((str(broken),)))
        until(lambda: pipeline.group.max_batch > 1, seconds=400)
    assert switcher.last.failure


def test_a_lone_camera_has_batches_of_one_and_asks_for_no_other_engine(pipeline, batches):
    camera = PacedSource(markers.picture(), 0.002, live=True)
    with pipeline.start([camera], [[]], Playback(limit=30)) as run:
        run.finished.wait()
    assert set(batches) == {(1, 0)} and not pipeline._builder


def test_a_graph_that_mixes_its_frames_up_goes_one_by_one(tmp_path, video, caplog):
    made = onnx_files.markers(metadata=onnx_files.YOLO_NOTES)
    place = next(i for i, node in enumerate(made.graph.node) if node.op_type == "Reshape")
    mixing = "mean = ReduceMean<axes=[0]>(cells)  mixed = Max(cells, mean)"
    for node in reversed(onnx_files.model(mixing).graph.node):
        made.graph.node.insert(place, node)
    made.graph.node[place + 2].input[0] = "mixed"
    with Pipeline(onnx_files.save(made, tmp_path / "a.onnx"), backend="onnxruntime") as pipeline:
        with caplog.at_level(logging.INFO):
            batch_builder.load_or_go_without(pipeline.group, lambda *report: None)
        assert "one by one" in caplog.text and pipeline.group.best_batch == 1
        assert {len(result) for result in pipeline.run([video, video])} == {2}


@pytest.mark.slow
@pytest.mark.parametrize("name", ["tiny", "ssdlite", "ssd"])
def test_real_detectors_find_the_same_in_a_batch(backend, request, name, demo):
    if name == "ssd":
        request.getfixturevalue("real_models"), request.getfixturevalue("extra_data")
    model = name if name == "ssd" else request.getfixturevalue(name)
    frames = media.frames_of(demo)[::10]
    with Pipeline(model, backend=backend.target.backend) as pipeline:
        (group := pipeline.group).load_batched()
        alone = [rows(group.process(frame, StreamState())) for frame in frames]
        jobs, size = [Job(frame, StreamState()) for frame in frames], group.max_batch
        tickets = (group.submit(jobs[at : at + size]) for at in range(0, len(jobs), size))
        together = [rows(result) for ticket in tickets for result in ticket.result()]
    assert size > 1
    assert_agree(together, alone, at_least=10)


def test_tickets_that_are_kept_or_dropped_hold_nobody_up(pipeline, video):
    group, frames = pipeline.group, media.frames_of(video)[:7]
    tickets = [group.submit([Job(frame, StreamState())]) for frame in frames]
    group.close()
    reds = [next(one.box for one in t.result()[0] if one.label == "red") for t in tickets]
    assert reds == [markers.moving_box(number) for number in range(7)]
    with pytest.raises(ViewfinderError, match="closed"):
        group.process(frames[0], StreamState())


def test_a_program_may_call_the_pipeline_inside_its_run(pipeline, video):
    pipeline.group.load_batched()
    for result in slowly(pipeline.run(video)):
        assert len(pipeline(result.image("rgb"), "rgb")) == len(result) == 2


def test_frames_of_a_model_that_follows_its_landmarks_do_not_overlap(real_models, video, batches):
    with Pipeline("hands", backend="onnxruntime") as pipeline:
        assert len(list(slowly(pipeline.run(video)))) == 30
    assert set(batches) == {(1, 0)} and pipeline.group.depth == 1


def test_overload_is_shared_evenly_and_a_dead_source_holds_up_no_other(pipeline, video):
    pipeline.group.load_batched()
    dead, released = PacedSource(markers.picture(), 1, live=True), threading.Event()
    dead.read = lambda: released.wait() and None
    cameras = [PacedSource(markers.picture(), 0.001, live=True) for _ in range(20)]
    sources = [dead, open_source(str(video)), *cameras]
    sinks = [[lambda _: threading.Event().wait(0.002)]] * len(sources)
    with pipeline.start(sources, sinks, Playback(loop=True)) as run:
        until(lambda: min(player.count for player in run.players[1:]) > 20)
        counts = np.array([player.count for player in run.players[2:]])
        released.set()
    assert counts.min() > counts.mean() / 2 and run.players[-1].queue.dropped


def test_one_source_of_a_list_may_fail_alone(pipeline, video, tmp_path, monkeypatch, caplog):
    def fail(source):
        raise ViewfinderError("It is unplugged.")

    Image.fromarray(markers.picture()).save(tmp_path / "a.png")
    monkeypatch.setattr("viewfinder.capture.pictures.Pictures.read", fail)
    seen = []
    with pytest.raises(ViewfinderError, match=r"1 source failed.*a\.png"):
        seen.extend(pipeline.run([tmp_path / "a.png", video]))
    assert len(seen) == 30 and "It is unplugged." in caplog.text
