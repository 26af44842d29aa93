"""A batch on a Ray cluster, with an actor for each GPU. Scheduling and retries are Ray's own.

Ray carries only paths and outcomes. Every node reads the inputs, and writes the outputs, itself.
"""

import logging
import os
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any

from ..core.errors import ViewfinderError, explain, needs_extra
from ..core.files import LOCK, counted
from ..core.registry import load_installed, load_plugin
from ..pipeline.pipeline import Pipeline
from .job import Job, Outcome, Step, Task
from .worker import FILES_ON_A_CPU, FILES_ON_A_GPU, Worker

_RETRIES = 3  # of a file whose worker has died


class _Actor:
    """Ray makes it again when its process dies. A node's cache then has the engines."""

    def __init__(self, job: Job) -> None:
        self._failure = ""
        try:
            self._worker = _worker_for(job)
        except (ViewfinderError, OSError) as error:  # or Ray would bury it in a traceback
            self._failure = explain(error)

    def check(self) -> None:
        if self._failure:
            raise ViewfinderError(self._failure)

    def process(self, task: Task) -> Outcome:
        self.check()
        return self._worker.process(task)


def _worker_for(job: Job) -> Worker:
    if not (job.folder / LOCK).exists():
        raise ViewfinderError(
            f"{job.folder} is not there. Mount the inputs, the models' files and the outputs at "
            "the same paths on every node."
        )
    load_installed()
    for file in job.plugins:
        load_plugin(file)
    pipeline = Pipeline.from_config(job.config)
    pipeline.load(job.config.choice.models())
    return Worker(job, pipeline)


@contextmanager
def on_ray(
    job: Job, address: str, files: int | None
) -> Iterator[Callable[[Sequence[Task]], Generator[Step, None, None]]]:
    """A function that runs tasks. It is given once an actor has shown that the models load."""
    with _connected(address) as ray:
        from ray.exceptions import RayActorError, RayTaskError

        needs = _needs_of_actors(ray.nodes(), job)
        files = files or (FILES_ON_A_GPU if "num_gpus" in needs[0] else FILES_ON_A_CPU)
        kind = ray.remote(max_restarts=-1, max_task_retries=_RETRIES, max_concurrency=files)(_Actor)
        actors = [kind.options(**own).remote(job) for own in needs]
        try:
            ray.get(ray.wait([actor.check.remote() for actor in actors])[0])
            # The pool gives an entry one task at a time, so an actor is in it once for each file.
            yield partial(_run, actors * files)
        except RayTaskError as error:
            raise ViewfinderError(f"On a node of the cluster: {explain(error.cause)}") from None
        except RayActorError:
            raise ViewfinderError(
                "A worker keeps dying as it loads the models. Try `viewfinder build` on its node."
            ) from None


def _run(actors: list[Any], tasks: Sequence[Task]) -> Generator[Step, None, None]:
    from ray.exceptions import RayActorError
    from ray.util import ActorPool

    pool, left = ActorPool(actors), dict.fromkeys(tasks)
    for task in tasks:
        pool.submit(lambda actor, task: actor.process.remote(task), task)
    while pool.has_next():
        outcomes = []
        with suppress(TimeoutError, RayActorError):
            outcomes.append(outcome := pool.get_next_unordered(timeout=0.5))
            del left[outcome.task]
        yield Step(outcomes)
    problem = f"was being read each of the {_RETRIES + 1} times that its worker died."
    yield Step([Outcome(task, 0, 0, f"{task.name} {problem}", False) for task in left])


def _needs_of_actors(nodes: list[dict[str, Any]], job: Job) -> list[dict[str, float]]:
    """An actor for each GPU, or in a cluster with none, for each node that offers cores."""
    resources = [node["Resources"] for node in nodes if node["Alive"]]
    gpus = (
        0 if job.config.backend == "onnxruntime" else int(sum(r.get("GPU", 0) for r in resources))
    )
    if gpus:
        logging.getLogger(__name__).info("The cluster has %s.", counted(gpus, "GPU"))
        return [{"num_gpus": 1, "num_cpus": 0}] * gpus
    cores = sorted((own["CPU"] for own in resources if own.get("CPU")), reverse=True)
    if not cores:
        raise ViewfinderError("The cluster offers no GPU and no core. Add a node with `ray start`.")
    logging.getLogger(__name__).info("Using the cores of %s.", counted(len(cores), "node"))
    return [{"num_cpus": count} for count in cores]


@contextmanager
def _connected(address: str) -> Iterator[Any]:
    os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
    options: dict[str, Any] = {}
    if address == "local":
        # Whoever reaches Ray's ports can run code. Despite its name, this keeps them on loopback.
        os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"
        options = {"include_dashboard": False, "object_store_memory": 100 << 20}
    with needs_extra("ray", "--ray"):
        import ray
    try:
        ray.init(address, logging_level=logging.ERROR, log_to_driver=False, **options)
    except (ConnectionError, RuntimeError, ValueError) as error:
        cause = str(error).strip().partition("\n")[0].rstrip(".")
        raise ViewfinderError(
            f"Cannot join the Ray cluster {address}: {cause}. Check it with `ray status`."
        ) from None
    try:
        yield ray
    finally:
        ray.shutdown()
