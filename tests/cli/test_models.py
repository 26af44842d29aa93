from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest


def test_models_says_what_is_on_disk(cli, tiny, monkeypatch):
    monkeypatch.setenv("VIEWFINDER_MODELS", str(tiny.parent))
    rows = {line.split()[0]: line for line in cli("models")[1].splitlines()}
    assert "on disk" in rows["yolov4-tiny"] and "get 258 MB" in rows["yolov4"]


def test_inspect_downloads_no_weights_and_fetch_does(cli, server, model, tmp_path, empty_cache):
    card = server.card(tmp_path, model)
    assert "1,544, not on disk" in cli("inspect", card)[1]
    assert not server.requests
    status, output, messages = cli("fetch", card)
    assert status == 0 and "Downloading model.weights" in messages
    assert Path(output.splitlines()[1]).read_bytes() == server.files["/model.weights"]
    assert "1,544, and the file fits" in cli("inspect", card)[1]


def test_inspect_counts_what_the_weights_file_holds(cli, tiny):
    _, output, _ = cli("inspect", tiny, "--set", "size=96x64")
    assert f"{(tiny.with_suffix('.weights').stat().st_size - 20) // 4:,}" in output
    assert "image [1, 3, 64, 96]" in output and "scores [1, 90, 80]" in output


@pytest.mark.parametrize("precision", ["fp32", "fp16"])
def test_convert_writes_onnx_that_runs_alone(cli, model, tmp_path, precision):
    path = tmp_path / "a.onnx"
    assert cli("convert", model, "-o", path, "--precision", precision)[0] == 0
    onnx.checker.check_model(path, full_check=True)
    image = np.zeros((1, 3, 64, 64), np.float32)
    image[0, 1, 8:16, 16:24] = 1
    session = onnxruntime.InferenceSession(path)
    [boxes], [scores] = session.run(["boxes", "scores"], {"image": image})
    assert boxes[scores[:, 1] > 0.5].tolist() == [[16, 8, 24, 16]]
    assert session.get_modelmeta().custom_metadata_map["labels"] == "red\ngreen\nblue"


def test_a_model_of_two_networks_is_inspected_and_converted_whole(cli, real_models, tmp_path):
    _, output, _ = cli("inspect", "hands")
    assert "boxes [1, 2016, 18]" in output and "landmarks [1, 21, 7]" in output
    assert cli("convert", "hands", "-o", tmp_path / "a.onnx")[0] == 0
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a-detector.onnx", "a.onnx"]


def test_mask_rcnn_is_converted_to_three_plain_graphs(cli, checkpoint, tmp_path):
    weights, settings = (
        checkpoint("torchvision-old.pth"),
        ("--set", "count=7", "--precision", "fp16"),
    )
    assert cli("convert", weights, "-o", tmp_path / "a.onnx", *settings)[0] == 0
    outputs = {}
    for path in tmp_path.iterdir():
        onnx.checker.check_model(path, full_check=True)
        [*_, last] = onnx.load(path).graph.output
        outputs[path.stem] = [side.dim_value for side in last.type.tensor_type.shape.dim]
        path.unlink()
    assert outputs == {"a": [268_569, 1], "a-boxes": [1000, 4, 4], "a-masks": [7, 4, 28, 28]}


def test_build_makes_the_next_run_quick(cli, model, video, empty_cache):
    status, output, messages = cli("build", model)
    assert status == 0 and "Reading markers" in messages
    assert (Path(output.strip()) / "manifest.json").is_file()
    assert "Reading markers" not in cli("run", video, "-m", model, "--headless")[2]
