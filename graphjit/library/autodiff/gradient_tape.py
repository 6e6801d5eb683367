"""`tf.GradientTape` in a graph. A tape notes the ops made while it was open, and differentiates through those."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator
from typing import Any

from graphjit.graph import (
    Graph,
    Operation,
    Tensor,
    TensorLike,
    convert_to_tensor,
    get_default_graph,
    name_scope,
    resource,
)
from graphjit.library.autodiff.backprop import Options, backpropagate
from graphjit.library.autodiff.derivatives import UnconnectedGradients, seed_for, target_of, zeros_like_target
from graphjit.library.autodiff.paths import carries_gradient, ops_between, reachable
from graphjit.library.control_flow import map_fn
from graphjit.library.variables.store import get_store
from graphjit.ops import array, math
from graphjit.util import nest


class GradientTape:
    """Records the ops that depend on a watched tensor. Trainable resource variables are watched when they are read."""

    def __init__(self, persistent: bool = False, watch_accessed_variables: bool = True) -> None:
        self._persistent, self._watches_variables = persistent, watch_accessed_variables
        self._graph: Graph | None = None  # None before the first use, and after the only one
        self._opened_at: int | None = None  # the graph's version, while the tape records
        self._spans: list[tuple[int, int]] = []  # the versions between which it has recorded
        self._watched: dict[Tensor, int] = {}  # each with the version from which it is watched

    def __enter__(self) -> GradientTape:
        if self._opened_at is not None:
            raise ValueError("Tape is already recording.")
        if self._graph is not get_default_graph():
            self._graph, self._spans, self._watched = get_default_graph(), [], {}
        self._opened_at = self._graph.version
        return self

    def __exit__(self, *exception: object) -> None:
        if self._graph is not None and self._opened_at is not None:
            self._spans.append((self._opened_at, self._graph.version))
        self._opened_at = None

    def _require_recording(self) -> Graph:
        if self._graph is None or self._opened_at is None:
            raise ValueError("Tape is not recording.")
        return self._graph

    def watch(self, tensor: Any) -> None:
        for x in nest.flatten(tensor):
            if not isinstance(x, TensorLike):
                raise ValueError(f"A tape can watch tensors and variables, but not {x!r}")
            if self._graph is None:
                raise ValueError("A tape can watch a tensor only after its `with` block has begun")
            self._watched.setdefault(target_of(x), self._graph.version)

    @contextlib.contextmanager
    def stop_recording(self) -> Iterator[None]:
        if self._graph is None:
            raise RuntimeError("Trying to stop recording a tape which is not recording.")
        self._require_recording()
        self.__exit__()
        try:
            yield
        finally:
            self.__enter__()

    def reset(self) -> None:
        """Forgets all that was watched and recorded."""
        self._opened_at = self._require_recording().version
        self._spans, self._watched = [], {}

    def _saw(self, op: Operation) -> bool:
        is_open = self._opened_at is not None and op._id > self._opened_at
        return is_open or any(start < op._id <= end for start, end in self._spans)

    def _all_watched(self) -> dict[Tensor, int]:
        read = {}
        for variable in get_store(self._graph).by_op.values() if self._graph and self._watches_variables else ():
            if variable._is_resource and variable.trainable:
                made = variable._as_graph_element().op._id  # the last of its own ops, which do not count as reads
                if any(op._id > made and self._saw(op) for op in variable.handle._consumers):
                    read[variable.handle] = made
        return self._watched | read

    def watched_variables(self) -> tuple[Any, ...]:
        watched = self._all_watched()
        known = get_store(self._graph).by_op.values() if self._graph else ()
        return tuple(variable for variable in known if variable._gradient_target in watched)

    def _recorded(self, watched: dict[Tensor, int]) -> set[Operation]:
        starts = [op for x, since in watched.items() for op in x._consumers if op._id > since]
        # Every use of a ref variable goes through the one read that was made with it.
        reads = {op for x in watched if x.dtype.is_ref for op in x._consumers if op.type == "Identity"}
        return reachable([*starts, *reads], _consumers, lambda op: op in reads or self._saw(op))

    @contextlib.contextmanager
    def _differentiating(self) -> Iterator[Callable[..., list[Any]]]:
        """Gives a function from the targets, their gradients and the sources to the gradients of the sources."""
        if self._graph is None:
            raise RuntimeError("GradientTape.gradient can only be called once on non-persistent tapes.")
        if not self._persistent:
            self.__exit__()
        watched = self._all_watched()
        recorded = self._recorded(watched)

        def differentiate(ys: list[Tensor], grad_ys: list[Any], xs: list[Tensor]) -> list[Any]:
            pairs = [(y, grad) for y, grad in zip(ys, grad_ys, strict=True) if carries_gradient(y)]
            ys = [y for y, _ in pairs]
            seeds = [seed_for(y, grad, "grad_ys") for y, grad in pairs]
            grads = backpropagate(ys, seeds, xs, Options(stop_at=ops_between(xs, ys) - recorded))
            return [grad if x in watched or x.op in recorded else None for x, grad in zip(xs, grads)]

        with self._graph.as_default(), name_scope("gradient_tape"):
            yield differentiate
        if not self._persistent:
            self._graph = None

    def gradient(
        self, target: Any, sources: Any, output_gradients: Any = None,
        unconnected_gradients: UnconnectedGradients | str = UnconnectedGradients.NONE,
    ) -> Any:  # fmt: skip
        """The gradient of the sum of the targets for each source, in the structure of `sources`."""
        fill = UnconnectedGradients(unconnected_gradients) is UnconnectedGradients.ZERO
        with self._differentiating() as differentiate:
            ys = [target_of(y) if hasattr(y, "handle") else convert_to_tensor(y) for y in nest.flatten(target)]
            given = [None] * len(ys) if output_gradients is None else nest.flatten(output_gradients)
            if len(given) != len(ys):
                raise ValueError(f"There are {len(given)} output_gradients for {len(ys)} targets")
            given = [zeros_like_target(y) + 1 if g is None and y.dtype is resource else g for y, g in zip(ys, given)]
            xs = [target_of(x) for x in nest.flatten(sources)]
            grads = differentiate(ys, given, xs)
            grads = [zeros_like_target(x) if fill and grad is None else grad for x, grad in zip(xs, grads)]
        return nest.pack_sequence_as(sources, grads)

    def _rows(self, y: Tensor, sources: list[Any], count: Tensor, seed: Callable[..., Tensor], fill: bool) -> list[Any]:
        """For each source, its gradients for `seed(0)` to `seed(count - 1)`, stacked."""
        xs, connected = [target_of(x) for x in sources], list[bool]()
        with self._differentiating() as differentiate:

            def row(index: Tensor) -> list[Tensor]:
                grads = differentiate([y], [array.reshape(seed(index), array.shape(y))], xs)
                connected.extend(grad is not None for grad in grads)
                return [zeros_like_target(x) if grad is None else convert_to_tensor(grad) for x, grad in zip(xs, grads)]

            stacked = map_fn(row, math.range(count), [x.dtype.base_dtype for x in sources])
        return [rows if fill or has_gradient else None for rows, has_gradient in zip(stacked, connected)]

    def jacobian(
        self, target: Any, sources: Any, unconnected_gradients: UnconnectedGradients | str = UnconnectedGradients.NONE,
        parallel_iterations: int | None = None, experimental_use_pfor: bool = True,
    ) -> Any:  # fmt: skip
        """For each source, a tensor whose shape is that of the target followed by that of the source."""
        fill = UnconnectedGradients(unconnected_gradients) is UnconnectedGradients.ZERO
        y, xs = convert_to_tensor(target), nest.flatten(sources)
        size = array.size(y)
        results = self._rows(y, xs, size, lambda index: array.one_hot(index, size, dtype=y.dtype), fill)
        for position, (x, rows) in enumerate(zip(xs, results)):
            if rows is not None:
                results[position] = array.reshape(rows, array.concat([array.shape(y), array.shape(x)], 0))
                results[position].set_shape(y.shape.concatenate(x.shape))
        return nest.pack_sequence_as(sources, results)

    def batch_jacobian(
        self, target: Any, source: Any, unconnected_gradients: UnconnectedGradients | str = UnconnectedGradients.NONE,
        parallel_iterations: int | None = None, experimental_use_pfor: bool = True,
    ) -> Tensor | None:  # fmt: skip
        """The Jacobian of each example of the target, which must depend on the same example of the source alone."""
        fill = UnconnectedGradients(unconnected_gradients) is UnconnectedGradients.ZERO
        y = convert_to_tensor(target)
        if not y.shape.with_rank_at_least(2)[0].is_compatible_with(source.shape.with_rank_at_least(2)[0]):
            raise ValueError(f"Need first dimension of target shape {y.shape} and source shape {source.shape} to match")
        shape = array.shape(y)
        width = math.reduce_prod(shape[1:])

        def seed(index: Tensor) -> Tensor:
            return array.one_hot(array.fill(shape[:1], index), width, dtype=y.dtype)

        (rows,) = self._rows(y, [source], width, seed, fill)
        if rows is None:
            return None
        by_example = array.transpose(array.reshape(rows, [width, shape[0], -1]), [1, 0, 2])
        result = array.reshape(by_example, array.concat([shape, array.shape(source)[1:]], 0))
        result.set_shape(y.shape.concatenate(source.shape[1:]))
        return result


def _consumers(op: Operation) -> Iterator[Operation]:
    return (consumer for tensor in op.outputs for consumer in tensor._consumers)
