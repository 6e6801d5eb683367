"""Sums of products over any axes. They become transposes and reshapes, which are free, around one matmul."""

from __future__ import annotations

import functools
import numbers
import operator
import re
from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

from graphjit import errors
from graphjit.compiler import prim
from graphjit.compiler.ir.nodes import Node
from graphjit.compiler.lowering import Lowering
from graphjit.graph import (
    NUMBERS,
    OpDef,
    Operation,
    Tensor,
    TensorShape,
    attr,
    build,
    constant_value,
    convert_to_tensor,
    int32,
    name_scope,
    op,
)
from graphjit.kernels import symbolic
from graphjit.ops import array
from graphjit.ops.array.operands import require_rank_at_least, static_axis
from graphjit.ops.math import sequences
from graphjit.ops.math.casts import cast
from graphjit.ops.math.logic import not_equal
from graphjit.ops.math.matrices import matmul
from graphjit.ops.math.ordering import top_k
from graphjit.ops.math.reductions import reduce_all, reduce_prod, reduce_sum

_SUBSCRIPTS = re.compile(r"([a-zA-Z]*)(\.\.\.)?([a-zA-Z]*)")
Label = str | int  # a letter, or the negative position of an axis within an ellipsis


@op("Cross", inputs="a: T, b: T", outputs="product: T", T=attr.Type(NUMBERS))
class Cross(OpDef):
    def shape(self, op: Operation) -> TensorShape:
        shape = op.inputs[0].shape.merge_with(op.inputs[1].shape).with_rank_at_least(1)
        return shape.merge_with(shape[:-1].concatenate([3]))

    def gradient(self, op: Operation, grad: Tensor) -> list[Tensor]:
        return [cross(op.inputs[1], grad), cross(grad, op.inputs[0])]

    def lower(self, ctx: Lowering, a: Node, b: Node) -> Node:
        require_rank_at_least(ctx, a, 1)
        if not prim.assume(ctx.program, symbolic.equal(a.shape[-1], 3)):
            raise ctx.fail("the last axis of shape {} must have size 3", a.shape, error=errors.FailedPreconditionError)
        shape, cause = (*a.shape[:-1], 3), "needs equal shapes, but got {} and {}"
        a, b = (prim.conform(x, shape, cause, a.shape, b.shape) for x in (a, b))

        def turned(x: Node, steps: int) -> Node:
            return prim.view(x, shape, lambda *index: [*index[:-1], (index[-1] + steps) % 3])

        return turned(a, 1) * turned(b, 2) - turned(a, 2) * turned(b, 1)


def cross(a: Any, b: Any, name: str | None = None) -> Tensor:
    """The cross products of the 3-vectors along the last axis."""
    return build("Cross", a, b, name=name)


def trace(x: Any, name: str | None = None) -> Tensor:
    """The sum of the diagonal of each matrix in the last two axes."""
    with name_scope(name, "Trace", [x]) as scope:
        return reduce_sum(build("MatrixDiagPart", convert_to_tensor(x, name="x")), [-1], name=scope)


class _Labelled(NamedTuple):
    """A tensor of known rank, with a different label for each axis."""

    tensor: Tensor
    labels: Sequence[Label]

    def static_sizes(self, labels: Sequence[Label]) -> list[int | None]:
        return [self.tensor.shape[self.labels.index(label)].value for label in labels]

    def sizes(self, labels: Sequence[Label]) -> list[Any]:
        """An int for each size that is known, and a tensor for each that is not."""
        return [
            array.shape(self.tensor)[self.labels.index(label)] if size is None else size
            for label, size in zip(labels, self.static_sizes(labels))
        ]

    def ordered(self, labels: Sequence[Label]) -> Tensor:
        order = [self.labels.index(label) for label in labels]
        return self.tensor if order == sorted(order) else array.transpose(self.tensor, order)

    def grouped(self, groups: Sequence[Sequence[Label]]) -> Tensor:
        """One axis for each group of labels; an empty group gives an axis of size 1."""
        tensor = self.ordered([label for group in groups for label in group])
        if all(len(group) == 1 for group in groups):
            return tensor
        return array.reshape(tensor, [functools.reduce(operator.mul, self.sizes(group) or [1]) for group in groups])

    def aligned(self, labels: Sequence[Label]) -> Tensor:
        return self.grouped([[label] if label in self.labels else [] for label in labels])

    def summed_to(self, wanted: set[Label]) -> _Labelled:
        axes = [axis for axis, label in enumerate(self.labels) if label not in wanted]
        return _Labelled(reduce_sum(self.tensor, axes), [x for x in self.labels if x in wanted]) if axes else self


