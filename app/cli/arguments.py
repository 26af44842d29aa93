"""Commands and flags. This module loads nothing heavy, so that `--help` answers at once."""

import argparse
import re
from collections.abc import Callable, Collection, Sequence
from functools import partial
from typing import Any, NoReturn

from . import values

_MODEL = "a name from `viewfinder models`, a .toml card or preset, or the file of a model"
_FILE = "a video, a picture, a folder of pictures, or demo"
_OF_ENGINES = "--backend", "--device", "--precision", "--calibrate"
_JSON = "write the report as JSON; - is standard output"

_PLUGIN = "a Python file that adds layers, stages, filters, overlays or sinks; may be repeated"


class UsageError(Exception):
    """A mistake on the command line. Its message may quote arguments, secrets and all."""


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{message}. See {self.prog} --help.")


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: object) -> None:
        from importlib.metadata import version

        print(f"viewfinder {version('viewfinder')}")
        parser.exit()


def _add_doctor(command: argparse.ArgumentParser) -> None:
    text = "print the findings and versions, to paste into a bug report"
    command.add_argument("--report", action="store_true", help=text)


def _add_overwrite(command: argparse.ArgumentParser) -> None:
    text = "replace output files that exist; an input is never replaced"
    command.add_argument("--overwrite", action="store_true", help=text)


def _add_stride(command: argparse.ArgumentParser) -> None:
    text = "take one frame in N"
    command.add_argument("--stride", metavar="N", type=values.at_least(1), default=1, help=text)


def _add_one_model(command: argparse.ArgumentParser, unused: Collection[str] = ()) -> None:
    command.add_argument("models", metavar="MODEL", nargs=1, help=_MODEL)
    _add_model_options(command, unused=unused)


def _add_several_models(command: argparse.ArgumentParser, compares: bool = False) -> None:
    add, text = command.add_argument, f"{_MODEL}; repeat to run several (default: people)"
    add("-m", "--model", dest="models", metavar="MODEL", action="append", help=text)
    text = "the video decoder; auto, the default, uses NVDEC where it helps"
    add("--decoder", choices=("auto", "cpu", "nvdec"), default="auto", type=str.lower, help=text)
    add("--track", action="store_true", help="track objects: give them ids, and draw their trails")
    _add_model_options(command, compares)


def _add_model_options(
    command: argparse.ArgumentParser, compares: bool = False, unused: Collection[str] = ()
) -> None:
    """Every command takes them all, so that a script can share one set. Help omits the `unused`."""
    group = command.add_argument_group("model")

    def add(flag: str, help: str, **details: Any) -> None:
        group.add_argument(flag, help=argparse.SUPPRESS if flag in unused else help, **details)

    backends = "auto", "tensorrt", "onnxruntime"
    text = "the inference back end; only auto, the default, may fall back to the CPU"
    add("--backend", choices=backends, default="auto", type=str.lower, help=text)
    add("--device", metavar="N", type=values.at_least(0), help="the GPU's CUDA index, from 0")
    text = "default: fp16 on TensorRT, fp32 on the CPU"
    if compares:
        text = f"fp32, fp16 or int8, or several as in fp16,int8; {text}"
        add("--precision", dest="precisions", metavar="LIST", type=values.precisions, help=text)
        command.set_defaults(precision=None)
    else:
        add("--precision", choices=values.PRECISIONS, type=str.lower, help=text)
    text = "a video or a folder to calibrate INT8 on; the result is kept for later runs"
    add("--calibrate", metavar="SOURCE", help=text)
    add(
        "--weights",
        metavar="FILE",
        type=values.path,
        help="use these weights in place of the model's",
    )
    text = "class names, one per line, or a label_map.pbtxt; coco.txt and coco-90.txt are built in"
    add("--labels", metavar="FILE", type=values.path, help=text)
    add("--score", metavar="S", help="keep objects that score above this")
    text = "a setting: score, overlap, count, classes, size, tiles, proposals, letterbox, nms,"
    text += " smooth, mirrored, track, on or on_classes; MODEL.KEY for one of several models"
    add("--set", metavar="KEY=VALUE", type=values.setting, action="append", default=[], help=text)
    add("--plugin", dest="plugins", metavar="FILE", type=values.path, action="append", help=_PLUGIN)


