import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support import data, markers, media
from viewfinder.core.passwords import redacted, scrubbed, without_secrets_of


@given(st.text(min_size=1, max_size=40), st.sampled_from(["host", "[::1]:554/a?b=1"]))
def test_any_password_before_a_host_is_hidden(password, host):
    assert redacted(f"rtsp://me:{password}@{host}") == f"rtsp://me:***@{host}"


keys = st.from_regex(r"[a-z][a-z_-]{0,11}", fullmatch=True)
secrets = st.from_regex(r"Q[A-Za-z0-9._~+/%=-]{0,30}Z", fullmatch=True)


@given(keys, secrets, st.sampled_from(["{}", "a=1&{}", "{}&a=1"]))
def test_a_value_of_a_query_is_hidden_whatever_its_key(key, secret, query):
    url = f"https://host/a?{query}"
    assert redacted(url.format(f"{key}={secret}")) == url.format(f"{key}=***")
    assert "Q" not in scrubbed(f"Cannot read {url.format(f'{key}={secret}')}: no answer.")


@given(keys, secrets, st.sampled_from(["{}", "'{} Q'", '"Q, {}"']))
def test_a_property_of_a_pipeline_is_hidden_unless_known_to_be_harmless(key, secret, quoting):
    pipeline = f"gst:somesrc x-{key}={{}} ! decodebin"
    assert redacted(pipeline.format(quoting.format(secret))) == pipeline.format("***")


@given(st.text(max_size=60), st.sampled_from(["", "gst:", "rtsp://", "http://h/?"]))
def test_any_text_can_be_redacted(text, start):
    assert redacted(start + text).startswith(start)


@pytest.mark.parametrize(
    ("source", "shown"),
    [
        ("http://h/a.cgi?user=me&PWD=1234&b=2", "http://h/a.cgi?user=***&PWD=***&b=2"),
        ("http://h/?jwt=x1&authorization=x2&fps=5", "http://h/?jwt=***&authorization=***&fps=5"),
        ("http://h/?id=123456789", "http://h/?id=***"),
        ("http://h/a?t0ken#fragment", "http://h/a?***"),
        ("rtsp://h/user=me_password=x1_channel=1", "rtsp://h/user=***"),
        ("http://h:81/a?user=me@x.example&t0ken", "http://h:81/a?user=***&***"),
        ("http://me:pw@h/a?user=me@x.example&t0ken", "http://me:***@h/a?user=***&***"),
        ("rtsps://h:7441/5nPr7RCmueGTKMP7?enableSrtp", "rtsps://h:7441/***?***"),
        ("http://h/123e4567-e89b-12d3-a456-426614174000/a.m3u8", "http://h/***/a.m3u8"),
        ("rtsp://t0ken@h/a", "rtsp://***@h/a"),
        ("gst:rtspsrc user-id=me user-pw='a b' ! b", "gst:rtspsrc user-id=*** user-pw=*** ! b"),
        (
            "gst:a location=rtsp://h/a?k=x user-pw = P@s&s",
            "gst:a location=rtsp://h/a?k=*** user-pw =***",
        ),
        ('gst:a extra-headers="h,Authorization=\\"Bearer x\\"" ! b', "gst:a extra-headers=*** ! b"),
        ("gst:a extra-headers=h,Authorization=Bearer x ! b", "gst:a extra-headers=*** *** ! b"),
    ],
)
def test_secrets_as_values(source, shown):
    assert redacted(source) == shown


@pytest.mark.parametrize(
    "source",
    [
        "rtsp://h:554/cam/realmonitor?channel=1&subtype=0",
        "gst:v4l2src device=/dev/video2 ! image/jpeg,width=1920,framerate=30/1 ! jpegdec",
        "gst:filesrc location=a.mp4 ! x264enc key-int-max=30",
        "clips/what?x=y.mp4",
        "rtsp://frontdoorcamera01/h264Preview_01_main",
        "http://h/surveillancestation/20261229153000123.mp4",
    ],
)
def test_what_holds_no_secret_is_shown_whole(source):
    assert redacted(source) == source


def test_a_message_loses_the_bits_that_it_quotes():
    pipeline = "gst:a user-pw='two word'"
    assert without_secrets_of(pipeline, 'no element "word"') == 'no element "***"'
    assert scrubbed("It must be KEY=VALUE") == "It must be KEY=VALUE"


def test_sources_that_look_alike_are_told_apart(cli, model, server, tmp_path):
    clip = media.write_video(tmp_path / "a.mkv", markers.clip(2)).read_bytes()
    server.files = {"/a?jwt=s3cret": clip, "/a?jwt=s3cond": clip}
    urls = [server.url + path for path in server.files]
    status, output, messages = cli("run", *urls, "-m", model, "--headless", "--results", "-")
    sources = sorted(json.loads(line)["source"] for line in output.splitlines())
    shown = f"{server.url}/a?jwt=***"
    assert (status, sources) == (0, [shown, shown, f"{shown} (2)", f"{shown} (2)"])
    assert "s3c" not in messages and f"{shown} (2): 2 frames" in messages


@pytest.mark.parametrize(
    "arguments",
    [
        ("run", "demo", "rtsp://me:s3cret@127.0.0.1/a"),
        ("run", "-m", "rtsp://me:s3cret@127.0.0.1/a"),
        ("run", "me:s3cret@127.0.0.1/a", "--headless"),
        ("run", "ftp://me:s3cret@127.0.0.1/a", "--headless"),
        ("run", "rtsp://me:s3cret@127.0.0.1/a", "--headless", "--fps", "5"),
    ],
)
def test_a_slip_on_the_command_line_shows_no_password(cli, arguments):
    status, _, messages = cli(*arguments)
    assert status == 2 and "s3cret" not in messages


def test_the_cards_addresses_stay_whole_for_whoever_must_fetch_them_by_hand():
    cards = "".join(path.read_text() for path in (data.ROOT / "models").glob("*.toml"))
    addresses = " ".join(re.findall(r'https://[^"\s]+', cards))
    assert "/resolve/" in addresses and scrubbed(addresses) == addresses
