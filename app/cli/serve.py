"""`viewfinder serve`: runs a service's file until it is told to stop."""

from argparse import Namespace
from contextlib import ExitStack

from ..core.files import counted
from ..service.config import read_config
from .console import progress_bar, say


def serve(options: Namespace) -> None:
    config = read_config(options.config)
    cameras = counted(len(config.cameras), "camera")
    if options.check:
        say(f"{options.config} has {cameras}, and no mistake.")
        return
    from ..service.service import Service

    with ExitStack() as stack:
        service = Service(config, stack)
        with progress_bar() as progress:
            service.start(progress)
        say(f"Serving {cameras}. The files go to {config.folder}.")
        service.wait()
