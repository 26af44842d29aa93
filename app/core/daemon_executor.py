"""An executor that goes on working while the program exits."""

import queue
import threading
from collections.abc import Callable
from concurrent.futures import Executor, Future
from functools import partial
from typing import Any, TypeVar

T = TypeVar("T")


class DaemonExecutor(Executor):
    """Runs calls in order, on one daemon thread.

    A `ThreadPoolExecutor` stops before exit handlers run, so those could finish nothing with it.
    """

    def __init__(self, name: str) -> None:
        self._calls = queue.SimpleQueue[tuple[Future[Any], Callable[[], Any]] | None]()
        self._is_shut_down = False
        self._thread = threading.Thread(target=self._work, name=name, daemon=True)
        self._thread.start()

    def submit(self, function: Callable[..., T], /, *arguments: Any, **keywords: Any) -> Future[T]:
        if self._is_shut_down:
            raise RuntimeError(f"The {self._thread.name} thread has been shut down.")
        self._calls.put((future := Future[T](), partial(function, *arguments, **keywords)))
        return future

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        """The calls that have been submitted are always run first."""
        self._is_shut_down = True
        self._calls.put(None)
        if wait:
            self._thread.join()

    def _work(self) -> None:
        while self._run_next():  # in a call of its own, so that waiting holds on to no frame
            pass

    def _run_next(self) -> bool:
        if (waiting := self._calls.get()) is None:
            return False
        future, call = waiting
        try:
            future.set_result(call())
        except BaseException as error:
            future.set_exception(error)
        return True
