"""Keeping the secrets of URLs and GStreamer pipelines out of all that is shown or written.

A key may be called anything, so a value is hidden unless it is known to be harmless.
"""

import re
from collections.abc import Iterable
from urllib.parse import quote

_HIDDEN = "***"
_SHORT_NUMBER = re.compile(r"-?\d{1,4}([./]\d{1,4})?")  # a channel, a size or a rate
_PIN = re.compile(r"(pass\w*|pwd?|ps?w|pas|pin|code|token|key|secret|auth|sig|\bp)$", re.IGNORECASE)

# Up to the last @, since people do not escape those in their passwords.
_PASSWORD = re.compile(r"(:/{1,2}[^:/\s]{0,256}:)(.{1,1024})(?=@)", re.DOTALL)
_TOKEN_AS_USER = re.compile(r"(\w://)([^:/@\s]{1,1024})(?=@)")
_QUERY_FIELD = re.compile(r"(?:([^&=]*)=)?([^&]+)")
_PATH_FIELD = re.compile(r"(\w{1,64})=([^&]+)")  # some cameras take /user=me&password=x
_PATH_TOKEN = re.compile(  # a UUID, or a long run that is neither a word nor a number
    r"[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}|"
    r"(?<![^\W_])(?!([a-z]+|\d+)(?![^\W_]))[A-Za-z0-9]{16,}"
)
# A model's files are pinned by a commit, which looks like a token and is needed to fetch them.
_HOSTS_OF_COMMITS = "raw.githubusercontent.com", "huggingface.co"
# Up to a query that follows a proper host and path. An @ after that ends no password.
_BEFORE_QUERY = re.compile(r"\w+://([^/?#]*@)?[^/?#@:]+(:\d{1,5})?/[^?#]*(?=\?[\w-]+=)")
_URL_IN_TEXT = re.compile(r"""(?<=\w):/\S*[^\s.,:;'")]""")

# A word as a shell splits it, but whole around its =, and with any quote that is not closed.
_WORD = re.compile(r"""(?:"(?:\\.|[^"\\])*"?|'[^']*'?|\\.?|\s?=\s*|[^\s"'\\=])+""", re.DOTALL)
_CAPS = re.compile(r"""(caps\s?=\s*)?["']?(video|image|audio|application)/""")
_CAPS_FIELD = re.compile(r"""([\w-]{1,64})(\s?=\s*)((?:"[^"]*"|[^,;"'])+)""")
_ADDRESS_PROPERTIES = "location", "uri", "proxy"
_HARMLESS_PROPERTIES = re.compile(
    r"device|name|camera-name|host|address|port|protocols|latency|pattern|method|flip-method|"
    r"io-mode|leaky|num-buffers|index|bitrate|tune|speed-preset|\w+-color|max-size-\w+|"
    r"format|width|height|framerate|colorimetry|interlace-mode|media|encoding-name|clock-rate"
)


_KNOWN = set[str]()
_SHORTEST_KNOWN = 4  # letters; to hide a shorter one would hide parts of many words


def keep_secret(secret: str) -> None:
    """Have `scrubbed` hide this wherever it stands, as a value from the environment may."""
    if len(secret) >= _SHORTEST_KNOWN:
        _KNOWN.update([secret, quote(secret, safe="")])


def redacted(source: str) -> str:
    """A source's name with its secrets hidden. A path is left as it is."""
    if source[:4].lower() == "gst:":
        return source[:4] + _redacted_pipeline(source[4:])
    return _redacted_url(source) if re.search(r"\w:/", source) else source


def redacted_mistake(source: str) -> str:
    """Hide the secrets in an invalid source, such as a URL with no scheme or part of a pipeline."""
    if re.match(r"[\w-]+=", source):
        return _redacted_pipeline(source)
    if re.search(r"^[^/]*:.*@|\?.*=", source) and not re.search(r"\w:/", source):
        return _redacted_url(f"x://{source}").removeprefix("x://")
    return redacted(source)


def scrubbed(message: str, arguments: Iterable[str] = ()) -> str:
    """Hide the secrets in a message that may quote a URL, or any of a command's `arguments`."""
    for secret in sorted(_KNOWN, key=len, reverse=True):
        message = message.replace(secret, _HIDDEN)
    for argument in arguments:
        if (shown := redacted(argument)) != argument:
            message = message.replace(argument, shown).replace(repr(argument), repr(shown))
    message = _PASSWORD.sub(rf"\1{_HIDDEN}", message)  # which may hold a space
    return _URL_IN_TEXT.sub(lambda url: _redacted_url(f"x{url[0]}")[1:], message)


def without_secrets_of(source: str, message: str) -> str:
    """Hide the secrets of `source` in another program's message, which may quote any part of it."""
    shown = set(re.findall(r"\w+", redacted(source)))
    hidden = set(re.findall(r"\w+", source)) - shown
    return re.sub(r"\w+", lambda word: _HIDDEN if word[0] in hidden else word[0], scrubbed(message))


def _redacted_url(url: str) -> str:
    end = start.end() if (start := _BEFORE_QUERY.match(url)) else len(url)
    url, rest = url[:end], url[end:]
    for pattern in _PASSWORD, _TOKEN_AS_USER:
        url = pattern.sub(rf"\1{_HIDDEN}", url)
    address, *query = re.split(r"([?#])", url + rest, maxsplit=1)
    *server, path = _PATH_FIELD.sub(_redacted_field, address).split("/", 3)
    if len(server) == 3 and server[2] not in _HOSTS_OF_COMMITS:
        path = _PATH_TOKEN.sub(_HIDDEN, path)
    address = "/".join([*server, path])
    return address + query[0] + _QUERY_FIELD.sub(_redacted_field, query[1]) if query else address


def _redacted_field(field: re.Match[str]) -> str:
    key, value = field.groups()
    if _is_plain_number(key or "", value):
        return field[0]
    return f"{key}={_HIDDEN}" if key is not None and value.strip("=") else _HIDDEN


def _is_plain_number(key: str, value: str) -> bool:
    return bool(_SHORT_NUMBER.fullmatch(value)) and not _PIN.search(key[-64:])


def _redacted_pipeline(pipeline: str) -> str:
    in_caps = after_secret = False

    def redact(match: re.Match[str]) -> str:
        nonlocal in_caps, after_secret
        word = match[0]
        if word == "!":
            in_caps = after_secret = False
        elif _CAPS.match(word) or in_caps:
            in_caps = word.endswith(",")
            start = word.index("/") if _CAPS.match(word) else 0
            return word[:start] + _CAPS_FIELD.sub(_redacted_caps_field, word[start:])
        elif "=" in word:
            key, _, value = word.partition("=")
            shown = f"{key}={_redacted_value(key.strip(), value)}"
            after_secret = shown != word
            return shown
        elif after_secret:  # the rest of a value whose quotes were forgotten
            return _HIDDEN
        return word

    return _WORD.sub(redact, pipeline)


def _redacted_caps_field(field: re.Match[str]) -> str:
    key, equals, value = field.groups()
    return key + equals + _redacted_value(key, value)


def _redacted_value(key: str, value: str) -> str:
    bare = value.strip().strip("\"'")
    if key in _ADDRESS_PROPERTIES and bare:
        return value.replace(bare, redacted_mistake(bare))
    is_harmless = _HARMLESS_PROPERTIES.fullmatch(key) and "=" not in value
    is_switch = bare.lower() in ("true", "false")
    return value if is_harmless or is_switch or _is_plain_number(key, bare) else _HIDDEN