def _multiply_matrices(a: _Labelled, b: _Labelled, batch: list[Label], inner: list[Label]) -> _Labelled:
    rows, columns = ([label for label in x.labels if label not in batch + inner] for x in (a, b))
    if not TensorShape(a.static_sizes(inner)).is_compatible_with(b.static_sizes(inner)):
        raise ValueError(f"The axes to sum over differ in size: {a.static_sizes(inner)} and {b.static_sizes(inner)}")
    leading = [[label] for label in batch]
    product = matmul(a.grouped([*leading, rows, inner]), b.grouped([*leading, inner, columns]))
    if len(rows) != 1 or len(columns) != 1:
        batch_sizes = _Labelled(product, batch).sizes(batch)
        product = array.reshape(product, batch_sizes + a.sizes(rows) + b.sizes(columns))
    return _Labelled(product, batch + rows + columns)


def _contract(a: _Labelled, b: _Labelled, wanted: set[Label]) -> _Labelled:
    a, b = a.summed_to(wanted.union(b.labels)), b.summed_to(wanted.union(a.labels))
    shared = [label for label in a.labels if label in b.labels]
    inner = [label for label in shared if label not in wanted]
    if inner:
        return _multiply_matrices(a, b, [label for label in shared if label in wanted], inner)
    labels = list(dict.fromkeys([*a.labels, *b.labels]))
    return _Labelled(a.aligned(labels) * b.aligned(labels), labels)


def _labels(subscripts: str, rank: int | None, hidden: int | None = None, may_repeat: bool = False) -> list[Label]:
    """An ellipsis stands for `hidden` axes, or else for as many as it takes to reach the rank."""
    match = _SUBSCRIPTS.fullmatch(subscripts)
    if match is None:
        raise ValueError(f"Cannot read the einsum subscripts {subscripts!r}")
    before, ellipsis, after = match.groups()
    if ellipsis and hidden is None:
        if rank is None:
            raise ValueError(f"The ellipsis in {subscripts!r} needs an operand of known rank")
        hidden = rank - len(before) - len(after)
    labels: list[Label] = [*before, *range(-(hidden or 0) if ellipsis else 0, 0), *after]
    if rank not in (None, len(labels)):
        raise ValueError(f"The subscripts {subscripts!r} do not fit an operand of rank {rank}")
    if len(set(labels)) < len(labels) and not may_repeat:
        raise ValueError(f"An axis appears more than once in {subscripts!r}")
    return labels


def _traced(x: Tensor, labels: list[Label]) -> _Labelled:
    """Sums along the diagonal of each pair of axes that have one label."""
    for label in [label for label, count in Counter(labels).items() if count > 1]:
        if labels.count(label) > 2:
            raise ValueError(f"The axis {label} appears more than twice")
        order = sorted(range(len(labels)), key=[each == label for each in labels].__getitem__)
        x, labels = trace(array.transpose(x, order)), [each for each in labels if each != label]
    return _Labelled(x, labels)


def _output_labels(subscripts: str | None, operands: Sequence[_Labelled]) -> list[Label]:
    uses = Counter(label for operand in operands for label in operand.labels)
    if subscripts is None:
        subscripts = "..." + "".join(sorted(x for x, count in uses.items() if isinstance(x, str) and count == 1))
    labels = _labels(subscripts, None, sum(isinstance(label, int) for label in uses))
    if not set(labels) <= set(uses):
        raise ValueError(f"The output subscripts {subscripts!r} name an axis that no operand has")
    return labels


