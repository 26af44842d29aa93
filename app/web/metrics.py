"""The metrics, for Prometheus."""

from collections.abc import Iterator
from itertools import accumulate

from prometheus_client import CollectorRegistry, ProcessCollector
from prometheus_client.core import (
    CounterMetricFamily,
    GaugeMetricFamily,
    HistogramMetricFamily,
    Metric,
)
from prometheus_client.registry import Collector

from .monitor import LATENCY_BOUNDS, Site

_CAMERA, _PLACE = ["camera"], ["camera", "name", "label"]


def registry_of(site: Site) -> CollectorRegistry:
    registry = CollectorRegistry()
    registry.register(_SiteCollector(site))
    ProcessCollector(registry=registry)
    return registry


class _SiteCollector(Collector):
    def __init__(self, site: Site) -> None:
        self._site = site

    def collect(self) -> Iterator[Metric]:
        yield from self._of_cameras()
        yield from self._of_places()
        text = "Events or lines that a file or another program did not get."
        lost = CounterMetricFamily("viewfinder_output_dropped", text, labels=["output"])
        for outlet in self._site.outlets:
            lost.add_metric([outlet.name], outlet.dropped)
        yield lost

    def _of_cameras(self) -> Iterator[Metric]:
        up = GaugeMetricFamily("viewfinder_camera_up", "Whether frames come.", labels=_CAMERA)
        rate = GaugeMetricFamily("viewfinder_frame_rate", "Frames a second.", labels=_CAMERA)
        viewers = GaugeMetricFamily("viewfinder_viewers", "Of the live video.", labels=_CAMERA)
        frames = CounterMetricFamily("viewfinder_frames", "Frames processed.", labels=_CAMERA)
        dropped = CounterMetricFamily("viewfinder_frames_dropped", "Frames missed.", labels=_CAMERA)
        text = "From a frame's arrival to its objects."
        latency = HistogramMetricFamily("viewfinder_latency_seconds", text, labels=_CAMERA)
        for monitor in self._site.monitors:
            camera, totals = [monitor.name], [*accumulate(monitor.latencies)]
            up.add_metric(camera, monitor.state == "online")
            rate.add_metric(camera, monitor.rate)
            viewers.add_metric(camera, len(monitor.broadcast.viewers))
            frames.add_metric(camera, totals[-1])
            dropped.add_metric(camera, monitor.dropped)
            buckets = zip([*map(str, LATENCY_BOUNDS), "+Inf"], totals, strict=True)
            latency.add_metric(camera, [*buckets], monitor.latency_sum)
        yield from (up, rate, viewers, frames, dropped, latency)

    def _of_places(self) -> Iterator[Metric]:
        directed = [*_PLACE, "direction"]
        crossings = CounterMetricFamily("viewfinder_crossings", "Of a line.", labels=directed)
        entries = CounterMetricFamily("viewfinder_entries", "Into a zone.", labels=_PLACE)
        occupancy = GaugeMetricFamily("viewfinder_occupancy", "Of a zone.", labels=_PLACE)
        for monitor in self._site.monitors:
            for name, count in monitor.counts.items():
                for label, (ins, outs) in count.by_label.items():
                    place = [monitor.name, name, label]
                    if count.place.is_line:
                        crossings.add_metric([*place, "in"], ins)
                        crossings.add_metric([*place, "out"], outs)
                    else:
                        entries.add_metric(place, ins)
                        occupancy.add_metric(place, ins - outs)
        yield from (crossings, entries, occupancy)
