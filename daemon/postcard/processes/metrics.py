"""The daemon's status as Prometheus metrics."""

from collections.abc import Callable, Iterator, Mapping

from prometheus_client import CollectorRegistry, start_http_server
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from postcard.bus.messages import Status
from postcard.config import MetricsSettings
from postcard.errors import InputError


class _StatusCollector(Collector):
    def __init__(self, status: Callable[[], Status]) -> None:
        self._status = status

    def collect(self) -> Iterator[Metric]:
        status = self._status()
        yield _gauge("healthy", "1 if the daemon has no problem", status.healthy)
        up = {process.name: process.state == "running" for process in status.processes}
        yield _labelled(GaugeMetricFamily, "process_up", "1 if it is running", "process", up)
        restarts = {process.name: process.restarts for process in status.processes}
        yield _labelled(CounterMetricFamily, "process_restarts", "Restarts", "process", restarts)
        if store := status.catalogue:
            yield CounterMetricFamily("postcard_frames_published", "Published", store.published)
            yield CounterMetricFamily("postcard_frames_evicted", "Evicted", store.evicted)
            yield CounterMetricFamily("postcard_frames_delivered", "Acknowledged", store.delivered)
            yield _labelled(
                CounterMetricFamily, "frames_dropped", "Dropped", "reason", store.dropped
            )
            yield _gauge("frames_stored", "Stored, evicted frames included", store.stored)
            yield _gauge("frames_waiting", "Frames without a descriptor", store.waiting)
            yield _gauge("store_bytes", "Size of the state folder", store.store_bytes)
            yield _gauge("disk_free_bytes", "Free space on its disk", store.free_bytes)
        if radio := status.radio:
            yield CounterMetricFamily("postcard_passes", "Passes opened", radio.pass_number + 1)
            yield _gauge("pass_budget_bytes", "The latest pass's budget", radio.budget_bytes)
            yield _gauge("pass_sent_bytes", "Sent in the latest pass", radio.sent_bytes)
            yield _gauge("files_in_flight", "Files not yet acknowledged", radio.in_flight)


def _gauge(name: str, meaning: str, value: float) -> Metric:
    return GaugeMetricFamily(f"postcard_{name}", meaning, value)


def _labelled(
    family: type[GaugeMetricFamily | CounterMetricFamily],
    name: str,
    meaning: str,
    label: str,
    values: Mapping[str, float],
) -> Metric:
    metric = family(f"postcard_{name}", meaning, labels=[label])
    for key, value in values.items():
        metric.add_metric([key], value)
    return metric


def serve_metrics(settings: MetricsSettings, status: Callable[[], Status]) -> None:
    """Answer scrapes from a thread of its own."""
    registry = CollectorRegistry()
    registry.register(_StatusCollector(status))
    try:
        start_http_server(settings.port, settings.host, registry)
    except OSError as error:
        raise InputError(
            f"cannot serve metrics on {settings.host}:{settings.port}: {error}; choose another port"
        ) from error
