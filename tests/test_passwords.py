import pytest
from hypothesis import given
from hypothesis import strategies as st

from viewfinder.passwords import redacted, scrubbed


@given(st.text(min_size=1, max_size=40), st.sampled_from(["host", "[::1]:554/a?b=c"]))
def test_any_password_before_a_host_is_hidden(password, host):
    assert redacted(f"rtsp://me:{password}@{host}") == f"rtsp://me:***@{host}"


@pytest.mark.parametrize(
    ("source", "shown"),
    [
        ("http://h/a.cgi?user=me&PWD=x1&b=2", "http://h/a.cgi?user=me&PWD=***&b=2"),
        ("rtsp://h/user=me_password=x1_channel=1", "rtsp://h/user=me_password=***"),
        ("rtspsrc user-pw='a b' ! decodebin", "rtspsrc user-pw=*** ! decodebin"),
        ("a location=rtsp://h:1/a user-pw=P@s&s ! b", "a location=rtsp://h:1/a user-pw=*** ! b"),
        ("http://h/?u=me&p=x1&fps=5&sig=x2", "http://h/?u=me&p=***&fps=5&sig=***"),
        ("rtsp://t0ken@h/a", "rtsp://***@h/a"),
        ("rtsp://h:554/camera", "rtsp://h:554/camera"),
        ("x264enc key-int-max=30", "x264enc key-int-max=30"),
    ],
)
def test_passwords_as_values(source, shown):
    assert redacted(source) == shown


def test_a_message_loses_the_bits_that_it_quotes():
    assert scrubbed('no element "word"', "a user-pw='two word'") == 'no element "***"'
    assert scrubbed("It must be KEY=VALUE") == "It must be KEY=VALUE"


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
