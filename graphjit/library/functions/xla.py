"""`tf.xla.experimental`. graphjit compiles every graph, so these only build the ops that they are given."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from graphjit.graph import Operation, Tensor, constant, control_dependencies, convert_to_tensor, int32
from graphjit.ops import array, control
from graphjit.util import nest


def compile(computation: Callable[..., Any], inputs: Sequence[Any] | None = None) -> Any:
    """The tensors of `computation(*inputs)`, as a list unless they are nested. They wait for its ops."""
    if not isinstance(inputs, Sequence | None):
        raise TypeError(f"inputs must be a list, not {inputs!r}")
    returned = computation(*nest.map_structure(convert_to_tensor, list(inputs or ())))
    results = [] if returned is None else list(returned) if isinstance(returned, Sequence) else [returned]
    if isinstance(returned, dict) or any(map(nest.is_nested, results)):
        return nest.map_structure(array.identity, returned)
    ops = [x for x in results if isinstance(x, Operation)]
    if not all(isinstance(x, Operation) for x in results[len(results) - len(ops) :]):
        raise ValueError("The computation must return zero or more Tensor values followed by zero or more Operations")
    with control_dependencies(ops):
        return [array.identity(x) for x in results[: len(results) - len(ops)]] or control.no_op("output_0")


def replica_id(name: str | None = None) -> Tensor:
    """A computation here has one replica."""
    return constant(0, int32, name=name or "XlaReplicaId")


@contextlib.contextmanager
def jit_scope(compile_ops: Any = True, separate_compiled_gradients: bool = False) -> Iterator[None]:
    yield
