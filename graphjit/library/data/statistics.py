"""Histograms of the sizes and the delays of a pipeline's elements."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from graphjit.graph import Tensor, build


class StatsAggregator:
    """Collects the measurements of the datasets whose `Options.experimental_stats.aggregator` it is."""

    def __init__(self) -> None:
        self._resource = build("ExperimentalStatsAggregatorHandle")

    def get_summary(self) -> Tensor:
        """A serialized Summary with a histogram for each tag."""
        return build("ExperimentalStatsAggregatorSummary", self._resource)


def set_stats_aggregator(
    stats_aggregator: StatsAggregator, prefix: str = "", counter_prefix: str = ""
) -> Callable[[Any], Any]:
    inputs = stats_aggregator._resource, prefix, counter_prefix
    return lambda dataset: dataset._then("ExperimentalSetStatsAggregatorDataset", *inputs)


def latency_stats(tag: str) -> Callable[[Any], Any]:
    """Records the nanoseconds that each element takes to come."""
    return lambda dataset: dataset._then("ExperimentalLatencyStatsDataset", tag)


def bytes_produced_stats(tag: str) -> Callable[[Any], Any]:
    return lambda dataset: dataset._then("ExperimentalBytesProducedStatsDataset", tag)
