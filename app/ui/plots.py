"""The panel's plots of the frame rate and of each step's time."""

from collections.abc import Iterable, Mapping

import numpy as np
from slimgui import imgui, implot

from . import theme
from .meter import SAMPLES, Meter
from .theme import Rgba

_STEP_COLOURS: dict[str, Rgba] = {
    "decode": (0.45, 0.68, 1.0, 1.0),
    "upload": (0.78, 0.6, 1.0, 1.0),
    "preprocess": (1.0, 0.8, 0.4, 1.0),
    "inference": theme.ACCENT,
    "postprocess": (1.0, 0.55, 0.6, 1.0),
    "backbone": (0.4, 0.88, 0.92, 1.0),
    "proposals": (0.82, 0.9, 0.42, 1.0),
    "boxes": (1.0, 0.62, 0.38, 1.0),
    "masks": (0.98, 0.55, 0.88, 1.0),
}


def draw_plots(meter: Meter) -> None:
    steps = {step: past for step, past in meter.milliseconds.items() if not np.isnan(past[-1])}
    text = (2 + -(-len(steps) // 2)) * imgui.get_text_line_height_with_spacing()
    spare = imgui.get_content_region_avail()[1] - text - 2 * imgui.get_style().item_spacing[1]
    height = min(max(spare // 2, theme.em(2.5)), theme.em(8))

    imgui.text("Frames a second")
    colours = {step: _STEP_COLOURS.get(step, theme.MUTED) for step in steps}
    implot.begin_aligned_plots("speed")
    _plot("##rate", {theme.ACCENT: meter.rates}, height)
    imgui.text("Milliseconds a frame")
    _plot("##steps", {colours[step]: past for step, past in steps.items()}, height)
    implot.end_aligned_plots()
    for index, (step, past) in enumerate(steps.items()):
        if index % 2:
            imgui.same_line(theme.em(9))
        imgui.text_colored(colours[step], f"{step}  {past[-1]:.{1 if past[-1] >= 10 else 2}f}")


def _plot(name: str, lines: Mapping[Rgba, Iterable[float]], height: float) -> None:
    series = {colour: np.array(list(values)) for colour, values in lines.items()}
    peak = max((np.nan_to_num(values).max() for values in series.values()), default=0) or 1
    top = float(f"{peak * 1.3:.1g}")
    top = top if top > peak else 2 * top
    flags = implot.PlotFlags.CANVAS_ONLY | implot.PlotFlags.NO_INPUTS | implot.PlotFlags.NO_FRAME
    implot.push_style_var(implot.StyleVar.PLOT_PADDING, (0, theme.em(0.4)))
    if implot.begin_plot(name, (-1, height), flags):
        implot.setup_axes(None, None, implot.AxisFlags.NO_DECORATIONS, implot.AxisFlags.OPPOSITE)
        implot.setup_axes_limits(0, SAMPLES - 1, 0, top, implot.Cond.ALWAYS)
        implot.setup_axis_ticks(implot.Axis.Y1, 0, top, 2, ["0", f"{top:g}"])
        for index, (colour, values) in enumerate(series.items()):
            spec = implot.PlotSpec(line_color=colour, line_weight=theme.em(0.09))
            implot.plot_line(f"##{index}", values, spec=spec)
        implot.end_plot()
    implot.pop_style_var()
