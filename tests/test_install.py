"""Viewfinder as pip installs it, away from the checkout."""

import json
import os
import shutil
import subprocess
import sys
import sysconfig
import venv
import zipfile
from pathlib import Path

import pytest

from tests.support.data import ROOT
from viewfinder import bootstrap


def run(*command, cwd=None):
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """The working tree as a fresh repository, so that uncommitted work is tested too."""
    folder = tmp_path_factory.mktemp("repository")
    litter = shutil.ignore_patterns(".*", "__pycache__", "*.egg-info", "build", "output", "*.mp4")
    shutil.copytree(ROOT, folder, ignore=litter, dirs_exist_ok=True)
    identity = "-c", "user.name=test", "-c", "user.email=", "-c", "commit.gpgsign=false"
    for step in ["init"], ["add", "."], [*identity, "commit", "-m", "test"]:
        run("git", *step, cwd=folder)
    return folder


def install_and_use(requirement, folder, model, video):
    """Dependencies are borrowed from this environment; its link to the checkout is not."""
    venv.create(folder / "venv")
    [site] = (folder / "venv").glob("lib/*/site-packages")
    (site / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    python, program = folder / "venv/bin/python", folder / "venv/bin/viewfinder"
    run(python, "-m", "pip", "install", "--no-deps", "--ignore-installed", requirement, cwd=folder)
    home = run(python, "-c", "import viewfinder; print(viewfinder.__file__)", cwd=folder)
    assert Path(home.strip()).is_relative_to(site)
    assert "traffic" in run(program, "models", cwd=folder)
    outputs = "--headless", "--results", "-", "--screenshot", "a.png"
    lines = run(program, "run", video, "-m", model, *outputs, cwd=folder).splitlines()
    assert [len(json.loads(line)["objects"]) for line in lines] == [2] * 30
    assert (folder / "a.png").is_file()


@pytest.mark.slow
def test_a_wheel_is_whole_and_runs(repository, tmp_path, model, video, empty_cache):
    run(sys.executable, "-m", "pip", "wheel", "--no-deps", "-w", tmp_path, repository)
    [wheel] = tmp_path.glob("*.whl")
    packed = {name for name in zipfile.ZipFile(wheel).namelist() if ".dist-info" not in name}
    sources = run(
        "git", "ls-files", "app", "models", "pipelines", "plugins", "shaders", cwd=repository
    )
    assert packed == {f"viewfinder/{name.removeprefix('app/')}" for name in sources.split()}
    install_and_use(wheel, tmp_path, model, video)


@pytest.mark.slow
def test_an_install_from_a_git_url_runs(repository, tmp_path, model, video):
    install_and_use(f"git+file://{repository}", tmp_path, model, video)


def test_without_the_right_to_install_the_one_command_is_printed(tmp_path, monkeypatch, capfd):
    (tmp_path / "apt-get").touch(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(os, "geteuid", lambda: 1000)
    bootstrap.install_system_packages(bootstrap.TO_TEST)
    assert (
        "Run: sudo apt-get install -y -qq git x11-xkb-utils xdotool xvfb" in capfd.readouterr().err
    )
