"""A service's file, and `serve --check`."""

import re

import pytest

from tests.support.data import ROOT
from viewfinder.core.errors import Mistakes
from viewfinder.core.passwords import _KNOWN
from viewfinder.service.config import read_config

GOOD = """\
format = 1
models = ["yolov4-tiny"]
redact = ["person"]
settings.score = 0.4
settings.yolov4-tiny.size = 608

[cameras.Door]
source = "rtsp://viewer:${DOOR_PASSWORD}@door.example/1"
lines.entrance = [0.1, 0.6, 0.9, 0.6]

[cameras.desk]
source = 0
models = "faces"
redact = ["face"]
settings = { track = true }
zones."in tray" = [[0, 0], [1, 0], [1, 1]]

[output]
folder = "viewfinder-data"

[web]
listen = "127.0.0.1:8080"
"""


@pytest.fixture
def file(tmp_path, monkeypatch):
    monkeypatch.setenv("DOOR_PASSWORD", "p@ss/word#1")
    (path := tmp_path / "service.toml").write_text(GOOD)
    yield path
    _KNOWN.clear()


def test_cameras_inherit_what_they_do_not_say(file):
    config = read_config(file)
    door, desk = config.cameras
    assert (door.name, desk.source, config.folder) == ("Door", "0", file.parent / "viewfinder-data")
    assert door.source == "rtsp://viewer:p%40ss%2Fword%231@door.example/1"
    [tiny], [faces] = door.config.choice.models(), desk.config.choice.models()
    assert (tiny.settings.score, tiny.settings.size, tiny.settings.track) == (
        0.4,
        (608, 608),
        False,
    )
    assert (faces.settings.score, faces.settings.track, desk.config.redact) == (
        0.4,
        True,
        ("face",),
    )
    assert [place.name for place in (*door.places, *desk.places)] == ["entrance", "in tray"]
    assert "word" not in repr(config)


def test_a_cameras_setting_wins_over_the_tops_for_one_model(file):
    file.write_text(GOOD.replace("[cameras.Door]", "[cameras.Door]\nsettings.size = 320"))
    [tiny] = read_config(file).cameras[0].config.choice.models()
    assert tiny.settings.size == (320, 320)


def test_a_file_saved_on_windows(file):
    expected = read_config(file).cameras
    text = GOOD.replace("source", "Source").replace("[web]", "[Web]")
    file.write_text(text, "utf-8-sig", newline="\r\n")
    assert read_config(file).cameras == expected


def test_check_starts_nothing(cli, file):
    assert cli("serve", file, "--check")[::2] == (0, f"{file} has 2 cameras, and no mistake.\n")
    assert [*file.parent.iterdir()] == [file]
    assert cli("serve", ROOT / "examples/service.toml", "--check")[0] == 0


MISTAKES = [
    ("0.4", '"high"', "settings: score is 'high'"),
    ("DOOR_PASSWORD", "UNSET", r"cameras.Door.source needs \$\{UNSET\}"),
    ("0.9, 0.6]", "0.1, 0.6]", "cameras.Door.lines.entrance has no length"),
    ('"faces"', '"face"', r"cameras.desk.models\[1\]: There is no model .* Did you mean faces"),
    ("source = 0", "sauce = 0", "cameras.desk.sauce is not a known key. Use models"),
    ("[1, 1]]", "[0, 1], [1, 1]]", "cameras.desk.zones.in tray crosses itself"),
    ('folder = "viewfinder-data"', "max_size = 5", "output.max_size must be a size"),
    ("127.0.0.1:8080", "here", "web.listen: The address"),
]


def test_check_names_every_mistake_by_its_key(cli, file):
    text = GOOD
    for old, new, _ in MISTAKES:
        text = text.replace(old, new)
    file.write_text(text)
    status, _, messages = cli("serve", file, "--check")
    assert status == 2 and "cameras.desk.source is missing" in messages
    assert [message for *_, message in MISTAKES if not re.search(message, messages)] == []
    assert len(messages.splitlines()) == len(MISTAKES) + 1


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("127.0.0.1", "0.0.0.0", "web.token is needed"),
        ("[web]", '[web]\nhosts = ["cam.example"]', "web.token is needed"),
        ("[web]", '[web]\ntoken = "short"', "web.token must have 16"),
        ("[web]", '[web]\ntoken = "$A_TOKEN_IN_THE_ENVIRONMENT"', "web.token has a .NAME with no"),
        ("${DOOR_PASSWORD}", "$DOOR_PASSWORD", "source has a .NAME with no braces"),
        ("[web]", '[web]\nhosts = ["cam.example:8443"]', "web.hosts must be names alone"),
        ("door.example", "door.example:abc", "Door.source must be an address"),
        ("track = true", 'classes = ["fase"]', "cameras.desk.settings.*no class 'fase'"),
        ("track = true", "count = 1", "cameras.desk.redact.*only its best 1"),
        ('"viewfinder-data"', '"service.toml"', "output.folder is a file"),
        ("source = 0", 'source = "~nobody-at-all/a.mp4"', "cameras.desk.source is no camera"),
        ('["face"]', '["dog"]', "cameras.desk.redact: No model finds 'dog'"),
        ("yolov4-tiny.size", "other.size", "settings.*other.size names no model"),
        ("source = 0", 'source = "nothing.mp4"', "cameras.desk.source is no camera"),
        ("source = 0", 'source = "demo"\nfps = 5', "cameras.desk is no local camera"),
        ("source = 0", 'source = 0\nlines."In Tray" = [0, 0, 1, 1]', "cameras.desk: Two lines"),
        ("source = 0", 'source = 0\npush = "http://a/b"', "cameras.desk.push must be an address"),
        ("source = 0", "source = 0\nstride = 0.5", "stride must be a whole number"),
        ("[cameras.desk]", '[cameras."a\\nb"]', "printable letters"),
        ("[output]", '[mqtt]\nurl = "${DOOR_PASSWORD}"\n[output]', "mqtt.url must be an address"),
        ("[output]", "[webhook]\n[output]", "webhook.url is missing. Add it, as text"),
        ("[output]", "[[output]]", "output must be a table"),
    ],
)
def test_mistakes(file, old, new, message):
    file.write_text(GOOD.replace(old, new))
    with pytest.raises(Mistakes, match=message) as raised:
        read_config(file)
    assert "word#1" not in str(raised.value)
