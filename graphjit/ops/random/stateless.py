"""Random values that are a pure function of a seed tensor, equal to TensorFlow's."""

from __future__ import annotations

from typing import Any

import numpy as np

from graphjit.compiler import prim
from graphjit.compiler.ir.nodes import Node
from graphjit.compiler.lowering import Lowering
from graphjit.graph import (
    FLOATS,
    INDEX,
    OpDef,
    Operation,
    Tensor,
    TensorShape,
    as_dtype,
    attr,
    build,
    convert_to_tensor,
    float32,
    int32,
    int64,
    name_scope,
    register,
)
from graphjit.graph.registry import lookup
from graphjit.kernels.symbolic import Dim
from graphjit.ops.random.basic import requested_shape, shape_tensor

_SCRAMBLING_KEY = 0x02461E29_3EC8F720


class _KeyedLowering(Lowering):
    """A lowering whose random stream always starts afresh, from the seeds that one block under a fixed key gives."""

    def __init__(self, ctx: Lowering, seed: Node) -> None:
        vars(self).update(vars(ctx))
        seed = prim.conform(seed, [2], "the seed must have shape [2], not {}", seed.shape)
        first, second = (prim.narrow(prim.bitcast(prim.cast(seed, np.int64), np.uint64), 0, k, 1) for k in range(2))
        key = ctx.constant(_SCRAMBLING_KEY, np.uint64)
        positions = (ctx.constant([k, k + 2], np.uint64) for k in range(2))
        low, high = (prim.cast(prim.philox(key, second, first, position), np.uint64) for position in positions)
        self._seeds = high << 32 | low

    def random_stream(self, count: Dim) -> tuple[Node, Node]:
        return self._seeds, self.constant(0, np.uint64)


class _Stateless(OpDef):
    """The stateful op `twin`, with a seed among its inputs."""

    differentiable = False

    def __init__(self, twin: str, seed_position: int) -> None:
        self.twin, self.seed_position = twin, seed_position

    def shape(self, op: Operation) -> Any:
        op.inputs[self.seed_position].shape.assert_is_compatible_with(TensorShape([2]))
        return lookup(self.twin).shape(op) if self.twin == "Multinomial" else requested_shape(op.inputs[0])

    def lower(self, ctx: Lowering, *inputs: Node) -> Node:
        others = list(inputs)
        return lookup(self.twin).lower(_KeyedLowering(ctx, others.pop(self.seed_position)), *others)


_SEED_TYPE = attr.Type(INDEX, default=int64)
for _type, _twin in (
    ("StatelessRandomUniform", "RandomUniform"),
    ("StatelessRandomNormal", "RandomStandardNormal"),
    ("StatelessTruncatedNormal", "TruncatedNormal"),
):
    register(_Stateless(_twin, 1), _type, "shape: T, seed: Tseed", "output: dtype",
             dtype=attr.Type(FLOATS, default=float32), T=attr.Type(INDEX, default=int32), Tseed=_SEED_TYPE)  # fmt: skip
register(_Stateless("RandomUniformInt", 1), "StatelessRandomUniformInt",
         "shape: T, seed: Tseed, minval: dtype, maxval: dtype", "output: dtype",
         dtype=attr.Type(INDEX), T=attr.Type(INDEX), Tseed=_SEED_TYPE)  # fmt: skip
register(_Stateless("Multinomial", 2), "StatelessMultinomial", "logits: T, num_samples: int32, seed: Tseed",
         "output: output_dtype", T=attr.Type(FLOATS), Tseed=_SEED_TYPE, output_dtype=_SEED_TYPE)  # fmt: skip


def stateless_random_uniform(
    shape: Any, seed: Any, minval: Any = 0, maxval: Any = None, dtype: Any = float32, name: str | None = None
) -> Tensor:
    """Like `random_uniform`, but the same for the same `seed`, which is two integers."""
    dtype = as_dtype(dtype)
    if dtype not in FLOATS + INDEX or maxval is None and dtype.is_integer:
        raise ValueError(f"stateless_uniform draws floats, or int32 or int64 below a maxval; got {dtype.name}")
    with name_scope(name, "stateless_random_uniform", [shape, seed, minval, maxval]) as scope:
        shape = shape_tensor(shape)
        low = convert_to_tensor(minval, dtype, "min")
        high = convert_to_tensor(1 if maxval is None else maxval, dtype, "max")
        if dtype.is_integer:
            return build("StatelessRandomUniformInt", shape, seed, low, high, name=scope)
        return build("Add", build("StatelessRandomUniform", shape, seed, dtype=dtype) * (high - low), low, name=scope)


def _shifted_and_scaled(op_type: str, scope: str, shape: Any, seed: Any, mean: Any, stddev: Any, dtype: Any) -> Tensor:
    shape = shape_tensor(shape)
    mean, stddev = convert_to_tensor(mean, dtype, "mean"), convert_to_tensor(stddev, dtype, "stddev")
    return build("Add", build(op_type, shape, seed, dtype=dtype) * stddev, mean, name=scope)


def stateless_random_normal(
    shape: Any, seed: Any, mean: Any = 0.0, stddev: Any = 1.0, dtype: Any = float32, name: str | None = None
) -> Tensor:
    """Like `random_normal`, but the same for the same `seed`."""
    with name_scope(name, "stateless_random_normal", [shape, seed, mean, stddev]) as scope:
        return _shifted_and_scaled("StatelessRandomNormal", scope, shape, seed, mean, stddev, dtype)


def stateless_truncated_normal(
    shape: Any, seed: Any, mean: Any = 0.0, stddev: Any = 1.0, dtype: Any = float32, name: str | None = None
) -> Tensor:
    """Like `truncated_normal`, but the same for the same `seed`."""
    with name_scope(name, "stateless_truncated_normal", [shape, seed, mean, stddev]) as scope:
        return _shifted_and_scaled("StatelessTruncatedNormal", scope, shape, seed, mean, stddev, dtype)


def stateless_categorical(
    logits: Any, num_samples: Any, seed: Any, dtype: Any = int64, name: str | None = None
) -> Tensor:
    """Like `categorical`, but the same for the same `seed`."""
    with name_scope(name, "stateless_categorical", [logits, seed]):
        return build("StatelessMultinomial", logits, num_samples, seed, output_dtype=dtype)


def stateless_multinomial(
    logits: Any, num_samples: Any, seed: Any, output_dtype: Any = int64, name: str | None = None
) -> Tensor:
    """The older spelling of `stateless_categorical`."""
    return stateless_categorical(logits, num_samples, seed, output_dtype, name or "stateless_multinomial")
