"""The panel's choice of model and precision."""

from dataclasses import replace
from pathlib import Path

from slimgui import imgui

from ..catalog.resolve import Choice, catalogue, summary
from ..files import printable
from ..pipeline.ensemble import Ensemble
from ..pipeline.switcher import Switcher
from . import theme

_CARRIED_OVER = ("score", "overlap")  # the other settings suit only the model they were given for


def title(choice: Choice) -> str:
    return " + ".join(Path(name).name for name in choice.names)


class Picker:
    def __init__(self, switcher: Switcher, first: Choice) -> None:
        self._switcher = switcher
        settings = {key: value for key, value in first.settings.items() if key in _CARRIED_OVER}
        built_in = [Choice((name,), settings=settings) for name in catalogue()]
        self._options = {choice.names: choice for choice in (*built_in, first)}
        self._summaries = {name: summary(path) for name, path in catalogue().items()}

    def draw(self, ensemble: Ensemble) -> None:
        theme.heading("Model")
        running, attempt = self._switcher.running, self._switcher.attempt
        wanted = attempt.choice if attempt else running
        precision = (wanted and wanted.precision) or ensemble.precision
        if precision not in ensemble.backend.precisions:
            precision = ensemble.precision
        for index, (names, choice) in enumerate(self._options.items()):
            is_running = running is not None and running.names == names
            hovered = theme.CHOSEN if is_running else theme.HOVERED
            imgui.push_style_color(imgui.Col.HEADER_HOVERED, hovered)
            clicked, _ = imgui.selectable(f"##model{index}", is_running)
            imgui.pop_style_color()
            theme.tooltip(self._summaries.get(title(choice), " + ".join(names)))
            imgui.same_line(theme.em(1.1))
            imgui.text(printable(title(choice)))
            if clicked and is_running:
                self._switcher.cancel()
            elif clicked and (wanted is None or wanted.names != names):
                self._switcher.switch(replace(choice, precision=precision))
        imgui.spacing()
        self._precision(ensemble, wanted, precision)

    def _precision(self, ensemble: Ensemble, wanted: Choice | None, current: str) -> None:
        theme.field("Precision")
        for precision in "fp16", "fp32":
            offered = precision in ensemble.backend.precisions
            imgui.begin_disabled(not offered or wanted is None)
            clicked = imgui.radio_button(precision.upper(), precision == current)
            imgui.end_disabled()
            theme.tooltip("" if offered else "This needs TensorRT.")
            if clicked and wanted and precision != current:
                self._switcher.switch(replace(wanted, precision=precision))
            imgui.same_line()
        imgui.new_line()
