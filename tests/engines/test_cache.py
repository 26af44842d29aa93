import json
import os
import signal
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from tests.support import markers
from viewfinder import Pipeline, ViewfinderError
from viewfinder.core.errors import Cancelled
from viewfinder.engines.cache import _checksum


def use(cfg, backend="onnxruntime", **settings):
    """Whether it had to be built, and how many objects it then found."""
    activities = []
    watch = {"progress": lambda activity, fraction: activities.append(activity)}
    with Pipeline(cfg, backend=backend, **watch, **settings) as pipeline:
        found = pipeline(markers.picture(red=(0, 0, 40, 40)), "rgb")
    return any(activity.startswith(("Building", "Optimising")) for activity in activities), len(
        found
    )


def builders():
    tasks = Path("/proc/self/task").glob("*/children")
    children = [int(pid) for task in tasks for pid in task.read_text().split()]
    return [pid for pid in children if b"worker" in Path(f"/proc/{pid}/cmdline").read_bytes()]


def test_files_count_by_content_and_not_by_name(tmp_path, empty_cache):
    for folder in "ab":
        (tmp_path / folder).mkdir()
    seeing, blind = (
        markers.write_model(tmp_path / "a"),
        markers.write_model(tmp_path / "b", gain=-20),
    )
    blind.write_text(seeing.read_text())
    assert use(seeing) == (True, 1)
    assert use(blind)[0] and use(blind)[1] != 1
    seeing.with_suffix(".weights").touch()
    assert use(seeing, score=0.5, overlap=0.1, classes="red") == (False, 1)
    assert use(seeing, size=128) == (True, 4)
    markers.write_model(tmp_path / "b", gain=21)
    assert use(blind) == (True, 1)


def edit_manifest(folder, **changes):
    manifest = folder / "manifest.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | changes))


def truncate(network):
    os.truncate(network, 100)


def overwrite(network):
    network.write_bytes(bytes(network.stat().st_size))


def overwrite_unnoticed(network):
    overwrite(network)
    edit_manifest(
        network.parent, files={network.name: [network.stat().st_size, _checksum(network)]}
    )


def leave_as_the_last_release_did(network):
    manifest = network.parent / "manifest.json"
    fields = json.loads(manifest.read_text())
    del fields["check"], fields["files"]["check.json"]
    manifest.write_text(json.dumps(fields))
    (network.parent / "check.json").unlink()


def move_from_another_machine(network):
    backend = network.parent.name.partition("-")[0]
    edit_manifest(network.parent, target=[backend, "0.1", "Another GPU", "sm_53"])
    network.parent.rename(network.parent.with_name(f"{backend}-0.1"))


@pytest.mark.parametrize(
    ("spoil", "reason"),
    [
        (truncate, "has 100 bytes of its"),
        (overwrite, "is damaged"),
        (overwrite_unnoticed, "could not load it"),
        (leave_as_the_last_release_did, "from another release"),
        (move_from_another_machine, "0.1 on Another GPU"),
    ],
)
@pytest.mark.slow
def test_an_unusable_build_is_rebuilt_with_the_reason(
    backend, model, empty_cache, caplog, spoil, reason
):
    name = backend.target.backend
    assert use(model, name) == (True, 1)
    spoil(max(empty_cache.glob("engines/*/*/network.[eo]*")))
    assert use(model, name) == (True, 1)
    assert use(model, name) == (False, 1)
    assert [reason in message for message in caplog.messages] == [True]


def test_two_users_at_once_build_once(model, empty_cache):
    with ThreadPoolExecutor(2) as pool:
        assert sorted(pool.map(use, [model] * 2)) == [(False, 1), (True, 1)]


def test_a_cancelled_build_leaves_no_process_and_no_files(model, empty_cache):
    def cancel(activity, fraction):
        if builders():
            raise Cancelled

    with pytest.raises(Cancelled):
        Pipeline(model, backend="onnxruntime", progress=cancel)
    assert not builders()
    assert not list(empty_cache.glob("engines/*/*"))


def test_a_killed_build_is_reported(model, empty_cache):
    def kill(activity, fraction):
        for pid in builders():
            os.kill(pid, signal.SIGKILL)

    with pytest.raises(ViewfinderError, match=r"stopped \(Killed\). If memory is short"):
        Pipeline(model, backend="onnxruntime", progress=kill)
