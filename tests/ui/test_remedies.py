import pytest

from viewfinder import Pipeline, ViewfinderError
from viewfinder.ui.remedies import for_the_window


def test_the_products_own_messages_lose_their_flags(model, tmp_path):
    (tmp_path / "few.txt").write_text("one\n")
    for options, remedy in (
        ({"precision": "int8"}, "click Calibrate"),
        ({"labels": tmp_path / "few.txt"}, "Drop the labels"),
    ):
        with pytest.raises(ViewfinderError, match="--") as raised:
            Pipeline(model, **options)
        assert remedy in (shown := for_the_window(str(raised.value))) and "--" not in shown
    with pytest.raises(ViewfinderError) as raised, Pipeline(model) as pipeline:
        pipeline.run(model)
    assert for_the_window(str(raised.value)).endswith(
        "Open it under Models, or drop it on this window."
    )


def test_the_cause_stays_and_a_command_is_left_to_the_terminal():
    message = "a --b.onnx failed. Run `viewfinder doctor`. Use --backend onnxruntime."
    assert for_the_window(message) == "a --b.onnx failed. The terminal says what else to try."
