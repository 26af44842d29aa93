"""The web server, on a thread of its own."""

import asyncio
import logging
import socket
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager

from ..core.errors import ViewfinderError, needs_extra
from ..render.canvas import shared_canvas
from .access import Access
from .monitor import Site


@contextmanager
def serving(site: Site, access: Access) -> Iterator[None]:
    """Answer requests until the block ends."""
    with needs_extra("serve", "The browser view"):
        from aiohttp import web

        from .routes import application
    assert not access.problem
    shared_canvas()  # if nothing can be drawn, that is told now
    # Its logs would quote addresses, tokens and all, and fill up with the noise of port scanners.
    unheard = logging.Logger("unheard")
    unheard.addHandler(logging.NullHandler())
    app, loop = application(site, access), asyncio.new_event_loop()
    runner = web.AppRunner(app, access_log=None, logger=unheard, shutdown_timeout=0.1)
    with closing(loop), _listening(access) as listener:
        loop.run_until_complete(runner.setup())
        loop.run_until_complete(web.SockSite(runner, listener).start())
        thread = threading.Thread(target=loop.run_forever, name="web", daemon=True)
        thread.start()
        logging.getLogger(__name__).info("Watch at %s", _address_of(listener, access))
        try:
            yield
        finally:
            site.close()
            asyncio.run_coroutine_threadsafe(runner.cleanup(), loop).result()
            loop.call_soon_threadsafe(loop.stop)
            thread.join()


def _listening(access: Access) -> socket.socket:
    family = socket.AF_INET6 if ":" in access.host else socket.AF_INET
    try:
        return socket.create_server((access.host, access.port), family=family)
    except OSError as error:
        cause = str(error.strerror).partition(" (")[0]
        raise ViewfinderError(
            f"Cannot listen on {access.host}:{access.port}: {cause}. Choose another address."
        ) from None


def _address_of(listener: socket.socket, access: Access) -> str:
    host = socket.gethostname() if access.host in ("0.0.0.0", "::") else access.host
    return f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}/"
