"""A classifier in the panel, alone and in a cascade."""

import json
import time

import numpy as np
import onnx
import pytest

from tests.support import markers
from tests.support.waiting import until
from tests.ui.places import PANEL, SCORE_ROW, VIEW_TAB, shows_class, tick_of, where
from viewfinder.catalog.resolve import Choice
from viewfinder.ui import choices

CLASSES = 2000


@pytest.fixture
def classifier(tmp_path):
    """It gives any picture class 1, with a score of about 0.2."""
    bias = np.zeros(CLASSES, np.float32)
    bias[1] = np.log(CLASSES / 4)
    graph = onnx.parser.parse_model(f"""
        <ir_version: 8, opset_import: ["" : 17]>
        g (float[1, 3, 32, 32] image) => (float[1, {CLASSES}] logits) {{
            maps = Conv(image, kernel, bias)
            pooled = GlobalAveragePool(maps)
            logits = Flatten(pooled)
        }}""")
    for name, values in ("kernel", np.zeros((CLASSES, 3, 1, 1), np.float32)), ("bias", bias):
        graph.graph.initializer.append(onnx.numpy_helper.from_array(values, name))
    onnx.save(graph, tmp_path / "kinds.onnx")
    (card := tmp_path / "kinds.toml").write_text(
        'format = 1\nimporter = "onnx"\ntask = "classify"\nfiles.weights = "kinds.onnx"\n'
    )
    return card


def cascades(choice):
    return {model.name: model.settings.on for model in choice.models()}


def test_a_cascade_follows_its_detectors_tick(model, classifier):
    both = str(model), str(classifier)
    first = Choice(both, settings={"kinds.on": "Markers", "kinds.on_classes": "red"})
    more = choices.with_ticks(first, first, (*both, "faces"))
    remembered = Choice(more.names, settings=more.settings)
    assert cascades(remembered) == {"markers": None, "kinds": "markers", "faces": None}
    assert cascades(choices.with_ticks(first, first, both[:1])) == {"markers": None}
    for alone in choices.with_ticks(first, first, both[1:]), choices.alone(first, both[1]):
        assert cascades(alone) == {"kinds": None}
        assert cascades(choices.with_ticks(first, alone, both[::-1]))["kinds"] == "markers"


def test_of_two_files_with_one_name_the_ticked_one_stays(tmp_path, classifier):
    (tmp_path / "other").mkdir()
    both = str(markers.write_model(tmp_path / "other", "kinds")), str(classifier)
    first = Choice(both, settings={"kinds#2.on": "kinds", "kinds#2.count": 2})
    [stays] = choices.with_ticks(first, first, both[1:]).models()
    assert (stays.reference, stays.settings.on, stays.settings.count) == (both[1], None, 2)


def test_a_detectors_score_leaves_a_classifiers_answer(desktop, classifier, picture, home):
    stored = {"format": 1, "models": [str(classifier)], "moved": {"score": 0.9}}
    (home / "viewfinder").mkdir(exist_ok=True)
    (home / "viewfinder/window.json").write_text(json.dumps(stored))
    desktop.open(picture)
    until(lambda: shows_class(desktop, 1))
    desktop.click(*VIEW_TAB)
    desktop.click(300, SCORE_ROW)  # its own Score
    until(lambda: not shows_class(desktop, 1))


def test_a_cascade_outlasts_ticks_and_a_restart(desktop, model, classifier, picture):
    def shows_sequel():
        return where(desktop.screen()[:, PANEL:], (0.95,) * 3).sum() > 300

    process = desktop.open(picture, "-m", model, "-m", classifier, "--set", "kinds.on=markers")
    until(shows_sequel)
    desktop.click(*(tick := tick_of(model, [model, classifier])))
    desktop.wait_for_title("kinds.toml on")
    until(lambda: shows_class(desktop, 1) and not shows_sequel())
    desktop.click(*tick)
    until(shows_sequel)
    time.sleep(0.5)
    desktop.press("q")
    assert process.wait(30) == 0 and "Traceback" not in process.stderr.read()
    desktop.open(picture)
    until(shows_sequel)
