"""A batch on this machine alone."""

from collections.abc import Generator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import closing
from itertools import islice

from ..pipeline.pipeline import Pipeline
from .job import Job, Outcome, Step, Task
from .worker import FILES_ON_A_CPU, FILES_ON_A_GPU, Worker


def run_here(
    job: Job, pipeline: Pipeline, files: int | None, tasks: Sequence[Task]
) -> Generator[Step, None, None]:
    """`files` is how many to have open, if the user has chosen that."""
    files = files or (FILES_ON_A_GPU if pipeline.group.backend.gpu else FILES_ON_A_CPU)
    waiting, running = iter(tasks), set[Future[Outcome]]()
    with ThreadPoolExecutor(files, "file") as threads, closing(Worker(job, pipeline)) as worker:
        while True:
            running.update(
                threads.submit(worker.process, task)
                for task in islice(waiting, files - len(running))
            )
            if not running:
                return
            done, running = wait(running, 0.25, FIRST_COMPLETED)
            yield Step([future.result() for future in done], worker.bytes_under_way)
