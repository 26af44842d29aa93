"""The JSON files that Hugging Face's transformers and timm leave beside a model."""

import json
from pathlib import Path
from typing import Any

from ..core.errors import ViewfinderError
from ..core.files import read_text
from ..core.geometry import Size
from . import MAX_CLASSES, Pixels
from .notes import Notes, as_labels

_CONFIG, _PREPROCESSOR = "config.json", "preprocessor_config.json"
_TASKS = {
    "ForObjectDetection": "detect",
    "ForImageClassification": "classify",
    "ForSemanticSegmentation": "semantic",
}
_CUBIC = 1, 3  # Pillow's numbers for Lanczos, which is much the same, and for bicubic
_WHOLE_FROM = 384  # ConvNeXt's processor stretches a picture to such a side, and crops none off
_CAMERA = 16 / 9  # the shape of the input, where the processor would keep each picture's own


def config_files(model: Path) -> list[Path]:
    """Those that exist. The hub keeps them above a folder named onnx."""
    folder = model.absolute().parent
    if folder.name == "onnx" and not (folder / _CONFIG).is_file():
        folder = folder.parent
    return [path for name in (_CONFIG, _PREPROCESSOR) if (path := folder / name).is_file()]


def read_configs(model: Path, is_transformers: bool, classes: int | None) -> Notes:
    """What the files say, if they are this model's.

    `is_transformers` is whether its input has that library's name, and `classes` is the length of
    its only output.
    """
    paths = {path.name: path for path in config_files(model)}
    try:
        if is_transformers and len(paths) == 2:
            return _of_transformers(*(json.loads(read_text(path)) for path in paths.values()))
        if classes and _CONFIG in paths and '"pretrained_cfg"' in _start_of(paths[_CONFIG]):
            config = json.loads(read_text(paths[_CONFIG]))
            return _of_timm(config) if config["num_classes"] == classes else Notes()
    except (ArithmeticError, AttributeError, LookupError, RecursionError, TypeError, ValueError):
        raise ViewfinderError(
            f"{' or '.join(map(str, paths.values()))} is not as Hugging Face writes it. "
            "Fetch it again, or move it away and write a card."
        ) from None
    return Notes()


def require_preprocessor(model: Path) -> None:
    """Refuse a model of transformers that has come without the file that describes its input."""
    paths = config_files(model)
    if [path.name for path in paths] == [_CONFIG] and "pretrained_cfg" not in _start_of(paths[0]):
        raise ViewfinderError(
            f"{paths[0].with_name(_PREPROCESSOR)} is missing, and says how to prepare a picture. "
            "Fetch it with the model, or give the range of pixels in a card."
        )


def _start_of(path: Path) -> str:
    """Enough to tell timm's file from any other program's of that name."""
    with path.open(encoding="latin-1") as file:
        return file.read(1 << 22)


def _of_transformers(config: dict[str, Any], processor: dict[str, Any]) -> Notes:
    architecture = (config.get("architectures") or [""])[0]
    task = next((task for ending, task in _TASKS.items() if ending in architecture), "")
    names = {int(index): name for index, name in config.get("id2label", {}).items()}
    count = max(names, default=-1) + 1
    if count > MAX_CLASSES:
        raise ValueError
    size, crop = _size_and_crop(processor)
    return Notes(
        maker="huggingface",
        task=task,
        labels=as_labels(names.get(index, "???") for index in range(count)),
        size=size,
        pixels=_pixels(processor),
        resize=_resize(is_cubic=processor.get("resample") in _CUBIC),
        crop=crop,
        crops_stretched="height" in _size(processor),
        is_multi_label=config.get("problem_type") == "multi_label_classification",
    )


def _pixels(processor: dict[str, Any]) -> Pixels:
    factor = processor.get("rescale_factor", 1 / 255) if processor.get("do_rescale", True) else 1
    black = -1 if processor.get("rescale_offset") or processor.get("offset") else 0
    pixels = Pixels((black, black + round(255 * float(factor), 6)))
    if processor.get("do_flip_channel_order"):
        pixels = pixels._replace(order="bgr")
    if not processor.get("do_normalize", "image_mean" in processor):
        return pixels
    mean, std = _channels(processor["image_mean"]), _channels(processor["image_std"])
    if processor.get("include_top"):  # EfficientNet's divides by it twice
        std = tuple(value**2 for value in std)
    return pixels._replace(mean=mean, std=std)


def _resize(is_cubic: bool) -> str:
    return "pillow-bicubic" if is_cubic else "pillow-bilinear"


def _channels(values: Any) -> tuple[float, ...]:
    red, green, blue = map(float, values if isinstance(values, list) else [values] * 3)
    return red, green, blue


def _size(processor: dict[str, Any]) -> dict[str, Any]:
    size = processor.get("size") or {}
    if isinstance(size, dict):
        return size
    # Files from before 2023 give one number, whose meaning depends on the processor.
    is_deit = "deit" in str(processor.get("feature_extractor_type")).lower()
    if processor.keys() & {"max_size", "crop_pct", "crop_size"} and not is_deit:
        return {"shortest_edge": size, "longest_edge": processor.get("max_size")}
    return _sides(size)


def _size_and_crop(processor: dict[str, Any]) -> tuple[Size | None, float]:
    size, crop_size = _size(processor), processor.get("crop_size")
    if not size:
        return None, 0
    if processor.get("do_center_crop") and crop_size:
        cropped = _sides(crop_size)
        resized = size.get("shortest_edge") or size["height"]
        return (int(cropped["width"]), int(cropped["height"])), cropped["height"] / resized
    if size.get("height"):
        return (int(size["width"]), int(size["height"])), 0
    if not (short := int(size.get("shortest_edge") or 0)):
        return None, 0
    if processor.get("crop_pct"):
        return (short, short), float(processor["crop_pct"]) if short < _WHOLE_FROM else 0
    long = min(round(short * _CAMERA), int(size.get("longest_edge") or 2 * short))
    return (long, round(long / _CAMERA)), 0


def _sides(size: Any) -> dict[str, Any]:
    return size if isinstance(size, dict) else {"width": size, "height": size}


def _of_timm(config: dict[str, Any]) -> Notes:
    own = config["pretrained_cfg"]
    _, height, width = map(int, own["input_size"])
    names = config.get("label_names")
    return Notes(
        maker="huggingface",
        task="classify",
        labels=as_labels(names) if isinstance(names, list) else (),
        size=(width, height),
        pixels=Pixels(mean=_channels(own["mean"]), std=_channels(own["std"])),
        resize=_resize(is_cubic=own.get("interpolation") == "bicubic"),
        crop=float(own["crop_pct"]),
        crops_stretched=own.get("crop_mode") == "squash",
    )