def _add_run_options(command: argparse.ArgumentParser) -> None:
    add = command.add_argument
    text = "a camera (0, /dev/video0, csi:0), an rtsp:// or http:// URL, gst:PIPELINE, "
    text += "- for standard input, a quoted glob, "
    text += f"{_FILE} (default: the first camera, else demo); several run side by side"
    add("sources", metavar="SOURCE", nargs="*", help=text)
    add("--frames", metavar="N", type=values.at_least(1), help="stop after N frames of each source")
    _add_stride(command)
    add("--headless", action="store_true", help="open no window, and run files at full speed")
    add(
        "--results",
        metavar="FILE",
        type=values.output,
        help="write JSON Lines; - is standard output",
    )
    text = "write annotated video (.mp4, .mkv, .mov), or into FOLDER/ a picture for each picture"
    add("--record", metavar="FILE", type=values.file_or_folder, help=text)
    add("--screenshot", metavar="FILE", type=values.output, help="save the last frame (.png, .jpg)")
    text = "show it in a browser; a HOST other than loopback needs VIEWFINDER_TOKEN"
    add("--web", metavar="[HOST:]PORT", help=text)
    text = "push the annotated video to an RTSP server"
    add("--push", metavar="rtsp://...", type=values.rtsp_address, help=text)
    _add_overwrite(command)
    text = "accept any TLS certificate, such as a camera's self-signed one"
    add("--insecure", action="store_true", help=text)
    _add_overlay_options(command)
    add = _add_places(command).add_argument
    text = "write each crossing, entry and exit as JSON Lines; - is standard output"
    add("--events", metavar="FILE", type=values.output, help=text)
    add("--counts", metavar="FILE.csv", type=values.output, help="write the counts by interval")
    text = "Whatever is not given is chosen automatically."
    add = command.add_argument_group("camera", text).add_argument
    add("--size", metavar="WxH", type=values.size, help="the capture size, such as 1280x720")
    add("--fps", metavar="N", type=values.rate, help="the capture rate, in frames per second")
    text = "a format that `viewfinder cameras` lists, such as mjpeg"
    add("--pixel-format", metavar="NAME", help=text)
    _add_several_models(command)


def _add_overlay_options(command: argparse.ArgumentParser) -> None:
    add = command.add_argument_group("picture").add_argument
    text = "what to draw over the picture (default: full)"
    add("--overlay", choices=("full", "boxes", "none"), type=str.lower, help=text)
    for part in "scores", "keypoints", "trails":
        add(f"--no-{part}", dest=part, action="store_false", help=f"draw no {part}")
    text = "hide the objects of these classes in all that is shown, recorded or saved"
    add("--redact", metavar="CLASS,...", type=values.names, action="append", default=[], help=text)


def _add_places(command: argparse.ArgumentParser) -> argparse._ArgumentGroup:
    text = "Points are fractions of the frame, from its top left. Each flag may be repeated."
    group = command.add_argument_group("counting", text)
    add = partial(group.add_argument, type=values.place, action="append", default=[])
    text = "count what crosses it; `in` is to the right of the way from the first point"
    add("--line", dest="lines", metavar="NAME=X1,Y1,X2,Y2", help=text)
    text = "count what is inside this polygon, and for how long"
    add("--zone", dest="zones", metavar="NAME=X1,Y1,X2,Y2,X3,Y3,...", help=text)
    text = "the length of the intervals that are counted (default: 60)"
    group.add_argument(
        "--interval", metavar="SECONDS", type=values.seconds, default=60.0, help=text
    )
    return group


def _add_serve_options(command: argparse.ArgumentParser) -> None:
    add, text = command.add_argument, "the cameras, models and outputs: see docs/service.md"
    add("config", metavar="CONFIG.toml", type=values.path, help=text)
    add("--check", action="store_true", help="name the file's mistakes, and start nothing")
    add("--plugin", dest="plugins", metavar="FILE", type=values.path, action="append", help=_PLUGIN)


def _add_batch_options(command: argparse.ArgumentParser) -> None:
    add, text = command.add_argument, "a folder, a quoted glob, a file, or a .txt list of files"
    add("sources", metavar="SOURCE", nargs="+", help=text)
    text = "where the outputs go, in a tree like the inputs'; finished ones are skipped"
    add("-o", "--output", metavar="FOLDER", type=values.folder, required=True, help=text)
    text = "a line for each frame, the default, or a row for each object"
    add("--format", choices=("jsonl", "parquet"), default="jsonl", type=str.lower, help=text)
    text = "spread the files over a Ray cluster: HOST:PORT, auto, or local to start one here"
    add("--ray", metavar="ADDRESS", help=text)
    text = "how many files each GPU has open (default: 24, or 2 on the CPU)"
    add("--files", metavar="N", type=values.at_least(1), help=text)
    _add_stride(command)
    add("--overwrite", action="store_true", help="delete the folder's outputs, and start again")
    _add_places(command)
    _add_several_models(command)


def _add_bench_options(command: argparse.ArgumentParser) -> None:
    add = command.add_argument
    add("sources", metavar="SOURCE", nargs="+", help=f"{_FILE}; several run side by side")
    text = "measure this many frames of each source, repeating it (default: one pass)"
    add("--frames", metavar="N", type=values.at_least(1), help=text)
    text = "frames to run before the clock starts (default: 10)"
    add("--warmup", metavar="N", type=values.at_least(0), default=10, help=text)
    add("--preload", action="store_true", help="decode beforehand, so decoding is not timed")
    text = "play each source as a camera would: at its own rate, dropping frames not read in time"
    add("--live", action="store_true", help=text)
    text = "run this many copies of each source"
    add("--copies", metavar="N", type=values.at_least(1), default=1, help=text)
    add("--render", action="store_true", help="also draw each frame, off screen")
    add("--compare", action="store_true", help="measure each -m by itself, as a row of a table")
    text = "measure this many times, and report the spread (default: 3 in a table, else 1)"
    add("--repeats", metavar="N", type=values.at_least(1), help=text)
    add("--json", metavar="FILE", type=values.output, help=_JSON)
    _add_overwrite(command)
    _add_several_models(command, compares=True)


