"""`batch --ray` on a real cluster of two nodes, in a network namespace of its own."""

import os
import signal
import subprocess
import sys
from contextlib import ExitStack, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

from tests.support import walker
from tests.support.waiting import VIEWFINDER, until

RAY, ADDRESS = Path(sys.executable).with_name("ray"), "127.0.0.1:6379"
_NODE = "--block", "--num-cpus=1", "--object-store-memory=100000000", "--disable-usage-stats"


@pytest.fixture
def start(tmp_path_factory):
    """Starts a command in the namespace, which has only loopback."""
    if subprocess.run(["unshare", "-rn", "ip", "link"], capture_output=True).returncode:
        pytest.skip("needs iproute2, and the right to make a network namespace")
    with ExitStack() as stack:

        def launch(*command, **options):
            process = subprocess.Popen([*map(str, command)], start_new_session=True, **options)
            stack.enter_context(process)
            stack.callback(kill_session, process.pid)
            return process

        script = "ip link set lo up && echo && exec sleep 3600"
        holder = launch("unshare", "-rn", "sh", "-c", script, stdout=subprocess.PIPE)
        holder.stdout.readline()
        folder = stack.enter_context(
            TemporaryDirectory(ignore_cleanup_errors=True)
        )  # short, for the sockets in it
        environment = os.environ | {"RAY_USAGE_STATS_ENABLED": "0", "RAY_TMPDIR": folder}
        inside = "nsenter", f"--target={holder.pid}", "--user", "--net", "--preserve-credentials"
        yield lambda *command, **options: launch(*inside, *command, env=environment, **options)


def kill_session(leader):
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            if os.getsid(int(process.name)) == leader:
                os.kill(int(process.name), signal.SIGKILL)


def actors_of(node):
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            is_actor = (process / "cmdline").read_bytes().startswith(b"ray::_Actor")
            if is_actor and os.getsid(int(process.name)) == node.pid:
                found.append(int(process.name))
    return found


@pytest.fixture
def job(cli, walk, tmp_path, monkeypatch):
    """The arguments of a batch, and a check that its outputs are those of `run`."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "in/more").mkdir(parents=True)
    names = [f"{'more/' if number % 2 else ''}{number}.mkv" for number in range(16)]
    for number, name in enumerate(names):
        walker.write_video(tmp_path / "in" / name, (walker.COLUMNS * 3)[number:])
    (tmp_path / "in/bad.mp4").write_text("no video")
    flags = "-m", walk[1], *walker.FLAGS, *walker.PLACES, "--backend", "onnxruntime"

    def check(process):
        messages = process.communicate(timeout=600)[1]
        assert process.returncode == 2 and "Wrote 16 outputs" in messages, messages
        assert "in/bad.mp4" in messages.partition("1 file went wrong")[2]
        for name in names:
            outputs = "--results", "-", "--events", "events.jsonl", "--overwrite"
            results = cli("run", f"in/{name}", *flags, "--headless", *outputs)[1]
            assert Path(f"out/{name}.jsonl").read_text() == results
            assert Path(f"out/_events/{name}.jsonl").read_text() == Path("events.jsonl").read_text()
        assert sum(path.is_file() for path in Path("out").rglob("*")) == 3 * len(names) + 2
        return messages

    return (*VIEWFINDER, "batch", "in", "-o", "out", *flags), check


def test_two_nodes_give_runs_results_though_a_worker_is_killed(start, job):
    command, check = job
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL, "cwd": "/"}
    nodes = [start(RAY, "start", "--head", "--include-dashboard=false", *_NODE, **quiet)]

    def node_count():
        script = f"import ray; ray.init({ADDRESS!r}); print(len(ray.nodes()))"
        asking = start(sys.executable, "-c", script, **quiet | {"stdout": subprocess.PIPE})
        return int(asking.communicate()[0] or 0)

    until(lambda: node_count() == 1)
    nodes.append(start(RAY, "start", f"--address={ADDRESS}", *_NODE, **quiet))
    until(lambda: node_count() == 2)
    process = start(*command, "--ray", ADDRESS, stderr=subprocess.PIPE, text=True)
    until(lambda: all(map(actors_of, nodes)) and len([*Path("out/.parts").glob("*")]) > 6)
    [victim] = actors_of(nodes[1])
    os.kill(victim, signal.SIGKILL)
    assert len([*Path("out").rglob("*.csv")]) < 16
    assert "the cores of 2 nodes" in check(process)


def test_each_gpu_that_a_node_declares_gets_an_actor(start, job):
    """Ray takes a node's word for its GPUs. An actor that finds none runs on the CPU."""
    command, check = job
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL, "cwd": "/"}
    flags = "--head", "--include-dashboard=false", "--num-gpus=2"
    node = start("env", "CUDA_VISIBLE_DEVICES=98,99", RAY, "start", *flags, *_NODE, **quiet)
    until(lambda: start(RAY, "status", f"--address={ADDRESS}", **quiet).wait() == 0)
    process = start(
        *command, "--backend", "auto", "--ray", ADDRESS, stderr=subprocess.PIPE, text=True
    )
    until(lambda: len(actors_of(node)) == 2)
    assert "The cluster has 2 GPUs" in check(process)


def test_local_starts_a_cluster_that_listens_on_loopback_alone(start, job):
    command, check = job
    # A way out that leads nowhere, which Ray would take for the machine's address.
    link = "ip link add v0 type veth peer name v1 && ip link set v0 up && ip link set v1 up"
    route = "ip address add 192.0.2.1/24 dev v0 && ip route add default via 192.0.2.2"
    assert start("sh", "-c", f"{link} && {route}").wait() == 0
    process = start(*command, "--ray", "local", stderr=subprocess.PIPE, text=True)
    until(lambda: [*Path("out/.parts").glob("*")])
    sockets = start("ss", "-Htln", stdout=subprocess.PIPE, text=True).communicate()[0]
    hosts = {line.split()[3].rpartition(":")[0] for line in sockets.splitlines()}
    assert hosts and hosts <= {"127.0.0.1", "[::ffff:127.0.0.1]", "[::1]"}
    check(process)
    slip = "--ray", "local", "--overwrite", "--set", "classes=nothing"
    messages = start(*command, *slip, stderr=subprocess.PIPE, text=True).communicate()[1]
    assert "has no class 'nothing'" in messages
    assert len([*Path("out").rglob("*.csv")]) == 16
