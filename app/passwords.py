"""Keeping the passwords of URLs and GStreamer pipelines out of all that is shown or written."""

import re

_HIDDEN = "***"
# Up to the last @, since people do not escape those in their passwords.
_BEFORE_HOST = re.compile(r"(:/{1,2}[^:/\s]{0,256}:)(.{1,1024})(?=@)", re.DOTALL)
_AS_USER = re.compile(r"(\w://)([^:/@\s]{1,1024})(?=@)")  # a token, with no password
_NAME = r"(?:pass\w{0,8}|pwd?|ps?w|pas|token|key|secret|auth|sig(?:nature)?|(?<=[?&])p)\s?=\s?"
_QUOTED = "\"[^\"]*\"|'[^']*'"
# A property of a GStreamer element runs to the next space, and goes first, since it may hold an @.
_AS_PROPERTY = re.compile(rf"(\s[\w-]{{0,32}}?{_NAME})({_QUOTED}|\S+)", re.IGNORECASE)
_IN_QUERY = re.compile(rf"({_NAME})({_QUOTED}|[^&\s]+)", re.IGNORECASE)
_PATTERNS = _AS_PROPERTY, _BEFORE_HOST, _AS_USER, _IN_QUERY


def redacted(source: str) -> str:
    for pattern in _PATTERNS:
        source = pattern.sub(rf"\1{_HIDDEN}", source)
    return source


def scrubbed(message: str, source: str = "") -> str:
    """A message that may quote an address, or bits of `source`."""
    for pattern in _PATTERNS:
        for _, password in pattern.findall(source):
            for word in password.strip("'\"").split():
                message = re.sub(rf"(?<!\w){re.escape(word)}(?!\w)", _HIDDEN, message)
        source = pattern.sub(rf"\1{_HIDDEN}", source)
    return redacted(message) if re.search(r"\w:/|gst:", message) else message
