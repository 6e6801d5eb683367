"""Computes what is known of a tensor's value before the graph runs, through `OpDef.constant` and `OpDef.as_shape`.

Those hooks call back into this module for their inputs, and results are cached per graph. A chain of any length needs
only a bounded stack: at a set depth the search unwinds, evaluates the deep tensor first, and starts again.
"""

from __future__ import annotations

import dataclasses
import threading
from typing import Any

import numpy as np

from graphjit.graph.conversion import convert_to_tensor
from graphjit.graph.operation import Tensor
from graphjit.graph.shapes import UNKNOWN, TensorShape, unknown_shape

_MAX_DEPTH = 24


@dataclasses.dataclass(slots=True, eq=False)
class _Fact:
    tensor: Tensor
    as_shape: bool  # which of the two questions it answers
    for_shapes: bool  # whether ops that fold for shapes only took part
    answer: Any = None
    sources: list[_Fact] = dataclasses.field(default_factory=list)
    pinned: bool = False

    @property
    def table(self) -> dict[Tensor, _Fact]:
        return self.tensor.graph.static_facts.setdefault(_TABLE_NAMES[self.as_shape][self.for_shapes], {})


_TABLE_NAMES = (("values", "values for shape rules"), ("shapes", "shapes for shape rules"))


class _Search(threading.local):
    def __init__(self) -> None:
        self.open: list[_Fact] = []


class _TooDeep(BaseException):
    """Unwinds the search. It is not an Exception, so that no hook catches it."""


_search = _Search()


def _answer(question: _Fact) -> _Fact:
    fact = question.table.get(question.tensor)
    if fact is not None:
        return fact
    if len(_search.open) >= _MAX_DEPTH:
        raise _TooDeep([*_search.open[1:], question])
    question.sources.clear()
    _search.open.append(question)
    try:
        question.answer = _shape_of(question.tensor) if question.as_shape else _value_of(question)
    finally:
        _search.open.pop()
    question.table[question.tensor] = question
    return question


def _ask(tensor: Tensor, as_shape: bool, for_shapes: bool = False) -> Any:
    if _search.open:
        asker = _search.open[-1]
        fact = _answer(_Fact(tensor, as_shape, asker.for_shapes))
        asker.sources.append(fact)
        return fact.answer
    for_shapes = for_shapes or tensor.graph.scopes.in_shape_rule
    pending = [_Fact(tensor, as_shape, for_shapes)]
    while pending:
        try:
            fact = _answer(pending[-1])
            pending.pop()
        except _TooDeep as unwound:
            pending += unwound.args[0]
    if not for_shapes:
        _pin(fact)
    return fact.answer


def _pin(root: _Fact) -> None:
    """Forbids feeding the tensors whose values were found, since the caller may build the graph around them."""
    facts = [root]
    while facts:
        fact = facts.pop()
        if not fact.pinned:
            fact.pinned = True
            facts += fact.sources
            if not fact.as_shape and fact.answer is not None:
                fact.tensor.graph.prevent_feeding(fact.tensor)


def _value_of(question: _Fact) -> np.ndarray | None:
    tensor = question.tensor
    definition = tensor.op.definition
    if definition.folds_for_shapes_only and not question.for_shapes:
        return None
    value: Any = definition.constant(tensor.op)
    if isinstance(value, list | tuple):
        value = value[tensor.value_index]
    if value is None:
        return None
    array = np.asarray(value, tensor.dtype.numpy).view()
    array.setflags(write=False)
    return array


def _shape_of(tensor: Tensor) -> TensorShape:
    value = _ask(tensor, as_shape=False)
    if tensor.shape.rank == 0 and value is not None and value == -1:
        return UNKNOWN
    if tensor.shape.rank not in (None, 1) or (value is not None and value.ndim != 1):
        raise ValueError(f"A shape must be a vector, but '{tensor.name}' has shape {tensor.shape}")
    if value is not None:
        return TensorShape([None if size < 0 else size for size in value.tolist()])
    partial = tensor.op.definition.as_shape(tensor.op)
    return unknown_shape(tensor.shape[0].value).merge_with(partial)


def constant_value(tensor: Any, partial: bool = False) -> Any:
    """The value of `tensor` as a read-only array, or None. What is not in a graph is returned as it is.

    Outside shape rules, the tensors whose values were found can no longer be fed. With `partial`, a stack or an integer
    vector of which only some entries are known gives an object array with None for the others.
    """
    if not isinstance(tensor, Tensor):
        return None if hasattr(tensor, "graph") else tensor
    value = _ask(tensor, as_shape=False)
    if value is None and partial and tensor.op.type == "Pack" and not tensor.op.attrs["axis"]:
        value = np.empty(len(tensor.op.inputs), object)
        for position, row in enumerate(tensor.op.inputs):
            known = constant_value(row, partial)
            value[position] = None if known is None else known[()]
    elif value is None and partial and tensor.dtype.is_integer and tensor.shape.rank == 1:
        sizes = constant_value_as_shape(tensor).sizes or ()
        if any(size is not None for size in sizes):
            return np.array(sizes, object)
    return value


def is_for_shapes() -> bool:
    """For `OpDef.constant`: whether it is a shape rule that asks."""
    return _search.open[-1].for_shapes


def static_value(tensor: Tensor) -> np.ndarray | None:
    """`constant_value` as a shape rule sees it: nothing becomes unfeedable, so use it for checks and static shapes."""
    return _ask(tensor, as_shape=False, for_shapes=True)


def constant_value_as_shape(tensor: Any) -> TensorShape:
    """An integer vector read as a shape. Entries that are negative or not known are unknown sizes."""
    return _ask(convert_to_tensor(tensor), as_shape=True)
