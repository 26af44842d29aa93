"""Events to a webhook, each as the JSON body of a POST."""

import base64
import json
from collections.abc import Mapping, Sequence
from http import HTTPStatus
from http.client import HTTPException
from urllib.error import HTTPError
from urllib.parse import quote, unquote, urlsplit
from urllib.request import HTTPRedirectHandler, Request, build_opener

from ..core.events import Event
from .outbox import Refused, Undelivered

_PATIENCE = 10.0  # seconds
# These are about the event itself. Any other answer may change, as when a token is mended.
_FINAL = (
    HTTPStatus.BAD_REQUEST,
    HTTPStatus.REQUEST_ENTITY_TOO_LARGE,
    HTTPStatus.UNPROCESSABLE_ENTITY,
)


class _NoRedirects(HTTPRedirectHandler):
    """A redirect would take the headers, secrets and all, to another host, and drop the body."""

    def redirect_request(self, *details: object) -> None:
        return None


class WebhookCourier:
    name, most_at_once = "webhook", 1

    def __init__(self, url: str, headers: Mapping[str, str]) -> None:
        parts = urlsplit(url)
        user, _, host = parts.netloc.rpartition("@")
        self._url = quote(parts._replace(netloc=host).geturl(), safe="%/:?=&+,;@[]!$'()*#")
        self._opener = build_opener(_NoRedirects)
        login = {"Authorization": f"Basic {base64.b64encode(unquote(user).encode()).decode()}"}
        self._headers = {"Content-Type": "application/json", **(login if user else {}), **headers}

    def deliver(self, events: Sequence[Event]) -> None:
        [event] = events
        request = Request(self._url, json.dumps(event.to_json()).encode(), self._headers)
        try:
            self._opener.open(request, timeout=_PATIENCE).close()
        except HTTPError as answer:
            answer.close()
            kind = Refused if answer.code in _FINAL else Undelivered
            raise kind(f"it answers with the status {answer.code}") from None
        except (OSError, HTTPException, ValueError) as error:  # whose text may quote the address
            cause = getattr(getattr(error, "reason", error), "strerror", None)
            raise Undelivered(f"it cannot be reached ({cause or 'no answer'})") from None

    def close(self) -> None:
        pass
