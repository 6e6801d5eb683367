"""Random choices among given things: classes, orders and windows. All use TensorFlow's streams."""

from __future__ import annotations

from typing import Any

import numpy as np

from graphjit.compiler import prim
from graphjit.compiler.ir.nodes import Node
from graphjit.compiler.lowering import Lowering
from graphjit.compiler.reference import philox
from graphjit.graph import (
    ALL,
    FLOATS,
    INDEX,
    OpDef,
    Operation,
    Tensor,
    TensorShape,
    attr,
    build,
    constant,
    convert_to_tensor,
    int32,
    int64,
    name_scope,
    op,
)
from graphjit.kernels import symbolic
from graphjit.kernels.symbolic import Dim
from graphjit.ops import array, control, math
from graphjit.ops.math.axes import lowered_count, static_count
from graphjit.ops.random.basic import random_uniform
from graphjit.ops.random.seeds import SEED_ATTRS, seed_attrs

# Up to these numbers, comparing each sample with every class is no more work than a search or than the softmax.
_FEW_CLASSES, _FEW_SAMPLES = 64, 8


def _uniform_doubles(ctx: Lowering, shape: tuple[Dim, Dim], reserved: Dim) -> Node:
    """The values of `ctx.random`, for an op that moves its stream on by `reserved` values however many it uses."""
    seeds, first = ctx.random_stream(reserved)
    seed, seed2 = (prim.narrow(seeds, 0, k, 1) for k in range(2))
    index = prim.reshape(prim.iota(ctx.program, [symbolic.product(shape)], 0, np.uint64), shape)
    block, position = first + (index >> 1), (index & 1) << 1
    high, low = (prim.cast(prim.philox(seed, seed2, block, position + k), np.uint64) for k in range(2))
    return prim.bitcast((high & 0xFFFFF) << 32 | low | 1023 << 52, np.float64) - 1


def _count_at_most(ascending: Node, targets: Node) -> Node:
    """For each target, how many values in its row of `ascending` do not exceed it."""
    (batch, classes), samples = ascending.shape, targets.shape[1]
    if not isinstance(classes, int) or classes <= _FEW_CLASSES or isinstance(samples, int) and samples <= _FEW_SAMPLES:
        passed = prim.expand_dims(ascending, 1) <= prim.expand_dims(targets, 2)
        return prim.reduce("add", prim.cast(passed, np.int64), [2])
    flat = prim.reshape(ascending, [ascending.size])
    before_row = prim.from_index(flat.program, (batch, 1), lambda row, _: row * classes - 1, np.int64)
    count = prim.zeros(flat.program, targets.shape, np.int64)
    for bit in reversed(range(classes.bit_length())):
        trial = prim.minimum(count + (1 << bit), classes)
        count = prim.select(prim.gather(flat, before_row + trial) <= targets, trial, count)
    return count


@op("Multinomial", "logits: T, num_samples: int32", "output: output_dtype",
    **SEED_ATTRS, T=attr.Type(FLOATS), output_dtype=attr.Type(INDEX, default=int64))  # fmt: skip
class Multinomial(OpDef):
    stateful = True
    differentiable = False

    def shape(self, op: Operation) -> TensorShape:
        return TensorShape([op.inputs[0].shape.with_rank(2)[0], static_count(op.inputs[1], "num_samples")])

    def lower(self, ctx: Lowering, logits: Node, num_samples: Node) -> Node:
        ctx.require(logits.rank == 2, "the logits must be a matrix, but have shape {}", logits.shape)
        batch, classes = logits.shape
        ctx.require(classes >= 1, "logits of shape {} have no classes", logits.shape)
        samples = lowered_count(ctx, num_samples, "num_samples")
        logits = prim.cast(logits, np.float64)
        finite = prim.absolute(logits) < np.inf  # other classes are never drawn; a row of nothing else gives `classes`
        largest = prim.reduce("max", prim.select(finite, logits, -np.inf), [1], keepdims=True)
        running = prim.scan("add", prim.select(finite, prim.exp(logits - largest), 0), 1)
        uniform = _uniform_doubles(ctx, (batch, samples), reserved=8 * batch * symbolic.ceildiv(samples, 4))
        return prim.cast(_count_at_most(running, uniform * prim.narrow(running, 1, classes - 1, 1)), ctx.dtype())


def shuffled_order(seeds: np.ndarray, first_block: np.ndarray, size: np.ndarray) -> list[np.ndarray]:
    """Fisher and Yates's shuffle: each place in turn is swapped with itself or a later one."""
    from graphjit.kernels.cpu import shuffle  # late, since it loads the code generator

    count = int(size)
    return [shuffle.shuffled(count, max(count - 1, 0), count, tuple(seeds.tolist()), 4 * int(first_block))]


@op("RandomShuffle", "value: T", "output: T", **SEED_ATTRS, T=attr.Type(ALL))
class RandomShuffle(OpDef):
    stateful = True

    def shape(self, op: Operation) -> TensorShape:
        return op.inputs[0].shape

    def lower(self, ctx: Lowering, value: Node) -> Node:
        if value.rank == 0:
            return value
        size = value.shape[0]
        # This op takes only the blocks that it uses, so it counts blocks where the others count values.
        seeds, taken = ctx.random_stream(symbolic.ceildiv(symbolic.maximum(size - 1, 0), 4))
        inputs = [seeds, taken // philox.BLOCKS_PER_VALUE, prim.from_sizes(ctx.program, size, np.int64)]
        return prim.gather(value, prim.host(ctx.program, shuffled_order, inputs, [(np.int64, [size])])[0])


def _draw_classes(logits: Any, num_samples: Any, dtype: Any, seed: int | None) -> Tensor:
    logits = convert_to_tensor(logits, name="logits")
    return build("Multinomial", logits, num_samples, output_dtype=dtype, **seed_attrs(seed))


def multinomial(
    logits: Any, num_samples: Any, seed: int | None = None, name: str | None = None, output_dtype: Any = None
) -> Tensor:
    """For each row of logits, `num_samples` class numbers drawn with the probabilities `softmax(logits)`."""
    with name_scope(name, "multinomial", [logits]):
        return _draw_classes(logits, num_samples, output_dtype, seed)


def categorical(
    logits: Any, num_samples: Any, dtype: Any = None, seed: int | None = None, name: str | None = None
) -> Tensor:
    """The newer spelling of `multinomial`."""
    with name_scope(name, "categorical", [logits]):
        return _draw_classes(logits, num_samples, dtype, seed)


def random_shuffle(value: Any, seed: int | None = None, name: str | None = None) -> Tensor:
    """`value` with its first axis in a random order."""
    return build("RandomShuffle", value, name=name, **seed_attrs(seed))


def random_crop(value: Any, size: Any, seed: int | None = None, name: str | None = None) -> Tensor:
    """A window of shape `size`, at a random place in `value`."""
    with name_scope(name, "random_crop", [value, size]) as scope:
        value, size = convert_to_tensor(value, name="value"), convert_to_tensor(size, int32, "size")
        shape = array.shape(value)
        message = [constant("A crop of size"), size, constant("does not fit in shape"), shape]
        check = control.Assert(math.reduce_all(shape >= size), message, summarize=1000)
        shape = control.with_dependencies([check], shape)
        choices = shape - size + 1
        corner = random_uniform(array.shape(shape), maxval=int32.max, dtype=int32, seed=seed) % choices
        return array.slice(value, corner, size, name=scope)
