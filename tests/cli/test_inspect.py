import pytest

from tests.support import markers, onnx_files
from tests.support.frozen import SSDS, Frozen, seeded_ssd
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


@pytest.mark.parametrize(
    ("body", "shapes", "lines"),
    [
        ("y = Relu(z)", [[1, 57, 4, 4]], ["range = [0, 255]", 'order = "bgr"']),
        ("y = Relu(z)", [[1, 152, 6]], ['layout = "end2end"', "# classes = 80"]),
        ("y = Relu(z)  w = Reshape(s, other)", [[1, 228, 1, 4], [1, 228, 4]], ['layout = "boxes"']),
        ("y = Relu(z)", [[1, 912]], ["# tensors = ["]),
        ("y = NonMaxSuppression(z, z)", [[1, 228, 4]], ["# tensors = ["]),
    ],
)
def test_a_draft_claims_only_what_the_file_suggests(cli, tmp_path, body, shapes, lines):
    weights = {"white": 255.0, "shape": shapes[0], "other": shapes[-1]}
    start = "s = Div(x, white)  z = Reshape(s, shape)"
    made = onnx_files.model(f"{start}  {body}", "float[1,3,16,19]", **weights)
    if len(shapes) > 1:
        made.graph.output.add(name="w")
    path, card = onnx_files.save(made, tmp_path / "a.onnx"), tmp_path / "a.toml"
    cli("inspect", path, "--score", "0.6", "--card", card)
    text = card.read_text()
    assert all(line in text for line in [*lines, "score = 0.6"]) and "\nrange = [0, 1]" not in text


def test_a_mask_rcnn_with_other_anchors_gets_a_card_to_give_them_in(cli, checkpoint, tmp_path):
    flags = "--set", "size=256", "--score", "0.25", "--card", (card := tmp_path / "a.toml")
    status, _, messages = cli("inspect", checkpoint("matterport-small.h5"), *flags)
    assert status == 2 and "anchor_ratios" in messages and "score = 0.25" in card.read_text()
    card.write_text(card.read_text().replace("# anchor_ratios = [0.5, ", "anchor_ratios = ["))
    assert cli("inspect", card)[0] == 0


def test_pixels_are_shown_as_a_card_would_give_them(cli, tmp_path):
    _, output, _ = cli("inspect", seeded_ssd(SSDS[1], tmp_path))
    assert "Pixels   RGB from 0 to 255, stretched" in output and "as RGB from -1 to 1" in output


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
