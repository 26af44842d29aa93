"""Where the server listens, and who may ask it."""

import hashlib
import hmac
import ipaddress
import re
import socket
from dataclasses import dataclass, field

from ..core.errors import ViewfinderError

SHORTEST_TOKEN = 16
MAKE_A_TOKEN = "`openssl rand -hex 16` makes one"
_ADDRESS = re.compile(r"(?:(?P<host>[\w.-]+)|\[(?P<ipv6>[0-9a-f:.]+)\])?(?::(?P<port>\d{1,5}))?")


def host_and_port(listen: str) -> tuple[str, int]:
    """From [HOST:]PORT. Port 0 is any that is free."""
    text = listen.strip().lower()
    parts = _ADDRESS.fullmatch(f":{text}" if text.isdecimal() else text)
    if not (parts and parts["port"] and int(parts["port"]) < 1 << 16):
        raise ViewfinderError("The address to listen on must be [HOST:]PORT, as in 127.0.0.1:8080.")
    return parts["host"] or parts["ipv6"] or "127.0.0.1", int(parts["port"])


def is_loopback(host: str) -> bool:
    address = _as_address(host)
    return address.is_loopback if address else host == "localhost"


def _as_address(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(host)
    except ValueError:
        return None


@dataclass(frozen=True)
class Access:
    host: str
    port: int
    token: str = field(default="", repr=False)
    hosts: tuple[str, ...] = ()  # further names of this machine, as behind a proxy

    @property
    def problem(self) -> str | None:
        """Why it would not be safe to listen, as a clause about the token."""
        if self.token and len(self.token) < SHORTEST_TOKEN:
            return f"must have {SHORTEST_TOKEN} letters or more"
        if not self.token and (self.hosts or not is_loopback(self.host)):
            return "is needed, since other machines could watch"
        return None

    @property
    def cookie(self) -> str:
        """What a browser keeps in place of the token."""
        return hashlib.sha256(f"viewfinder {self.token}".encode(errors="replace")).hexdigest()

    def is_our_name(self, host_header: str) -> bool:
        """Another site can point its own name at this machine, which this header then shows."""
        if not (parts := _ADDRESS.fullmatch(host_header.lower())):
            return False
        if is_loopback(name := parts["host"] or parts["ipv6"] or ""):
            return True
        own = socket.gethostname().lower()
        names = self.host, own, f"{own}.local", *map(str.lower, self.hosts)
        return bool(self.token) and (name in names or _as_address(name) is not None)

    def admits(self, token: str, cookie: str = "") -> bool:
        return not self.token or _is_same(token, self.token) or _is_same(cookie, self.cookie)


def _is_same(given: str, secret: str) -> bool:
    """In a time that does not tell how much of it is right."""
    return hmac.compare_digest(given.encode(errors="replace"), secret.encode(errors="replace"))
