"""Built networks on disk: a folder for each `BuildConfig`, and in it one for each target."""

import hashlib
import json
import shutil
import zlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from pathlib import Path

from ..catalog.hashes import sha256
from ..core.files import cache_folder, slug
from ..graph.spec import ModelSpec
from ..importers import FORMATS, Request, companions, sidecars
from ..runtime.contract import Target

FORMAT = 1
CHECK_VERSION = 1  # raise it when the check gets stricter, so that cached builds face it too
_CHECK_RECORD = "check.json"
_MANIFEST = "manifest.json"


class Stale(Exception):
    """A build exists but cannot be used. The message is a clause that says why."""


def digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:24]


def fingerprint(importer: str, files: Mapping[str, Path]) -> str:
    """A digest of a model's files, by their content and never by name or time."""
    hashes = {role: sha256(path) for role, path in files.items()}
    return digest(importer, hashes, [sha256(path) for path in companions(importer, files)])


@dataclass(frozen=True)
class BuildConfig:
    """Everything that determines the graph to build, and so its key in the cache."""

    importer: str
    files: Mapping[str, Path]
    request: Request
    precision: str
    in_full: Sequence[str] = ()  # layers that stay in FP32
    int8_ranges: Mapping[str, float] = field(default_factory=dict)  # by node that runs in INT8
    plugins: Mapping[str, str] = field(default_factory=dict)  # layer plugins' digests, by origin
    probes: str = ""  # "samples" for an output from each layer, and "all" for their peaks too
    max_batch: int = 1  # above 1, the batch axis is free, for up to so many frames

    def key(self) -> str:
        described = [sha256(path) for path in sidecars(self.importer, self.files)]
        source = fingerprint(self.importer, self.files), described, FORMATS[self.importer].version
        tuning = self.precision, sorted(self.in_full), self.int8_ranges, self.probes, self.max_batch
        return digest(FORMAT, source, self.request, tuning, list(self.plugins.values()))


@dataclass(frozen=True)
class CheckRecord:
    """How one network was built in the end, and how near to the CPU's its outputs came."""

    precision: str
    in_full: Sequence[str] = ()  # the layers that the check kept in FP32
    reason: str = ""  # why those, or why the precision is not the one asked for, as a clause
    errors: Mapping[str, float] = field(default_factory=dict)  # by output
    limits: Mapping[str, float] = field(default_factory=dict)
    unchecked: str = ""  # why there was nothing to compare it with, if so

    def save(self, folder: Path) -> None:
        (folder / _CHECK_RECORD).write_text(json.dumps(asdict(self), indent=2))

    @property
    def margins(self) -> str:
        """Each output's error beside its limit, for a person."""
        pairs = sorted(self.errors.items())
        return ", ".join(f"{name} {e:.2%} (limit {self.limits[name]:.2%})" for name, e in pairs)


def check_records(folder: Path) -> dict[str, CheckRecord]:
    """A build's check records: the main network's under "", and its heads' by name."""
    paths = {"": folder / _CHECK_RECORD}
    paths |= {path.parent.name: path for path in sorted(folder.glob(f"*/{_CHECK_RECORD}"))}
    return {head: CheckRecord(**json.loads(path.read_text())) for head, path in paths.items()}


class Entry:
    def __init__(self, config: BuildConfig, target: Target) -> None:
        self._target = target
        name = "-".join(map(slug, target))
        self.folder = cache_folder() / "engines" / config.key() / name
        self.timings = cache_folder() / "timings" / f"{name}.bin"
        # One build at a time on a GPU: they share its timings, and would disturb each other's.
        shared = self.timings if target.backend == "tensorrt" else self.folder.parent
        self.lock = shared.with_suffix(".lock")

    def read(self) -> ModelSpec | None:
        """The cached build's spec, or None if this config was never built for this back end."""
        if not self.folder.exists():
            for other in self.folder.parent.glob(f"{self._target.backend}-*/{_MANIFEST}"):
                self._check(other.parent)
            return None
        return self._check(self.folder)

    def _check(self, folder: Path) -> ModelSpec:
        try:
            manifest = json.loads((folder / _MANIFEST).read_text())
            if (target := Target(*manifest["target"])) != self._target:
                raise Stale(f"the cached build is for {target}")
            if manifest.get("check") != CHECK_VERSION:
                raise Stale("the cached build is from another release of Viewfinder")
            for name, (size, checksum) in manifest["files"].items():
                if (found := (folder / name).stat().st_size) != size:
                    raise Stale(f"the cached build has {found:,} bytes of its {size:,}")
                if _checksum(folder / name) != checksum:
                    raise Stale("the cached build is damaged")
            return ModelSpec.from_text(manifest["description"])
        except (OSError, ValueError, KeyError, TypeError):
            raise Stale("the cached build is incomplete") from None

    @contextmanager
    def scratch(self) -> Iterator[Path]:
        """An empty folder to build in. Hold the lock."""
        folder = self.folder.with_name(f".part-{self.folder.name}")
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        try:
            yield folder
        finally:
            shutil.rmtree(folder, ignore_errors=True)

    def commit(self, scratch: Path, spec: ModelSpec) -> None:
        files = {str(p.relative_to(scratch)): p for p in scratch.rglob("*") if p.is_file()}
        manifest = {
            "format": FORMAT,
            "check": CHECK_VERSION,
            "target": self._target,
            "description": spec.to_text(),
            "files": {name: (p.stat().st_size, _checksum(p)) for name, p in files.items()},
        }
        (scratch / _MANIFEST).write_text(json.dumps(manifest, indent=2))
        shutil.rmtree(self.folder, ignore_errors=True)
        scratch.rename(self.folder)


def _checksum(path: Path) -> int:
    checksum = 0
    with path.open("rb") as file:
        while chunk := file.read(1 << 22):
            checksum = zlib.crc32(chunk, checksum)
    return checksum
