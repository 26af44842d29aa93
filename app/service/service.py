"""A running service: its outputs, its server, and a pipeline for each kind of camera."""

import logging
import threading
from collections.abc import Sequence
from contextlib import ExitStack, closing
from functools import partial

from ..capture.nvdec import choose_decoder
from ..capture.persistent import PersistentSource
from ..capture.source import Source
from ..core.errors import needs_extra
from ..core.files import claimed_folder
from ..core.places import Places
from ..core.progress import Progress
from ..pipeline.filters import PluginSinks, check_filters, filtered
from ..pipeline.pipeline import Pipeline
from ..pipeline.player import Playback
from ..pipeline.result import Result
from ..pipeline.run import Run, Sink
from ..pipeline.sources import open_named
from ..sinks.counts import HEADER, CountsTable, CountsWriter
from ..sinks.json_lines import EventsWriter, ResultsWriter
from ..sinks.push import RtspPush
from ..web.monitor import Site
from ..web.server import serving
from .config import Camera, ServiceConfig
from .ids import LastingIds
from .journal import Journal, Quota
from .outbox import Courier, Outbox
from .webhook import WebhookCourier


class Service:
    """Whatever it opens, it leaves to the `stack` to close: the cameras first, the files last."""

    def __init__(self, config: ServiceConfig, stack: ExitStack) -> None:
        check_filters()
        self._config, self._stack, self._site = config, stack, Site()
        self._runs, self._plugins = list[Run](), threading.Lock()
        self._said, self._counters = set[str](), list[CountsWriter]()
        stack.enter_context(claimed_folder(config.folder))
        self._ids = LastingIds(config.folder / "ids.json")
        self._sinks = self._open_sinks()
        # The page and /healthz answer while the engines are built, which may take minutes.
        stack.enter_context(serving(self._site, config.access))

    def start(self, progress: Progress) -> None:
        """Load the models, and then open the cameras."""

        def report(activity: str, fraction: float | None) -> None:
            self._site.activity = activity
            progress(activity, fraction)

        loaded = [(self._load(kind, report), kind) for kind in _by_pipeline(self._config.cameras)]
        for pipeline, cameras in loaded:
            places: dict[Source, Places] = {
                PersistentSource(camera.name, partial(self._open, camera, pipeline)): camera.places
                for camera in cameras
            }
            playback = Playback(stride=cameras[0].stride, places=places.__getitem__, ids=self._ids)
            sinks = [self._sinks[camera.name] for camera in cameras]
            run = pipeline.start([*places], sinks, playback, self._filtered)
            self._runs.append(self._stack.enter_context(run))

    def wait(self) -> None:
        """Until a pipeline fails. The stack then raises its error."""
        while not any(run.finished.wait(0.25 / len(self._runs)) for run in self._runs):
            for counter in self._counters:
                counter.write_if_over()

    def _open_sinks(self) -> dict[str, list[Sink]]:
        file, keep = self._config.file, self._stack.enter_context
        quota = Quota(self._config.folder, file.output.max_size)
        results, events = Journal(quota, "results", ".jsonl"), Journal(quota, "events", ".jsonl")
        counts = Journal(quota, "counts", ".csv", HEADER)
        outboxes = [keep(closing(Outbox(courier))) for courier in self._couriers()]
        results_writer = keep(closing(ResultsWriter(results, live=True)))
        events_writer = keep(closing(EventsWriter(events, live=True)))
        table = keep(closing(CountsTable(counts, live=True)))
        table.header = ""  # the journal gives each of its files one
        for journal, writer in (results, results_writer), (events, events_writer), (counts, table):
            journal.writer = writer
        self._site.outlets += results, events, counts, *outboxes

        plugins = partial(self._in_turn, keep(closing(PluginSinks())))
        shared: list[Sink] = [plugins, events_writer, *outboxes]
        shared += [results_writer] if file.output.results else []
        sinks: dict[str, list[Sink]] = {}
        for camera in self._config.cameras:
            monitor = self._site.add(camera.name, camera.name, camera.style)
            counter = keep(closing(CountsWriter(table, camera.name, file.output.interval)))
            self._counters.append(counter)
            sinks[camera.name] = [*shared, counter, monitor]
            if camera.push:
                keep(closing(RtspPush(monitor.broadcast, camera.push)))
        return sinks

    def _couriers(self) -> list[Courier]:
        file, couriers = self._config.file, list[Courier]()
        if file.mqtt:
            with needs_extra("serve", "MQTT"):
                from .mqtt import MqttCourier
            couriers.append(MqttCourier(file.mqtt.url, file.mqtt.topic))
        if file.webhook:
            couriers.append(WebhookCourier(file.webhook.url, file.webhook.headers))
        return couriers

    def _load(self, cameras: Sequence[Camera], progress: Progress) -> Pipeline:
        pipeline = self._stack.enter_context(Pipeline.from_config(cameras[0].config))
        if pipeline.introduction not in self._said:
            self._said.add(pipeline.introduction)
            logging.getLogger(__name__).info("%s", pipeline.introduction)
        pipeline.load(pipeline.config.choice.models(), progress)
        if cameras[0].places:
            pipeline.require_boxes()
        return pipeline

    def _open(self, camera: Camera, pipeline: Pipeline) -> Source:
        source = open_named(camera.source, mode=camera.mode)
        gpu, is_alone = pipeline.group.backend.gpu, len(self._config.cameras) == 1
        with ExitStack() as on_failure:
            on_failure.callback(source.close)
            choose_decoder(source, gpu, pipeline.config.decoder, is_alone)
            on_failure.pop_all()
        return source

    # Plugins are called one at a time, though each pipeline has a thread.

    def _filtered(self, result: Result) -> Result:
        with self._plugins:
            return filtered(result)

    def _in_turn(self, sink: Sink, result: Result) -> None:
        with self._plugins:
            sink(result)


def _by_pipeline(cameras: Sequence[Camera]) -> list[list[Camera]]:
    """Cameras share a pipeline, and so its batches, if all that it does is the same for them."""
    kinds: dict[str, list[Camera]] = {}
    for camera in cameras:
        kinds.setdefault(repr((camera.config, camera.stride, bool(camera.places))), []).append(
            camera
        )
    return [*kinds.values()]
