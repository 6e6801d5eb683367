"""What the graph tells of a TensorList, found by following it back through the ops that it has come from."""

from __future__ import annotations

import contextlib
import itertools
from collections.abc import Iterator

from graphjit.graph import UNKNOWN, DType, Operation, Tensor, TensorShape, constant_value_as_shape, float32, variant

_MOST_TRACED = 200  # ops back from a list; a longer history costs more than it tells
# Their lists' elements must fit their input `element_shape`.
_MAKERS = ("EmptyTensorList", *(f"TensorList{x}" for x in ("FromTensor", "Reserve", "Scatter", "ScatterV2", "Split")))


def history(handle: Tensor) -> Iterator[Operation]:
    """The ops that a list has come through, the latest first. Where there are several ways, it takes the first."""
    for _ in range(_MOST_TRACED):
        source = handle.op
        yield source
        position = handle.value_index if source.type == "IdentityN" else 0
        is_element = source.type == "TensorListGetItem" or (source.type == "TensorListPopBack" and handle.value_index)
        if is_element or not source.inputs or source.inputs[position].dtype is not variant:
            return
        handle = source.inputs[position]


def stated_shape(op: Operation) -> TensorShape:
    for argument, tensor in zip(op.definition.input_args, op.inputs):
        if argument.name == "element_shape" and tensor.shape.rank == 1:
            with contextlib.suppress(ValueError):  # a run reports what is wrong with it
                return constant_value_as_shape(tensor)
    return UNKNOWN


def _keeps_its_list(merge: Operation) -> bool:
    """Whether it is a loop's Merge, to which the same list comes back, with no choice between lists on the way."""
    first, last = merge.inputs[0], merge.inputs[-1]
    if first.op.type != "Enter":
        return False
    others = itertools.takewhile(lambda op: op is not merge, history(last))
    return first is last or (
        merge in history(last) and all(x.inputs[0].op.type == "Enter" for x in others if x.type == "Merge")
    )


def element_shape(op: Operation) -> TensorShape:
    """What the graph says of the elements that `op` reads."""
    ops = list(history(op.inputs[0]))
    is_certain = all(map(_keeps_its_list, (x for x in ops if x.type == "Merge")))
    return stated_shape(op).merge_with(stated_shape(ops[-1]) if is_certain and ops[-1].type in _MAKERS else UNKNOWN)


def element_dtype(*handles: Tensor) -> DType:
    found = [x.attrs["element_dtype"] for handle in handles for x in history(handle) if "element_dtype" in x.attrs]
    return next((dtype for dtype in found if dtype is not variant), found[0] if found else float32)


def family(handle: Tensor) -> str:
    return list(history(handle))[-1].name
