"""`tf.keras.backend.function`: a step of a graph as a callable."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from graphjit.graph import Tensor, graph_of, is_tensor
from graphjit.library.keras.backend.state import get_session
from graphjit.ops import control
from graphjit.ops.parsing import SparseTensor
from graphjit.runtime.session import InteractiveSession, Session
from graphjit.util import nest

_ARRAYS_ONLY = {np.ndarray}


class Function:
    """Computes `outputs` from the values of `inputs`, and then runs `updates`: ops, or pairs (variable, new value).

    A value may be a tensor, which is computed first. Each call also feeds `feed_dict` and runs `fetches`, whose values
    go to `fetch_callbacks`.
    """

    def __init__(
        self, inputs: Any, outputs: Any, updates: Any = None, name: str | None = None, feed_dict: Any = None,
        fetches: Any = (), options: Any = None, run_metadata: Any = None,
    ) -> None:  # fmt: skip
        if not isinstance(updates, list | tuple | None):
            raise TypeError(f"`updates` in a Keras backend function should be a list or tuple, not {updates!r}")
        self._structure, self._results = inputs, [] if outputs is None else outputs
        self.inputs, self.outputs, self.name = nest.flatten(inputs), nest.flatten(self._results), name
        graph = graph_of([x for x in nest.flatten([self.outputs, self.inputs, updates]) if hasattr(x, "graph")])
        with graph.as_default():
            with graph.control_dependencies([y for y in self.outputs[:1] if not isinstance(y, SparseTensor)]):
                effects = [each[0].assign(each[1]) if isinstance(each, tuple) else each for each in updates or ()]
            self.updates_op = control.group(*effects)
        self.feed_dict, self.fetches = feed_dict, nest.flatten(fetches)
        self.run_options, self.run_metadata = options, run_metadata
        self.fetch_callbacks: dict[Any, Callable[[Any], Any]] = {}
        self._takes_list = type(inputs) is list and all(isinstance(x, Tensor) for x in inputs)
        self._gives_list = type(self._results) is list and not any(map(nest.is_nested, self._results))

    def __call__(self, inputs: Any) -> Any:
        session = get_session([self.updates_op])
        symbolic: dict[Any, Any] = {}
        if self._takes_list and type(inputs) is list and {*map(type, inputs)} == _ARRAYS_ONLY:
            feeds = dict(zip(self.inputs, inputs))
        else:
            feeds, symbolic = self._feeds(self._flat(inputs))
        if self.feed_dict:
            feeds |= self.feed_dict
        count, wanted = len(self.outputs), [*self.outputs, *self.fetches, self.updates_op]
        is_plain = self.run_options is self.run_metadata is None and type(session) in (Session, InteractiveSession)
        if symbolic and is_plain and (run := session._connected(wanted, feeds, symbolic)):
            values = run()
        else:
            if symbolic:  # They share one run, since an iterator moves on with each.
                feeds = dict(zip(symbolic, session.run([*symbolic.values()], feeds))) | feeds
            values = session.run(wanted, feeds, self.run_options, self.run_metadata)
        if self.fetch_callbacks:
            for fetch, value in zip(self.fetches, values[count:]):
                if fetch in self.fetch_callbacks:
                    self.fetch_callbacks[fetch](value)
        return values[:count] if self._gives_list else nest.pack_sequence_as(self._results, values[:count])

    def _flat(self, inputs: Any) -> Sequence[Any]:
        """As in TensorFlow, a list may be longer or shorter than `inputs`: programs append the learning phase."""
        is_list = isinstance(inputs, list | tuple) and not hasattr(inputs, "dense_shape")
        if not nest.is_nested(self._structure):
            return inputs if is_list and inputs and hasattr(inputs[0], "shape") else [inputs]
        if isinstance(self._structure, list | tuple) and not any(map(nest.is_nested, self._structure)):
            return inputs if is_list else nest.flatten(inputs)
        return nest.flatten_up_to(self._structure, inputs, check_types=False)

    def _feeds(self, values: Sequence[Any]) -> tuple[dict[Any, Any], dict[Any, Any]]:
        """The values that are known, and those that are tensors."""
        feeds, symbolic = {}, {}
        for x, value in zip(self.inputs, values):
            if value is None or not hasattr(x, "graph"):  # A learning phase that was set is a number.
                continue
            if is_tensor(value):
                symbolic[x] = value
            elif not hasattr(value, "tocoo"):
                feeds[x] = value
            elif isinstance(x, SparseTensor):
                entries = value.tocoo()
                feeds[x] = np.stack([entries.row, entries.col], 1), entries.data, entries.shape
            else:
                feeds[x] = value.toarray()
        return feeds, symbolic


def function(inputs: Any, outputs: Any, updates: Any = None, name: str | None = None, **kwargs: Any) -> Function:
    if unknown := sorted(kwargs.keys() - {"feed_dict", "fetches", "options", "run_metadata"}):
        raise ValueError(f'Invalid argument "{unknown[0]}" passed to K.function with TensorFlow backend')
    return Function(inputs, outputs, updates, name, **kwargs)
