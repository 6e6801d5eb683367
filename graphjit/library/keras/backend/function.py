"""`tf.keras.backend.function`: a step of a graph as a callable."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from graphjit.graph import get_default_graph, is_tensor
from graphjit.library.keras.backend.state import get_session
from graphjit.util import nest


class Function:
    """Computes `outputs` from the values of `inputs`, and then runs `updates`: ops, or pairs (variable, new value).

    Each call also feeds `feed_dict` and runs `fetches`, whose values go to `fetch_callbacks`.
    """

    def __init__(
        self, inputs: Any, outputs: Any, updates: Any = None, name: str | None = None, feed_dict: Any = None,
        fetches: Any = (), options: Any = None, run_metadata: Any = None,
    ) -> None:  # fmt: skip
        self._structure, self._results = inputs, [] if outputs is None else outputs
        self.inputs, self.outputs, self.name = nest.flatten(inputs), nest.flatten(self._results), name
        with get_default_graph().control_dependencies(self.outputs[:1]):
            self._effects = [each[0].assign(each[1]) if isinstance(each, tuple) else each for each in updates or ()]
        self.feed_dict, self.fetches = feed_dict, nest.flatten(fetches)
        self.run_options, self.run_metadata = options, run_metadata
        self.fetch_callbacks: dict[Any, Callable[[Any], Any]] = {}

    def __call__(self, inputs: Any) -> Any:
        is_nested, session = nest.is_nested(self._structure), get_session(self.outputs)
        given = nest.flatten_up_to(self._structure, inputs, check_types=False) if is_nested else [inputs]
        feeds = dict(self.feed_dict or {})
        for x, value in zip(self.inputs, given):
            if hasattr(value, "tocoo"):
                entries = value.tocoo()
                value = np.stack([entries.row, entries.col], 1), entries.data, entries.shape
            if hasattr(x, "graph") and value is not None:  # a learning phase that was set is a number
                feeds[x] = session.run(value) if is_tensor(value) else value
        wanted = [self._results, self.fetches, self._effects]
        results, fetched, _ = session.run(wanted, feeds, self.run_options, self.run_metadata)
        for fetch, value in zip(self.fetches, fetched):
            if fetch in self.fetch_callbacks:
                self.fetch_callbacks[fetch](value)
        return results


def function(inputs: Any, outputs: Any, updates: Any = None, name: str | None = None, **kwargs: Any) -> Function:
    if unknown := sorted(kwargs.keys() - {"feed_dict", "fetches", "options", "run_metadata"}):
        raise ValueError(f"Invalid argument {unknown[0]!r} passed to K.function")
    return Function(inputs, outputs, updates, name, **kwargs)
