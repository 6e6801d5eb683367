"""`map_fn`, `scan`, `foldl` and `foldr`: loops over the rows of a nest of tensors, which all have as many rows."""

from __future__ import annotations

from typing import Any

from graphjit.graph import Tensor, TensorLike, TensorShape, constant, convert_to_tensor, name_scope
from graphjit.library.control_flow import structures
from graphjit.library.control_flow.loops import while_loop
from graphjit.library.control_flow.tensor_array import TensorArray
from graphjit.ops import array
from graphjit.util import nest


class _Rows:
    """The rows of `elems`. `count` is an int if it is known, and a tensor if not."""

    def __init__(self, elems: Any) -> None:
        if isinstance(elems, TensorLike) and hasattr(elems, "dense_shape") and not hasattr(elems, "name"):
            raise TypeError("A SparseTensor has no rows to loop over; map over its `values` instead")
        self.structure = elems
        self.tensors = [convert_to_tensor(elem, name="elem") for elem in nest.flatten(elems)]
        if not self.tensors or any(tensor.shape.rank == 0 for tensor in self.tensors):
            wanted = "a tensor with rows, not a scalar" if len(self.tensors) == 1 else "tensors with rows, not scalars"
            raise ValueError(f"elems must be {wanted}: {elems!r}")
        self.static_count = self.tensors[0].shape[0]
        for tensor in self.tensors:
            self.static_count.assert_is_compatible_with(tensor.shape[0])
        self.count: Any = self.static_count.value or array.shape(self.tensors[0])[0]
        empty = [self.new_array(tensor.dtype) for tensor in self.tensors]
        self._arrays = [rows.unstack(tensor) for rows, tensor in zip(empty, self.tensors)]

    def new_array(self, dtype: Any, infer_shape: bool = True) -> TensorArray:
        return TensorArray(dtype, self.count, dynamic_size=False, infer_shape=infer_shape)

    def __getitem__(self, index: Any) -> Any:
        return nest.pack_sequence_as(self.structure, [rows.read(index) for rows in self._arrays])

    def stacked(self, structure: Any, arrays: list[TensorArray]) -> Any:
        results = [rows.stack() for rows in arrays]
        for result in results:
            result.set_shape(TensorShape([self.static_count]).concatenate(result.shape[1:]))
        return nest.pack_sequence_as(structure, results)


def _leaves_like(structure: Any, result: Any, subject: str) -> list[Any]:
    structures.check_alike(structure, result, f"fn must return the structure of {subject}")
    return nest.flatten(result)


def _options(parallel_iterations: int | None, back_prop: bool, rows: _Rows) -> dict[str, Any]:
    return {"parallel_iterations": parallel_iterations or 10, "back_prop": back_prop, "maximum_iterations": rows.count}


def map_fn(
    fn: Any,
    elems: Any,
    dtype: Any = None,
    parallel_iterations: int | None = None,
    back_prop: bool = True,
    swap_memory: bool = False,
    infer_shape: bool = True,
    name: str | None = None,
) -> Any:
    """`fn` of each row, stacked. `dtype` gives the results' structure and types if they are not those of `elems`."""
    structures.check_callable(fn=fn)
    with name_scope(name, "map", nest.flatten(elems)):
        rows = _Rows(elems)
        if dtype is None:
            dtype = nest.pack_sequence_as(elems, [tensor.dtype for tensor in rows.tensors])

        def step(i: Tensor, arrays: list[TensorArray]) -> tuple[Any, ...]:
            values = _leaves_like(dtype, fn(rows[i]), "`dtype`, or of `elems` if there is none")
            arrays = [results.write(i, value) for results, value in zip(arrays, values)]
            return i + 1, arrays

        start = constant(0), [rows.new_array(kind, infer_shape) for kind in nest.flatten(dtype)]
        _, arrays = while_loop(
            lambda i, _: i < rows.count, step, start, **_options(parallel_iterations, back_prop, rows)
        )
        return rows.stacked(dtype, arrays)


def scan(
    fn: Any,
    elems: Any,
    initializer: Any = None,
    parallel_iterations: int = 10,
    back_prop: bool = True,
    swap_memory: bool = False,
    infer_shape: bool = True,
    reverse: bool = False,
    name: str | None = None,
) -> Any:
    """Each value of `total = fn(total, row)`, stacked. Without an `initializer`, the first row is the first total."""
    structures.check_callable(fn=fn)
    with name_scope(name, "scan", nest.flatten(elems)):
        rows = _Rows(elems)
        first, skipped = rows.count - 1 if reverse else 0, int(initializer is None)
        structure = rows[first] if initializer is None else initializer
        totals = [convert_to_tensor(leaf) for leaf in nest.flatten(structure)]
        arrays = [rows.new_array(total.dtype, infer_shape) for total in totals]
        if initializer is None:
            arrays = [results.write(first, total) for results, total in zip(arrays, totals)]

        def step(i: Tensor, totals: list[Tensor], arrays: list[TensorArray]) -> tuple[Any, ...]:
            result = fn(nest.pack_sequence_as(structure, totals), rows[i])
            totals = _leaves_like(structure, result, "`initializer`, or of `elems` if there is none")
            arrays = [results.write(i, total) for results, total in zip(arrays, totals)]
            return i - 1 if reverse else i + 1, totals, arrays

        def goes_on(i: Tensor, *_: Any) -> Tensor:
            return i >= 0 if reverse else i < rows.count

        start = first - skipped if reverse else skipped, totals, arrays
        *_, arrays = while_loop(goes_on, step, start, **_options(parallel_iterations, back_prop, rows))
        return rows.stacked(structure, arrays)


def foldl(
    fn: Any,
    elems: Any,
    initializer: Any = None,
    parallel_iterations: int = 10,
    back_prop: bool = True,
    swap_memory: bool = False,
    name: str | None = None,
) -> Any:
    """The last value of `total = fn(total, row)`. Without an `initializer`, the first row is the first total."""
    structures.check_callable(fn=fn)
    with name_scope(name, "foldl", nest.flatten(elems)):
        rows = _Rows(elems)

        def step(i: Tensor, total: Any) -> tuple[Any, ...]:
            total = fn(total, rows[i])
            return i + 1, total

        total = rows[0] if initializer is None else initializer
        start = constant(int(initializer is None)), total
        return while_loop(lambda i, _: i < rows.count, step, start, **_options(parallel_iterations, back_prop, rows))[1]


def foldr(
    fn: Any,
    elems: Any,
    initializer: Any = None,
    parallel_iterations: int = 10,
    back_prop: bool = True,
    swap_memory: bool = False,
    name: str | None = None,
) -> Any:
    """`foldl` from the last row to the first."""
    structures.check_callable(fn=fn)
    with name_scope(name, "foldr", nest.flatten(elems)):
        rows = _Rows(elems)

        def step(i: Tensor, total: Any) -> tuple[Any, ...]:
            i = i - 1
            return i, fn(total, rows[i])

        end = rows.count - 1 if initializer is None else rows.count
        start = end, rows[end] if initializer is None else initializer
        return while_loop(lambda i, _: i > 0, step, start, **_options(parallel_iterations, back_prop, rows))[1]
