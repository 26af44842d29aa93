"""A card: one TOML file that says where a model's files are and how to run them."""

import re
from dataclasses import replace
from importlib.resources import files
from pathlib import Path

from ..core.errors import ViewfinderError
from ..core.registry import plugin_stages
from ..core.table import Table
from ..importers import FORMATS, format_of
from ..tasks import TASKS
from .download import Published
from .model import Model

CARDS = Path(str(files("viewfinder.models")))

# No user name or password: those would end up in messages.
_URL = re.compile(r"https?://[^\s@/]+/[^\s@]*", re.IGNORECASE)
_WHEEL = re.compile(r"\w[\w.]*-\w[\w.!+]*(-\w[\w.]*){3}\.whl")


def read_card(card: Table, owner: Model | None = None) -> Model:
    """Read a card into a `Model`. With `owner`, `card` is that model's [detector] table."""
    card.take("summary", str, "")
    importer = card.choice("importer", FORMATS, owner.importer if owner else None)
    listed, roles, network = (
        card.table("files"),
        FORMATS[importer].suffixes,
        card.table("network", {}),
    )
    name, plugin_stage = ("blaze", "") if owner else _task(card, importer, network)
    task = TASKS[name or "detect"]
    if importer == "darknet" and network.rest:
        raise card.error("importer", "is darknet, which takes no [network].")
    request = task.read_network(network)._replace(task=name)
    if request.tensors and importer == "tflite":
        raise network.error("tensors", "is for ONNX files and frozen graphs. Leave it out.")
    settings = card.table("settings", {})
    if owner and (others := settings.rest.keys() - {"size", "letterbox"}):
        raise settings.error(min(others), "is the whole model's. Move it to [settings].")
    model = Model(
        name=f"{owner.name} detector" if owner else card.path.stem,
        importer=importer,
        files={role: _file(listed, role) for role in roles},
        plugin_stage=plugin_stage,
        request=request,
        labels=_labels(card),
        settings=task.settings.updated(settings.rest, str(card.path)),
        cards=(card.path,),
    )
    weights = Path(model.files["weights"].name)
    if (named := format_of(weights)) not in (None, importer):
        raise card.error("importer", f"is {importer}, but {weights} is for {named}. Change one.")
    if task.detector_keypoints:
        model = replace(model, detector=read_card(card.table("detector"), model))
    listed.finish(" and ".join(roles))
    card.finish("format, summary, importer, task, stage, labels, files, network or settings")
    return model


def _task(card: Table, importer: str, network: Table) -> tuple[str, str]:
    """The task's name, which is empty if the file is to show it, and that of a plugin's stage."""
    if card.rest.keys() >= {"task", "stage"}:
        raise card.error("", "has both task and stage. Keep one.")
    key = "task" if "task" in card.rest else "stage"
    names = {
        task.card[1]: name for name, task in TASKS.items() if task.card and task.card[0] == key
    }
    if key == "stage":
        names = {"detector": "", **names, **dict.fromkeys(plugin_stages(), "plugin")}
    try:
        chosen = card.choice(key, names, "detector")
    except ViewfinderError as error:
        remedy = " For a plugin's, pass --plugin." if key == "stage" else ""
        raise ViewfinderError(f"{error}{remedy}") from None
    if not (name := names[chosen]):
        is_openpose = str(network.rest.get("layout")).strip().lower() == "openpose"
        return FORMATS[importer].task or ("openpose" if is_openpose else ""), ""
    if importer not in TASKS[name].importers:
        takes = " or ".join(TASKS[name].importers)
        raise card.error(key, f"is {chosen}, which takes the importer {takes}, and not {importer}.")
    return name, chosen if name == "plugin" else ""


def _labels(card: Table) -> Path | tuple[str, ...] | None:
    if isinstance(card.rest.get("labels"), list):
        return card.items("labels", str)
    name = card.take("labels", str, "")
    return find_labels(name, card.path.parent) if name else None


def find_labels(name: str | Path, folder: Path = Path()) -> Path:
    """A label file in `folder`, or else one of the built-in lists, such as coco.txt."""
    path = folder / Path(name).expanduser()
    return CARDS / name if not path.exists() and (CARDS / name).is_file() else path


def _file(listed: Table, role: str) -> Path | Published:
    if not isinstance(listed.rest.get(role), dict):
        return listed.path.parent / Path(listed.take(role, str)).expanduser()
    table = listed.table(role)
    name, sha256 = table.take("name", str), table.take("sha256", str).strip().lower()
    places = "url", "wheel", "member", "source"
    url, wheel, member, source = (table.take(key, str, "").strip() for key in places)
    megabytes = table.take("megabytes", int, 0)
    table.finish("name, sha256, megabytes, and one of url, wheel with member, and source")
    if not re.fullmatch(r"\w[\w .+-]*", name):
        raise table.error("name", "must be a plain file name, with no folder.")
    if not re.fullmatch(r"[0-9a-f]{64}", sha256):
        raise table.error("sha256", "must be 64 hexadecimal digits, as sha256sum prints them.")
    if wheel and not (_WHEEL.fullmatch(wheel) and member and not url):
        raise table.error("wheel", "must be a wheel's whole file name, with a member and no url.")
    if (url or not (wheel or source)) and not _URL.fullmatch(url):
        raise table.error("url", "must be an http or https address with no user name or password.")
    return Published(name, sha256, url, wheel, member, source, megabytes)
