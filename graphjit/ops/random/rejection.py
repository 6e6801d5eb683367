"""Gamma and Poisson values, which are drawn on the host, and the slope of a gamma value by its alpha."""

from __future__ import annotations

from typing import Any

import numpy as np

from graphjit.compiler import prim
from graphjit.compiler.ir.nodes import Node
from graphjit.compiler.lowering import Lowering
from graphjit.compiler.reference import philox
from graphjit.graph import (
    FLOATS,
    INDEX,
    OpDef,
    Operation,
    Tensor,
    TensorShape,
    as_dtype,
    attr,
    broadcast_shape,
    build,
    convert_to_tensor,
    float32,
    float64,
    int32,
    int64,
    name_scope,
    op,
)
from graphjit.kernels import symbolic
from graphjit.ops import array, math
from graphjit.ops.random import samplers
from graphjit.ops.random.basic import requested_shape, requested_sizes
from graphjit.ops.random.seeds import SEED_ATTRS, seed_attrs

_NEARLY_NORMAL = 1e6  # from this alpha up, a gamma's slope is the normal one's to about 1 / alpha


class _PerParameter(OpDef):
    """Draws a block of `shape` values for each element of a parameter, whose axes come last."""

    stateful = True

    def draw(self, streams: samplers.Streams, parameter: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def shape(self, op: Operation) -> TensorShape:
        return requested_shape(op.inputs[0]).concatenate(op.inputs[1].shape)

    def lower(self, ctx: Lowering, shape: Node, parameter: Node) -> Node:
        def sample(seeds: np.ndarray, first_block: np.ndarray, values: np.ndarray) -> list[np.ndarray]:
            # The stream holds all the values of one parameter, and then those of the next.
            places = np.arange(values.size, dtype=np.uint64).reshape(values.shape[::-1]).T.ravel()
            streams = samplers.Streams(seeds, first_block + places * np.uint64(philox.BLOCKS_PER_VALUE))
            with np.errstate(all="ignore"):
                return [self.draw(streams, values.ravel()).reshape(values.shape)]

        sizes = requested_sizes(ctx, shape)
        flat = prim.reshape(prim.cast(parameter, np.float64), [parameter.size])
        values = prim.broadcast_to(flat, (symbolic.product(sizes), parameter.size))
        drawn = prim.host(ctx.program, sample, [*ctx.random_stream(values.size), values], [(np.float64, values.shape)])
        return prim.reshape(prim.cast(drawn[0], ctx.dtype()), (*sizes, *parameter.shape))


@op("RandomGamma", "shape: S, alpha: T", "output: T", **SEED_ATTRS, S=attr.Type(INDEX), T=attr.Type(FLOATS))
class RandomGamma(_PerParameter):
    def draw(self, streams: samplers.Streams, parameter: np.ndarray) -> np.ndarray:
        return samplers.gamma(streams, parameter)

    def gradient(self, op: Operation, grad: Tensor) -> list[Tensor | None]:
        shape, alpha = op.inputs
        slope = build("RandomGammaGrad", alpha, op.outputs[0])
        return [None, math.reduce_sum(grad * slope, math.range(array.size(shape)))]


@op("RandomPoissonV2", "shape: S, rate: R", "output: dtype", **SEED_ATTRS, S=attr.Type(INDEX),
    R=attr.Type(FLOATS + INDEX, default=float64), dtype=attr.Type(FLOATS + INDEX, default=int64))  # fmt: skip
class RandomPoissonV2(_PerParameter):
    def draw(self, streams: samplers.Streams, parameter: np.ndarray) -> np.ndarray:
        return samplers.poisson(streams, parameter)


def _gamma_slope(alpha: np.ndarray, x: np.ndarray, digamma: np.ndarray) -> list[np.ndarray]:
    """How x moves with alpha if its quantile P(alpha, x) stays: -(dP/dalpha) / density, from the power series of P.

    Term n is x^(n+1) / (alpha (alpha+1) ... (alpha+n)) * (digamma(alpha+n+1) - log x).
    """
    with np.errstate(all="ignore"):
        by_series = (alpha > 0) & (alpha < _NEARLY_NORMAL) & (x > 0)
        divisor, weight, factor = alpha, np.where(by_series, 1.0, 0.0), digamma - np.log(x)
        slope, largest = np.zeros_like(x), np.zeros_like(x)
        while (weight > largest * 1e-17).any():
            weight, factor = weight * x / divisor, factor + 1 / divisor
            slope, largest, divisor = slope + weight * factor, np.maximum(largest, weight), divisor + 1
        slope = np.where(alpha < _NEARLY_NORMAL, slope, (alpha + x) / (2 * alpha))
        return [np.where(x == 0, 0, np.where((alpha > 0) & (x > 0), slope, np.nan))]


@op("RandomGammaGrad", "alpha: T, sample: T", "output: T", T=attr.Type((float32, float64)))
class RandomGammaGrad(OpDef):
    def shape(self, op: Operation) -> TensorShape:
        return broadcast_shape(op.inputs[0].shape, op.inputs[1].shape)

    def lower(self, ctx: Lowering, alpha: Node, sample: Node) -> Node:
        shape = prim.broadcast_shape(ctx.program, alpha.shape, sample.shape)
        alpha, sample = prim.cast(alpha, np.float64), prim.cast(sample, np.float64)
        inputs = [prim.broadcast_to(x, shape) for x in (alpha, sample, prim.digamma(alpha))]
        return prim.cast(prim.host(ctx.program, _gamma_slope, inputs, [(np.float64, shape)])[0], ctx.dtype())


def random_gamma(
    shape: Any, alpha: Any, beta: Any = None, dtype: Any = float32, seed: int | None = None, name: str | None = None
) -> Tensor:
    """`shape` values of mean `alpha / beta` for each pair of parameters, whose axes come last. All are positive."""
    dtype = as_dtype(dtype)
    if dtype not in FLOATS:
        raise ValueError(f"random_gamma draws floats, not {dtype.name}")
    with name_scope(name, "random_gamma", [shape, alpha, beta]):
        shape, alpha = convert_to_tensor(shape, int32, "shape"), convert_to_tensor(alpha, dtype, "alpha")
        beta = convert_to_tensor(1 if beta is None else beta, dtype, "beta")
        unit = build("RandomGamma", shape, alpha + array.zeros_like(beta), **seed_attrs(seed))
        return math.maximum(np.finfo(dtype.numpy).tiny, unit / beta)


def random_poisson(
    lam: Any, shape: Any, dtype: Any = float32, seed: int | None = None, name: str | None = None
) -> Tensor:
    """`shape` counts for each rate in `lam`, whose axes come last."""
    with name_scope(name, "random_poisson", [lam, shape]):
        shape = convert_to_tensor(shape, int32, "shape")
        return build("RandomPoissonV2", shape, lam, dtype=dtype, **seed_attrs(seed))
