from tests.support import markers, onnx_files
from tests.support.frozen import Frozen
from viewfinder import Pipeline


def test_the_drafted_card_runs(cli, tmp_path):
    made = onnx_files.markers("yolov5", "uint8[n,h,w,3]")
    path, card = onnx_files.save(made, tmp_path / 'my "best".onnx'), tmp_path / "cards/a.toml"
    status, output, _ = cli("inspect", path, "--set", "size=64")
    assert status == 0 and "x uint8 [?, ?, ?, 3]" in output and 'layout = "yolov5"' in output
    assert cli("inspect", path, "--set", "size=64", "--card", card)[0] == 0
    with Pipeline(card, backend="onnxruntime") as pipeline:
        [found] = pipeline(markers.picture(green=(40, 0, 80, 40)), "rgb")
    assert (found.label, found.box) == ("1", (40, 0, 80, 40))


def test_a_card_is_never_overwritten(cli, model, tmp_path):
    (card := tmp_path / "a.toml").write_text("mine")
    status, _, messages = cli("inspect", model, "--card", card)
    assert (status, card.read_text()) == (2, "mine") and "a.toml exists" in messages


def test_unsupported_layers_are_shown_among_the_rest(cli, tmp_path):
    net = Frozen((1, -1, -1, 3)).add("a", "Relu", "image").add("b\x1b[2J", "Mystery", "a")
    status, output, messages = cli(
        "inspect", net.add("c", "Relu", "b\x1b[2J").save(tmp_path / "a.pb")
    )
    assert [line.split(None, 2) for line in map(str.strip, output.splitlines()[1:4])] == [
        ["a", "Relu", "640 x 640 x 3"],
        [r"b\x1b[2J", "Mystery", "UNSUPPORTED"],
        ["c", "Relu", "?"],
    ]
    assert status == 2 and "any size" in messages and "unsupported operators: Mystery" in messages