def _add_eval_options(command: argparse.ArgumentParser) -> None:
    add = command.add_argument
    add("annotations", metavar="ANNOTATIONS", type=values.path, help="a COCO JSON file")
    add("images", metavar="IMAGES", type=values.path, help="the folder of its pictures")
    add("-m", "--model", dest="models", metavar="MODEL", nargs=1, required=True, help=_MODEL)
    add("--results", metavar="FILE", type=values.output, help="write a COCO results file")
    add("--json", metavar="FILE", type=values.output, help=_JSON)
    _add_overwrite(command)
    _add_model_options(command)


def _add_verify_options(command: argparse.ArgumentParser) -> None:
    _add_one_model(command)
    add = command.add_argument
    text = "a source of frames like those that the model will see (default: demo)"
    add("--source", default="demo", help=text)
    text = "how many frames to check, spread over the source (default: 16)"
    add("--frames", metavar="N", type=values.at_least(1), default=16, help=text)
    add("--layers", action="store_true", help="show every layer, even if the check passes")
    add("--fix", action="store_true", help="keep diverging layers in FP32, in later builds too")
    add("--json", metavar="FILE", type=values.output, help=_JSON)
    _add_overwrite(command)


def _add_fetch_options(command: argparse.ArgumentParser) -> None:
    _add_one_model(command, (*_OF_ENGINES, "--weights", "--labels", "--score", "--set"))


def _add_inspect_options(command: argparse.ArgumentParser) -> None:
    _add_one_model(command, (*_OF_ENGINES, "--score"))
    text = "try the model on pictures, and save a card if it finds sane objects"
    command.add_argument("--card", metavar="FILE.toml", type=values.output, help=text)
    text = "the pictures for that, which should show what it finds (default: demo)"
    command.add_argument("--source", default="demo", help=text)
    _add_overwrite(command)


def _add_build_options(command: argparse.ArgumentParser) -> None:
    _add_one_model(command, ["--score"])
    text = "also build the engine for batches, which files and several sources use"
    command.add_argument("--batch", action="store_true", help=text)


def _add_convert_options(command: argparse.ArgumentParser) -> None:
    _add_one_model(command, ["--score"])
    add, text = command.add_argument, "the file to write; further networks go beside it"
    add("-o", "--output", metavar="FILE.onnx", type=values.output, required=True, help=text)
    _add_overwrite(command)


# Each command is run by the function of the same name in the given module.
_COMMANDS: dict[str, tuple[str, str, Callable[[argparse.ArgumentParser], None] | None]] = {
    "run": ("run", "run models on a camera, a stream, a video or pictures", _add_run_options),
    "serve": ("serve", "run the cameras of a file as a service", _add_serve_options),
    "batch": ("batch", "work through folders of videos and pictures", _add_batch_options),
    "bench": ("bench", "measure the whole pipeline on a file", _add_bench_options),
    "verify": ("verify", "check an engine against FP32, layer by layer", _add_verify_options),
    "eval": ("eval", "measure a model's AP on COCO annotations", _add_eval_options),
    "models": ("models", "list the built-in models and presets", None),
    "fetch": ("models", "download a model's files", _add_fetch_options),
    "inspect": ("inspect", "show a model's layers, and draft its card", _add_inspect_options),
    "convert": ("models", "write a model as plain ONNX", _add_convert_options),
    "build": ("models", "build a model's engine ahead of time", _add_build_options),
    "cameras": ("cameras", "list the cameras and their modes", None),
    "doctor": ("doctor", "check this machine, and say how to fix problems", _add_doctor),
}


def parse(arguments: Sequence[str]) -> argparse.Namespace:
    # With no abbreviations, a later flag cannot break a script.
    parser = _Parser(
        prog="viewfinder",
        description="Real-time camera vision on TensorRT, straight from the maker's model file.",
        allow_abbrev=False,
    )
    parser.add_argument("--version", action=_Version, nargs=0, help="show the version and exit")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND")
    for name, (module, text, add_options) in _COMMANDS.items():
        described = f"{text[0].upper()}{text[1:]}."
        command = commands.add_parser(name, help=text, description=described, allow_abbrev=False)
        command.set_defaults(command=f"{module}.{name}")
        if add_options:
            add_options(command)
    options, others = parser.parse_known_args(arguments)
    if "sources" in options and not any(re.match("-.", word) for word in others):
        options.sources += others  # argparse stops taking them at a flag
    elif others:
        parser.error(f"unrecognized arguments: {' '.join(others)}")
    if "command" not in options:
        parser.exit(2, parser.format_help())
    return options
