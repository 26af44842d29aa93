import os

import hypothesis
import pytest

from tests.support import data, markers, media
from viewfinder import ViewfinderError
from viewfinder.catalog.download import DownloadFailed
from viewfinder.runtime import open_backend

hypothesis.settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
hypothesis.settings.load_profile("seeded")
os.environ["MESA_GLES_VERSION_OVERRIDE"] = "3.0"  # so that nothing newer slips in


@pytest.fixture(scope="session", autouse=True)
def session_cache(tmp_path_factory):
    """Builds last for one run. Only TensorRT's timings are kept, since they take minutes."""
    folder = tmp_path_factory.mktemp("cache")
    (data.KEPT / "timings").mkdir(parents=True, exist_ok=True)
    (folder / "timings").symlink_to(data.KEPT / "timings")
    os.environ["VIEWFINDER_CACHE"] = str(folder)
    os.environ.pop("VIEWFINDER_MODELS", None)


@pytest.fixture
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("VIEWFINDER_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture(scope="session")
def gpu():
    try:
        return open_backend("tensorrt")
    except ViewfinderError as error:
        pytest.skip(f"needs a GPU: {str(error).partition(': ')[2].partition('. To')[0]}")


@pytest.fixture(scope="session")
def cpu():
    return open_backend("onnxruntime")


@pytest.fixture(scope="session", params=["cpu", "gpu"])
def backend(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(scope="session")
def extra_data():
    if not data.EXTRA.is_dir():
        pytest.skip("needs the optional test data: see docs/testing.md")
    return data.EXTRA


def _downloaded(fetch):
    try:
        return fetch()
    except DownloadFailed as error:
        pytest.skip(f"needs the package index: {error}")


@pytest.fixture(scope="session")
def tiny():
    return _downloaded(data.yolov4_tiny)


@pytest.fixture(scope="session")
def demo():
    return _downloaded(data.demo_clip)


@pytest.fixture(scope="session")
def photos(demo):
    return [picture for _, picture in media.read_video(demo, "bgr24", step=120)]


@pytest.fixture(scope="session")
def model(tmp_path_factory):
    return markers.write_model(tmp_path_factory.mktemp("model"))


@pytest.fixture(scope="session")
def video(tmp_path_factory):
    """Thirty frames of markers, in one second."""
    return media.write_video(tmp_path_factory.mktemp("video") / "markers.mp4", markers.clip(30))


def pytest_terminal_summary(terminalreporter):
    reasons = [report.longrepr[2] for report in terminalreporter.stats.get("skipped", [])]
    if reasons:
        terminalreporter.section("skipped")
    for reason in sorted(set(reasons)):
        terminalreporter.line(f"{reasons.count(reason):4} {reason.removeprefix('Skipped: ')}")
