"""What the server answers. Every request passes `refusal` first."""

import asyncio
import hashlib
import socket
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial
from importlib.resources import files

from aiohttp import WSMsgType, web
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from ..sinks.broadcast import Viewer
from .access import Access
from .metrics import registry_of
from .monitor import Site

MAX_STREAMS = 1024
_PATIENCE = 20.0  # seconds, after which a viewer that takes nothing is cut off
_UNSENT_BYTES = 64 << 10  # that the kernel may hold for a viewer. More would only be delay
_TCP_NOTSENT_LOWAT = 25  # as in linux/tcp.h. Conda's Python is built without the name
_FILES = {
    "/": ("index.html", "text/html"),
    "/view.js": ("view.js", "text/javascript"),
    "/view.css": ("view.css", "text/css"),
}
_OPEN_TO_ALL = "/healthz", "/view.css", "/login"  # which show nothing of a camera
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; media-src blob:; img-src data:; "
    "base-uri 'none'; form-action 'self'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}

Handler = Callable[[web.Request], Awaitable[web.StreamResponse]]


def application(site: Site, access: Access) -> web.Application:
    routes = _Routes(site, access)

    @web.middleware
    async def guard(request: web.Request, handler: Handler) -> web.StreamResponse:
        return routes.refusal(request) or await handler(request)

    app = web.Application(middlewares=[guard], client_max_size=4096)
    app.on_response_prepare.append(_add_headers)
    app.add_routes(web.get(path, partial(_file, *file)) for path, file in _FILES.items())
    app.add_routes(
        [
            web.post("/login", routes.log_in),
            web.get("/status", routes.status),
            web.get(r"/video/{index:\d{1,4}}", routes.video),
            web.get("/healthz", routes.health),
            web.get("/metrics", routes.metrics),
        ]
    )
    return app


class _Routes:
    def __init__(self, site: Site, access: Access) -> None:
        self._site, self._access, self._registry = site, access, registry_of(site)
        # Cookies know no ports, and two services on one machine may have different tokens.
        self._cookie = f"viewfinder-{hashlib.sha256(access.cookie.encode()).hexdigest()[:8]}"

    def refusal(self, request: web.Request) -> web.Response | None:
        """The answer to a request that is not to reach its handler."""
        host, origin = request.headers.get("Host", ""), request.headers.get("Origin")
        if not self._access.is_our_name(host):
            return web.Response(status=403, text="That is not this server's name. See web.hosts.\n")
        if origin is not None and origin.lower().partition("://")[2] != host.lower():
            return web.Response(status=403, text="Another site's page may not ask this server.\n")
        scheme, _, bearer = request.headers.get("Authorization", "").partition(" ")
        token = bearer.strip() if scheme.lower() == "bearer" else request.query.get("token", "")
        if not self._access.admits(token, request.cookies.get(self._cookie, "")):
            return None if request.path in _OPEN_TO_ALL else _unauthorised(request.path == "/")
        return self._to_the_page() if request.path == "/" and "token" in request.query else None

    async def log_in(self, request: web.Request) -> web.Response:
        token = (await request.post()).get("token")
        is_right = isinstance(token, str) and self._access.admits(token.strip())
        return self._to_the_page() if is_right else _unauthorised(as_form=True, was_wrong=True)

    async def status(self, request: web.Request) -> web.Response:
        return web.json_response(self._site.to_json())

    async def health(self, request: web.Request) -> web.Response:
        health = self._site.health
        return web.Response(status=200 if health == "ok" else 503, text=f"{health}\n")

    async def metrics(self, request: web.Request) -> web.Response:
        headers = {"Content-Type": CONTENT_TYPE_LATEST}
        return web.Response(body=generate_latest(self._registry), headers=headers)

    async def video(self, request: web.Request) -> web.StreamResponse:
        """Fragmented MP4 over a WebSocket. The page sends the width at which it shows that."""
        monitors, index = self._site.monitors, int(request.match_info["index"])
        if index >= len(monitors):
            raise web.HTTPNotFound
        if sum(len(monitor.broadcast.viewers) for monitor in monitors) >= MAX_STREAMS:
            return web.Response(status=503, text="There are too many viewers.\n")
        stream = web.WebSocketResponse(heartbeat=_PATIENCE, compress=False, max_msg_size=256)
        await stream.prepare(request)
        if not (transport := request.transport):  # it has gone already
            return stream
        transport.get_extra_info("socket").setsockopt(
            socket.IPPROTO_TCP, _TCP_NOTSENT_LOWAT, _UNSENT_BYTES
        )
        has_news, loop = asyncio.Event(), asyncio.get_running_loop()
        width = _width(request.query.get("width", ""))
        viewer = Viewer(width, partial(loop.call_soon_threadsafe, has_news.set))
        monitors[index].broadcast.add(viewer)
        sending = asyncio.create_task(_send(viewer, has_news, stream, transport))
        try:
            async for message in stream:
                if message.type == WSMsgType.TEXT:
                    viewer.width = _width(message.data)
        finally:
            monitors[index].broadcast.remove(viewer)
            sending.cancel()
            transport.abort()  # closing would wait for a viewer that does not read
        return stream

    def _to_the_page(self) -> web.Response:
        """By way of a redirect, so that the token does not stay in the address bar."""
        response = web.Response(status=303, headers={"Location": "./"})
        year = 365 * 24 * 3600
        response.set_cookie(
            self._cookie, self._access.cookie, max_age=year, httponly=True, samesite="Lax"
        )
        return response


async def _send(
    viewer: Viewer,
    has_news: asyncio.Event,
    stream: web.WebSocketResponse,
    transport: asyncio.Transport,
) -> None:
    header = None
    with suppress(ConnectionError, asyncio.TimeoutError):
        while await has_news.wait():
            has_news.clear()
            for chunk in iter(viewer.take, None):
                if chunk.header is not header:
                    await asyncio.wait_for(stream.send_bytes(header := chunk.header), _PATIENCE)
                await asyncio.wait_for(stream.send_bytes(chunk.fragment), _PATIENCE)
    transport.abort()


def _width(text: str) -> int:
    return int(text) if text.isdecimal() and len(text) < 6 else 640


async def _file(name: str, kind: str, request: web.Request) -> web.Response:
    return web.Response(text=_text_of(name), content_type=kind)


def _text_of(name: str) -> str:
    return (files("viewfinder.web") / name).read_text("utf-8")


def _unauthorised(as_form: bool, was_wrong: bool = False) -> web.Response:
    headers = {"WWW-Authenticate": "Bearer"}
    if not as_form:
        return web.Response(status=401, text="This needs the token.\n", headers=headers)
    page = _text_of("login.html").replace(" hidden>", ">" if was_wrong else " hidden>")
    return web.Response(status=401, text=page, content_type="text/html", headers=headers)


async def _add_headers(request: web.Request, response: web.StreamResponse) -> None:
    response.headers.update(_HEADERS)
