"""Makes the interpreter refuse what NumPy forgives and a kernel would not, such as a negative index."""

from unittest import mock

import numpy as np

from graphjit.compiler.ir.primitives import Map, Matmul, Scatter, View
from graphjit.compiler.reference import functions as reference
from graphjit.kernels import symbolic
from tests.foreign.trials import Fault

_MOST_ELEMENTS = 2**20
_compute = reference.compute


def _view_fits(x, attrs, shape, sizes):
    index, conditions = (reference._over_axes(part, shape, sizes) for part in attrs)
    read = np.True_
    for condition in conditions:
        read = read & (condition >= 0)
    return not any(np.any(read & ((i < 0) | (i >= extent))) for i, extent in zip(index, x.shape, strict=True))


def _fits(attrs, args, shape, extents, sizes):
    match attrs:
        case View():
            return 0 in extents or _view_fits(args[0], attrs, shape, sizes)
        case Map():
            return all(x.shape == extents for x in args)
        case Scatter():
            return args[2].shape == args[1].shape + args[0].shape[1:]
        case Matmul():
            return args[0].shape[:-2] == args[1].shape[:-2]
    return True


def _checked(attrs, args, shape, dtype, sizes):
    extents = tuple(symbolic.evaluate(size, sizes) for size in shape)
    if min(extents, default=0) < 0:
        raise Fault(f"{attrs} has the shape {extents}")
    if symbolic.product(max(extent, 1) for extent in extents) > _MOST_ELEMENTS:
        raise MemoryError("the fuzzer's machine is small")
    try:
        if _fits(attrs, args, shape, extents, sizes):
            return _compute(attrs, args, shape, dtype, sizes)
    except ValueError as error:  # the interpreter would take it for a lack of memory
        raise Fault(f"{attrs}: {error}") from None
    raise Fault(f"{attrs} to {extents} leaves its inputs {[x.shape for x in args]}")


def interpreter():
    return mock.patch.object(reference, "compute", _checked)