def einsum(equation: str, *inputs: Any, name: str | None = None) -> Tensor:
    """The sum of products that an equation such as "bij,jk->bik" describes. Operands are combined left to right."""
    left, arrow, right = equation.replace(" ", "").partition("->")
    terms = left.split(",")
    if len(terms) != len(inputs):
        raise ValueError(f"The equation {equation!r} needs {len(terms)} operands, but got {len(inputs)}")
    with name_scope(name, "einsum", inputs):
        tensors = [convert_to_tensor(x) for x in inputs]
        # TensorFlow takes any palindrome, such as "ijji", for the trace of the last two axes.
        is_palindrome = left.isalpha() and left == left[::-1] and 2 in Counter(left).values()
        if is_palindrome and (not arrow or len(left) == 2 and not right):
            return trace(tensors[0])
        operands = [_traced(x, _labels(term, x.shape.rank, None, len(terms) == 1)) for x, term in zip(tensors, terms)]
        output = _output_labels(right if arrow else None, operands)
        result = operands[0]
        for position, operand in enumerate(operands[1:], 2):
            result = _contract(result, operand, set(output).union(*[later.labels for later in operands[position:]]))
        return result.summed_to(set(output)).ordered(output)


def _tensordot_axes(axes: Any) -> Sequence[Any]:
    """The axes of each operand: a list of integers where they are known, and otherwise a tensor."""
    known = constant_value(axes)
    axes = axes if known is None else known.tolist() if hasattr(known, "tolist") else known
    if isinstance(axes, numbers.Integral):
        count = int(axes)
        if count < 0:
            raise ValueError(f"axes must not be negative, but is {axes}")
        return list(range(-count, 0)), list(range(count))
    if not isinstance(axes, list | tuple):
        return axes[0], axes[1]
    if len(axes) != 2:
        raise ValueError(f"axes must be an integer or a pair, not {axes!r}")
    pair = [[side] if isinstance(side, numbers.Integral) else side for side in axes]
    if not any(isinstance(side, Tensor) for side in pair) and len(pair[0]) != len(pair[1]):
        raise ValueError(f"Both operands need the same number of axes, but got {axes!r}")
    return pair


def _as_matrix(x: Tensor, axes: Any) -> tuple[Tensor, Tensor]:
    """x with the other axes as rows and these as columns, and the sizes of the other axes. It needs no static rank."""
    rank, sizes = array.rank(x), array.shape(x)
    axes = array.reshape(cast(axes, int32), [-1])
    axes += rank * cast(axes < 0, int32)
    is_free = reduce_all(not_equal(array.expand_dims(sequences.range(rank), 1), axes), 1)
    free = top_k(cast(is_free, int32), rank - array.size(axes)).indices
    free_sizes = array.gather(sizes, free)
    moved = array.transpose(x, array.concat([free, axes], 0))
    return array.reshape(moved, [reduce_prod(free_sizes), reduce_prod(array.gather(sizes, axes))]), free_sizes


def _label_for_dot(x: Tensor, axes: Sequence[int], prefix: str) -> _Labelled:
    rank = len(x.shape)
    chosen = [static_axis(int(axis), rank) for axis in axes]
    if len(set(chosen)) < len(chosen):
        raise ValueError(f"An axis appears more than once in {axes}")
    return _Labelled(x, [chosen.index(k) if k in chosen else f"{prefix}{k}" for k in range(rank)])


def tensordot(a: Any, b: Any, axes: Any, name: str | None = None) -> Tensor:
    """Sums products over pairs of axes: the last `axes` of a and the first of b, or those in two lists."""
    with name_scope(name, "Tensordot", [a, b, axes]) as scope:
        a, b = convert_to_tensor(a, name="a"), convert_to_tensor(b, name="b")
        a_axes, b_axes = _tensordot_axes(axes)
        if a.shape and b.shape and not isinstance(a_axes, Tensor) and not isinstance(b_axes, Tensor):
            # TensorFlow makes 36, 25 or 11 ops, as none, one or both of the shapes are known.
            with a.graph.counted_as((36, 25, 11)[a.shape.is_fully_defined() + b.shape.is_fully_defined()]):
                operands = _label_for_dot(a, a_axes, "a"), _label_for_dot(b, b_axes, "b")
                return array.identity(_multiply_matrices(*operands, [], list(range(len(a_axes)))).tensor, scope)
        (left, left_sizes), (right, right_sizes) = _as_matrix(a, a_axes), _as_matrix(b, b_axes)
        return array.reshape(matmul(left, right, transpose_b=True), array.concat([left_sizes, right_sizes], 0), scope)
