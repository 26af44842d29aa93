"""Frozen graphs that are damaged, absurd or of a kind that cannot be run."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from tensorboardX.proto import graph_pb2

from tests.support.frozen import SSDS, Frozen, seeded_ssd
from tests.support.networks import damaged, imported, refusal
from viewfinder import ViewfinderError


def many_large_constants():
    net = Frozen()
    for index in range(9):
        net.constant(f"c{index}", [1.0], (1000, 1000, 100))
    return net.add("y", "Pack", *(f"c{index}" for index in range(9)))


def chain(length):
    net = Frozen().add("n0", "Identity", "image")
    for index in range(length):
        net.add(f"n{index + 1}", "Identity", f"n{index}")
    return net


BAD = {
    "it is empty": lambda: b"",
    "it is a Git LFS pointer": lambda: b"version https://git-lfs.github.com/spec/v1\n",
    "damaged or cut short": lambda: chain(9).graph.SerializeToString()[:-5],
    "is a SavedModel": lambda: b"\x08\x01\x12" + bytes(99),
    "is not frozen": lambda: Frozen().add("w", "VariableV2"),
    "Bring a model of one [1, h, w, 3] picture": lambda: Frozen((1, 784)),
    "a side must be from 1 to 4096": lambda: Frozen((1, 99999, 99999, 3)),
    "takes pictures of any size": lambda: Frozen((1, -1, -1, 3)).add("y", "Relu", "image"),
    "no tensor named 'lost'": lambda: Frozen().add("y", "Relu", "lost"),
    "as in a cycle": lambda: Frozen().add("a", "Add", "image", "a").add("y", "Relu", "a"),
    "Erfc in 'a'; Mystery in 'b'. To add one, write a function": lambda: (
        Frozen().add("a", "Erfc", "image").add("b", "Mystery", "a")
    ),
    "may hold 134,217,728 values": lambda: (
        Frozen().constant("n", [1, 9999, 9999, 9]).add("y", "Tile", "image", "n")
    ),
    "more than the limit of 512 MiB": many_large_constants,
    "more than the limit of 20,000 layers": lambda: chain(30_000),
}


@pytest.mark.parametrize("message", BAD)
@pytest.mark.slow
def test_a_bad_file_gets_one_message_under_a_memory_cap(tmp_path, message):
    path, made = tmp_path / "a.pb", BAD[message]()
    path.write_bytes(made) if isinstance(made, bytes) else made.save(path)
    assert message in refusal(path)


def test_a_two_stage_detector_is_named(tmp_path):
    graph = graph_pb2.GraphDef.FromString((path := seeded_ssd(SSDS[1], tmp_path)).read_bytes())
    graph.node.add(name="SecondStageBoxPredictor/Flatten", op="NoOp")
    path.write_bytes(graph.SerializeToString())
    with pytest.raises(ViewfinderError, match="such as Faster R-CNN"):
        imported("tensorflow", path)


def test_an_ssd_keeps_its_own_size(tmp_path):
    with pytest.raises(ViewfinderError, match="is fixed at 96x64"):
        imported("tensorflow", seeded_ssd(SSDS[1], tmp_path), size=(300, 300))


@given(st.lists(st.tuples(st.integers(0, 999), st.integers(0, 255)), min_size=1, max_size=4))
def test_any_damage_gives_a_message_or_a_network(tmp_path_factory, damage):
    net = Frozen().constant("w", [0.5], (3, 3, 3, 2)).constant("to", [1, -1, 2])
    net.add("c", "Conv2D", "image", "w", strides=[1, 2, 2, 1], padding="SAME")
    content = net.add("y", "Reshape", "c", "to").graph.SerializeToString()
    (path := tmp_path_factory.getbasetemp() / "damaged.pb").write_bytes(damaged(content, damage))
    try:
        assert imported("tensorflow", path).model.graph.output
    except ViewfinderError as error:
        assert str(path) in str(error)
