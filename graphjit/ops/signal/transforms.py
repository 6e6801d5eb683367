"""The Fourier transforms of the last one, two or three axes, and the cosine transforms of the last."""

from __future__ import annotations

import math as scalar_math
from collections.abc import Sequence
from typing import Any, Protocol

import numpy as np

from graphjit.compiler import prim
from graphjit.compiler.ir.nodes import Node
from graphjit.compiler.lowering import Lowering
from graphjit.graph import (
    OpDef,
    Operation,
    Tensor,
    TensorShape,
    attr,
    build,
    constant_value,
    convert_to_tensor,
    float32,
    int32,
    name_scope,
    register,
)
from graphjit.graph.dtypes import COMPLEX, complex64
from graphjit.kernels import symbolic
from graphjit.kernels.symbolic import Dim
from graphjit.ops import array, math
from graphjit.ops.math.elementwise import named
from graphjit.ops.signal.fourier import transform

_SUFFIXES = {1: "", 2: "2D", 3: "3D"}


def padded_to(x: Tensor, sizes: Sequence[Any]) -> Tensor:
    """Adds zeros at the ends of the last axes, as far as they are shorter than these sizes."""
    count, static = len(sizes), x.shape.with_rank_at_least(len(sizes)).sizes
    have, want = static and static[-count:], [constant_value(convert_to_tensor(size)) for size in sizes]
    if static is not None and have and None not in have and all(size is not None for size in want):
        missing = [max(int(size) - length, 0) for size, length in zip(want, have)]  # type: ignore[operator]
        return array.pad(x, [(0, 0)] * (len(static) - count) + [(0, k) for k in missing]) if any(missing) else x
    after = math.maximum(array.stack(sizes) - array.shape(x)[-count:], 0)
    after = array.concat([array.zeros([array.rank(x) - count], int32), after], 0)
    result = array.pad(x, array.stack([array.zeros_like(after), after], 1))
    result.set_shape(x.shape[:-count].concatenate([None] * count))
    return result


class _Transform(OpDef):
    def __init__(self, rank: int, inverse: bool) -> None:
        self.rank, self.inverse = rank, inverse

    def axes(self, ctx: Lowering, x: Node) -> range:
        cause = "Input must have rank of at least {} but got shape {}"
        ctx.require(x.rank >= self.rank, cause, self.rank, x.shape)
        return range(x.rank - self.rank, x.rank)

    def count(self, x: Tensor) -> Tensor:
        """Of the elements in one transform."""
        return math.reduce_prod(array.shape(x)[-self.rank :])


def _over(x: Node, count: Dim) -> Node:
    return prim.as_complex(*[part / count for part in prim.parts(x)])


class _ComplexTransform(_Transform):
    def shape(self, op: Operation) -> TensorShape:
        return op.inputs[0].shape.with_rank_at_least(self.rank)

    def gradient(self, op: Operation, grad: Tensor) -> list[Tensor]:
        back = build(("FFT" if self.inverse else "IFFT") + _SUFFIXES[self.rank], grad)
        count = math.cast(self.count(grad), grad.dtype)
        return [back / count if self.inverse else back * count]

    def lower(self, ctx: Lowering, x: Node) -> Node:
        for axis in self.axes(ctx, x):
            x = transform(x, axis, self.inverse)
        return _over(x, symbolic.product(x.shape[-self.rank :])) if self.inverse else x


