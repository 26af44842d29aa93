"""A card: one TOML file that says where a model's files are and how to run them."""

import re
from dataclasses import replace
from importlib.resources import files
from pathlib import Path

from ..core.errors import ViewfinderError
from ..core.registry import plugin_stages
from ..core.table import Table
from ..importers import FORMATS, MASK_RCNNS, Request, format_of
from .download import Published
from .model import Model
from .network import FAMILIES, STAGES, default_settings, read_network

CARDS = Path(str(files("viewfinder.models")))

# No user name or password: those would end up in messages.
_URL = re.compile(r"https?://[^\s@/]+/[^\s@]*", re.IGNORECASE)
_WHEEL = re.compile(r"\w[\w.]*-\w[\w.!+]*(-\w[\w.]*){3}\.whl")


def read_card(card: Table, owner: Model | None = None) -> Model:
    """Read a card into a `Model`. With `owner`, `card` is that model's [detector] table."""
    card.take("summary", str, "")
    importer = card.choice("importer", FORMATS, owner.importer if owner else None)
    stage = "blaze" if owner else _stage(card)
    if importer in MASK_RCNNS and stage != "detector":
        raise card.error("stage", "cannot be chosen for a Mask R-CNN. Leave it out.")
    listed, roles = card.table("files"), FORMATS[importer].suffixes
    request, keypoints = read_network(card.table("network", {}), importer, stage)
    if importer == "darknet" and request != Request():
        raise card.error("importer", "is darknet, which takes no [network] and no other stage.")
    if importer != "tflite" and stage != "detector" and stage in STAGES:
        raise card.error("stage", f"is {stage}, which takes MediaPipe's TFLite files.")
    settings = card.table("settings", {})
    if owner and (others := settings.rest.keys() - {"size", "letterbox"}):
        raise settings.error(min(others), "is the whole model's. Move it to [settings].")
    model = Model(
        name=f"{owner.name} detector" if owner else card.path.stem,
        importer=importer,
        files={role: _file(listed, role) for role in roles},
        stage=stage,
        request=request,
        labels=_labels(card),
        keypoints=keypoints,
        settings=default_settings(importer, stage).updated(settings.rest, str(card.path)),
        cards=(card.path,),
    )
    weights = Path(model.files["weights"].name)
    if (named := format_of(weights)) not in (None, importer):
        raise card.error("importer", f"is {importer}, but {weights} is for {named}. Change one.")
    if stage in FAMILIES:
        model = replace(model, detector=read_card(card.table("detector"), model))
    listed.finish(" and ".join(roles))
    card.finish("format, summary, importer, stage, labels, files, network or settings")
    return model


def _stage(card: Table) -> str:
    try:
        return card.choice("stage", [*STAGES, *plugin_stages()], "detector")
    except ViewfinderError as error:
        raise ViewfinderError(f"{error} For a plugin's, pass --plugin.") from None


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
    table.finish("name, sha256, and one of url, wheel with member, and source")
    if not re.fullmatch(r"\w[\w .+-]*", name):
        raise table.error("name", "must be a plain file name, with no folder.")
    if not re.fullmatch(r"[0-9a-f]{64}", sha256):
        raise table.error("sha256", "must be 64 hexadecimal digits, as sha256sum prints them.")
    if wheel and not (_WHEEL.fullmatch(wheel) and member and not url):
        raise table.error("wheel", "must be a wheel's whole file name, with a member and no url.")
    if (url or not (wheel or source)) and not _URL.fullmatch(url):
        raise table.error("url", "must be an http or https address with no user name or password.")
    return Published(name, sha256, url, wheel, member, source)
