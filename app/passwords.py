"""Keeping the passwords of URLs and GStreamer pipelines out of all that is shown or written."""

import re

_HIDDEN = "***"
# Up to the last @, since people do not escape those in their passwords.
_BEFORE_HOST = re.compile(r"(:/{1,2}[^:/\s]{0,256}:)(.{1,1024})(?=@)", re.DOTALL)
_AS_VALUE = re.compile(
    r"""((?:pass\w{0,8}|pwd?|pas|token|key|secret|auth|signature)\s?=\s?)("[^"]*"|'[^']*'|[^&\s]+)""",
    re.IGNORECASE,
)


def redacted(source: str) -> str:
    return _AS_VALUE.sub(rf"\1{_HIDDEN}", _BEFORE_HOST.sub(rf"\1{_HIDDEN}", source))


def scrubbed(message: str, source: str = "") -> str:
    """A message that may quote an address, or bits of `source`."""
    for pattern in _BEFORE_HOST, _AS_VALUE:
        for _, password in pattern.findall(source):
            for word in password.strip("'\"").split():
                message = re.sub(rf"(?<!\w){re.escape(word)}(?!\w)", _HIDDEN, message)
    return redacted(message) if re.search(r"\w:/|gst:", message) else message