class _RealTransform(_Transform):
    """The spectrum of a real signal mirrors itself, so only the first half of its last axis is kept."""

    def shape(self, op: Operation) -> TensorShape:
        x, lengths = op.inputs[0].shape.with_rank_at_least(self.rank), op.inputs[1]
        lengths.shape.assert_is_compatible_with([self.rank])
        known = constant_value(lengths)
        sizes = [None] * self.rank if known is None else known.tolist()
        if known is not None and not self.inverse and sizes[-1]:
            sizes[-1] = sizes[-1] // 2 + 1
        return x[: -self.rank].concatenate(sizes)

    def gradient(self, op: Operation, grad: Tensor) -> list[Tensor | None]:
        (x, fft_length), suffix = op.inputs, _SUFFIXES[self.rank]
        lengths = array.unstack(fft_length, self.rank)
        bins = math.range(lengths[-1] // 2 + 1)
        copies = math.cast(math.not_equal(2 * bins % math.maximum(lengths[-1], 1), 0), float32) + 1
        factors = math.cast(copies / math.cast(math.reduce_prod(fft_length), float32), complex64)
        if self.inverse:
            result = build("RFFT" + suffix, grad, fft_length) * factors
        else:
            result = build("IRFFT" + suffix, grad / factors, fft_length)
        result = padded_to(result, array.unstack(array.shape(x)[-self.rank :], self.rank))
        result.set_shape(x.shape)
        return [result, None]

    def lower(self, ctx: Lowering, x: Node, fft_length: Node) -> Node:
        axes, cause = self.axes(ctx, x), "fft_length must have shape [{}], but has shape {}"
        fft_length = prim.conform(fft_length, [self.rank], cause, self.rank, fft_length.shape)
        lengths = [prim.as_size(ctx.program, n, "fft_length") for n in prim.as_integers(fft_length)]
        bins = symbolic.minimum(lengths[-1] // 2 + 1, lengths[-1])
        halved, batch = [*lengths[:-1], bins], x.shape[: -self.rank]
        if not all(prim.holds(ctx.program, x.shape[axis] >= 1) for axis in axes):
            return prim.zeros(ctx.program, [*batch, *(lengths if self.inverse else halved)], ctx.dtype())
        for axis, size in zip(axes, halved if self.inverse else lengths):
            cause = "Input dimension {} must have length of at least {} but got: {}"
            ctx.require(x.shape[axis] >= size, cause, axis, size, x.shape[axis])
            x = prim.narrow(x, axis, 0, size)
        if not self.inverse:
            x = prim.narrow(transform(x, axes[-1], False), axes[-1], 0, bins)
        for axis in axes[:-1]:
            x = transform(x, axis, self.inverse)
        if not self.inverse:
            return x
        # Each bin but the first and the middle one also stands for its mirror image.
        positions = prim.iota(ctx.program, [bins], 0, np.int64)
        copies = prim.cast(prim.not_equal(positions, 0) & prim.not_equal(2 * positions, lengths[-1]), np.float32) + 1
        weighted = prim.as_complex(*[part * copies for part in prim.parts(x)])
        whole = prim.pad(weighted, [(0, 0)] * (x.rank - 1) + [(0, lengths[-1] - bins)])
        return prim.parts(transform(whole, axes[-1], True))[0] / symbolic.product(lengths)


class _ComplexWrapper(Protocol):
    def __call__(self, input: Any, name: str | None = None) -> Tensor: ...


class _RealWrapper(Protocol):
    def __call__(self, input_tensor: Any, fft_length: Any = None, name: str | None = None) -> Tensor: ...


def _define_complex(rank: int, inverse: bool) -> _ComplexWrapper:
    op_type, kinds = "I" * inverse + "FFT" + _SUFFIXES[rank], attr.Type(COMPLEX, default=complex64)
    register(_ComplexTransform(rank, inverse), op_type, "input: Tcomplex", "output: Tcomplex", Tcomplex=kinds)

    def wrapper(input: Any, name: str | None = None) -> Tensor:
        return build(op_type, input, name=name)

    return named(wrapper, op_type, op_type.lower())


def _define_real(rank: int, inverse: bool) -> _RealWrapper:
    op_type = "I" * inverse + "RFFT" + _SUFFIXES[rank]
    given, made = (complex64, float32) if inverse else (float32, complex64)
    register(_RealTransform(rank, inverse), op_type, f"input: {given.name}, fft_length: int32", f"output: {made.name}")

    def wrapper(input_tensor: Any, fft_length: Any = None, name: str | None = None) -> Tensor:
        with name_scope(name, op_type.lower(), [input_tensor, fft_length]) as scope:
            x = convert_to_tensor(input_tensor, given)
            inner = x.shape.with_rank_at_least(rank)[-rank:]
            if fft_length is None:
                sizes = inner.as_list() if inner.is_fully_defined() else array.unstack(array.shape(x)[-rank:], rank)
                last = sizes[-1] if not inverse else 2 * sizes[-1] - 2
                fft_length = [*sizes[:-1], max(last, 0) if isinstance(last, int) else math.maximum(last, 0)]
                return build(op_type, x, convert_to_tensor(fft_length, int32), name=scope)
            fft_length = convert_to_tensor(fft_length, int32)
            if fft_length.shape.is_compatible_with([rank]) and 0 not in (inner.sizes or ()):
                known = constant_value(fft_length)
                sizes = array.unstack(fft_length, rank) if known is None else known.tolist()
                x = padded_to(x, [*sizes[:-1], sizes[-1] // 2 + 1 if inverse else sizes[-1]])
            return build(op_type, x, fft_length, name=scope)

    return named(wrapper, op_type, op_type.lower())


fft, fft2d, fft3d = (_define_complex(rank, False) for rank in _SUFFIXES)
ifft, ifft2d, ifft3d = (_define_complex(rank, True) for rank in _SUFFIXES)
rfft, rfft2d, rfft3d = (_define_real(rank, False) for rank in _SUFFIXES)
irfft, irfft2d, irfft3d = (_define_real(rank, True) for rank in _SUFFIXES)


def last_size(x: Tensor) -> Any:
    """An integer if it is static, or else a tensor."""
    return array.shape(x)[-1] if x.shape[-1].value is None else x.shape[-1].value


def dct(
    input: Any, type: int = 2, n: None = None, axis: int = -1, norm: str | None = None, name: str | None = None
) -> Tensor:
    """The discrete cosine transform of the last axis, scaled as SciPy's is."""
    if n is not None or axis != -1:
        raise NotImplementedError("The DCT length argument is not implemented" if axis == -1 else "axis must be -1")
    if type not in (1, 2, 3) or norm not in (None, "ortho") or type == 1 and norm:
        raise ValueError(f"A DCT has type 1, 2 or 3, and the last two may have norm='ortho'; got {type} and {norm!r}")
    with name_scope(name, "dct", [input]):
        x = convert_to_tensor(input, float32)
        size = last_size(x)
        if type == 1:
            if isinstance(size, int) and size < 2:
                raise ValueError(f"A DCT of type 1 needs at least two values, but the shape is {x.shape}")
            return math.real(rfft(array.concat([x, x[..., -2:0:-1]], -1)))
        length, bins = math.cast(size, float32), math.cast(math.range(size), float32)
        turn = math.exp(math.complex(0.0, bins * (-scalar_math.pi / 2) / length))
        is_first = math.cast(math.equal(bins, 0), float32)
        orthonormal = math.sqrt((2 - is_first) / length)
        if type == 2:
            result = math.real(rfft(x, [2 * size])[..., :size] * turn) * (orthonormal if norm else 2)
        else:
            weighted = math.cast(x * (orthonormal if norm else 2 - is_first), complex64) * turn
            result = math.real(fft(padded_to(weighted, [2 * size])))[..., :size]
        result.set_shape(x.shape)
        return result


def idct(
    input: Any, type: int = 2, n: None = None, axis: int = -1, norm: str | None = None, name: str | None = None
) -> Tensor:
    """The inverse of `dct`, up to a factor unless `norm` is "ortho"."""
    return dct(input, {2: 3, 3: 2}.get(type, type), n, axis, norm, name)
