"""The command line: arguments in, parts wired together, errors out as messages."""

import io
import os
import signal
import sys
import threading
import time
from argparse import Namespace
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path

from ..core import heap
from ..core.errors import Mistakes, ViewfinderError, explain, naming
from ..core.passwords import scrubbed
from .arguments import UsageError, parse

CHECK_FAILED, FAILED, INTERRUPTED, PIPE_CLOSED = 1, 2, 130, 141
_CHECKS = "verify.verify", "doctor.doctor"  # their status 0 would mean that all passed
_DUPLICATE_SIGNAL_SECONDS = 0.5  # `timeout` signals both a process and its group


def execute(arguments: Sequence[str] | None = None) -> int:
    """Run one command and give its exit status."""
    arguments = sys.argv[1:] if arguments is None else arguments
    try:
        options = parse(arguments)
    except UsageError as error:
        print(f"error: {scrubbed(str(error), arguments)}", file=sys.stderr)
        return FAILED
    if options.command == "run.run" and not options.headless:
        heap.share_among_threads()  # every switch in the window starts threads
    from .console import logging_to_console, say

    with logging_to_console() as console:
        try:
            status = _run_command(options)
        except BrokenPipeError:  # the reader, such as `head`, has all that it wants
            status = PIPE_CLOSED if options.command in _CHECKS else 0
        except (ViewfinderError, OSError) as error:
            for message in error.messages if isinstance(error, Mistakes) else [explain(error)]:
                say(f"error: {scrubbed(message, arguments)}", "red")
            status = FAILED
    _flush_or_discard_stdout()
    # An isolated failure, as of a plugin or a window's recording, is logged and the run goes on.
    return FAILED if console.has_shown_error else status


def _run_command(options: Namespace) -> int:
    if "plugins" in options:
        _load_plugins(options.plugins or ())
    module, _, function = options.command.partition(".")
    has_failed = getattr(import_module(f".{module}", __name__), function)(options)
    with naming("standard output"):
        sys.stdout.flush()
    return CHECK_FAILED if has_failed else 0


def _flush_or_discard_stdout() -> None:
    """Discard standard output if it cannot be flushed.

    Otherwise Python would try again as it exits, and print a traceback.
    """
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _occupy_closed_streams() -> None:
    """Open /dev/null in place of each closed standard stream.

    Otherwise the next file to be opened would get its descriptor, and whatever is printed to it.
    """
    for name, mode in ("stdin", "r"), ("stdout", "w"), ("stderr", "w"):
        if getattr(sys, name) is None:
            # Data that is printed must still fail. Messages may vanish.
            access = os.O_WRONLY if name == "stderr" else os.O_RDONLY
            os.set_inheritable(descriptor := os.open(os.devnull, access), True)
            setattr(sys, name, os.fdopen(descriptor, mode))


def _load_plugins(files: Sequence[Path]) -> None:
    from ..core.registry import load_installed, load_plugin

    load_installed()
    for file in files:
        load_plugin(file)


def main() -> int:
    interrupted, is_stopped_service = 0.0, False  # the first is when

    def interrupt(number: int, frame: object) -> None:
        nonlocal interrupted, is_stopped_service
        if not interrupted:
            interrupted = time.monotonic()
            is_stopped_service = number == signal.SIGTERM and sys.argv[1:2] == ["serve"]
            raise KeyboardInterrupt
        if time.monotonic() - interrupted > _DUPLICATE_SIGNAL_SECONDS:
            os._exit(INTERRUPTED)  # a second one does not wait for files to be closed

    _occupy_closed_streams()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a label may not fit the locale
    signal.signal(signal.SIGINT, interrupt)
    signal.signal(signal.SIGTERM, interrupt)
    if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # as it is under nohup
        signal.signal(signal.SIGHUP, interrupt)
    try:
        status = execute()
    except (KeyboardInterrupt, Exception):
        if not interrupted:  # native modules turn an interrupt into errors of their own
            raise
    if interrupted:
        status = 0 if is_stopped_service else INTERRUPTED  # SIGTERM is how a service is to end
    if interrupted or threading.active_count() > 1:
        os._exit(status)  # a thread stuck in a driver or on a pipe must not hold up the exit
    return status
