"""What can be read from a layer's `call`, and from the tensors that go in and come out."""

from __future__ import annotations

import collections
import contextlib
import contextvars
import inspect
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np

from graphjit.graph import convert_to_tensor, graph_of, is_tensor
from graphjit.library.variables import Variable
from graphjit.ops import array
from graphjit.ops.parsing import SparseTensor
from graphjit.util import nest

_is_in_call = contextvars.ContextVar("is_in_call", default=False)


def is_in_call() -> bool:
    """Whether a layer's `call` is running. Its ops belong to that layer, and so get no layers of their own."""
    return _is_in_call.get()


@contextlib.contextmanager
def in_call() -> Iterator[None]:
    token = _is_in_call.set(True)
    try:
        yield
    finally:
        _is_in_call.reset(token)


def distinct(items: Iterable[Any]) -> list[Any]:
    return list({id(item): item for item in items}.values())


def mask_of(x: Any) -> Any:
    return getattr(x, "_keras_mask", None)


def accepts(function: Callable[..., Any], name: str) -> bool:
    return name in inspect.signature(function).parameters


def as_inputs(values: Any) -> Any:
    """The same structure, with tensors for its arrays and numbers."""
    return nest.map_structure(lambda x: convert_to_tensor(x) if isinstance(x, np.ndarray | float | int) else x, values)


def apart_from_inputs(outputs: Any, inputs: Any) -> Any:
    """Copies each output that is also an input, since a tensor can remember only one call as its origin."""
    given = {id(x) for x in nest.flatten(inputs) if is_tensor(x)}
    if not any(id(y) in given for y in nest.flatten(outputs)):
        return outputs
    return nest.map_structure(lambda y: _copy(y) if id(y) in given else y, outputs)


def _copy(x: Any) -> Any:
    return SparseTensor(x.indices, x.values, x.dense_shape) if isinstance(x, SparseTensor) else array.identity(x)


def _parts(x: Any) -> list[Any]:
    if isinstance(x, SparseTensor):
        return [x.indices, x.values]
    return [x._ref() if isinstance(x, Variable) else convert_to_tensor(x)]


def following(entries: list[tuple[Any, bool]], inputs: Any) -> list[Any]:
    """Of (item, whether it depends on inputs): those that follow from `inputs`, or for None the unconditional ones.

    Control inputs count, since only they tie the read of a resource variable to its update.
    """
    if inputs is None:
        return [item for item, conditional in entries if not conditional]
    tensors = [part for x in nest.flatten(inputs) for part in _parts(x)]
    followers = collections.defaultdict(list)
    for op in graph_of(tensors).get_operations() if entries and tensors else ():
        for source in (*(x.op for x in op.inputs), *op.control_inputs):
            followers[source].append(op)
    reached: set[Any] = set()
    pending = [consumer for x in tensors for consumer in x.consumers()]
    while pending:
        reached.add(op := pending.pop())
        pending += followers.pop(op, ())
    reached.update(tensors)
    return [x for x, conditional in entries if conditional and not reached.isdisjoint([x, getattr(x, "op", x)])]
