"""Every scalar function, on every type and on awkward values, gives the CPU's result."""

import itertools

import numpy as np
import pytest

import graphjit as tf
from tests.cuda import devices
from tests.cuda.programs import Inputs

INTEGERS = ["i1", "u1", "i2", "i4", "i8"]
FLOATS = np.array([0.0, -0.0, 0.3, -0.5, 1, -1, 2.5, -3, 7.25, 100, -100, 3e9, -1e30, np.inf, -np.inf, np.nan])
UNARY = [
    tf.exp, tf.expm1, tf.log, tf.log1p, tf.tanh, tf.sigmoid, tf.sin, tf.cos, tf.tan, tf.asin, tf.acos, tf.atan, tf.sinh,
    tf.cosh, tf.asinh, tf.acosh, tf.atanh, tf.erf, tf.erfc, tf.lgamma, tf.digamma, tf.sqrt, tf.floor, tf.ceil, tf.rint,
    tf.negative, tf.abs,
]  # fmt: skip
ORDER = [tf.maximum, tf.minimum, tf.less, tf.less_equal, tf.equal, tf.not_equal]
BITS = [
    tf.bitwise.bitwise_and,
    tf.bitwise.bitwise_or,
    tf.bitwise.bitwise_xor,
    tf.bitwise.left_shift,
    tf.bitwise.right_shift,
]


def pairs(fed, values):
    return [fed.feed(np.array(x, values.dtype)) for x in zip(*itertools.product(values, values))]


def integers(dtype):
    info = np.iinfo(dtype)
    return np.array([x for x in (info.min, -7, -1, 0, 1, 3, 8, 100, info.max) if x >= info.min], dtype)


def float_functions(fed, dtype, with_float64):
    """Those that need float64 inside are apart, so that the others' PTX can be held to having none."""
    x, (a, b) = fed.feed(FLOATS.astype(dtype)), pairs(fed, FLOATS.astype(dtype))
    unary = [f(x) for f in UNARY if (f in (tf.sin, tf.cos, tf.tan, tf.digamma)) == with_float64]
    binary = [tf.add, tf.subtract, tf.multiply, tf.realdiv, tf.floordiv, tf.floormod, tf.truncatemod, tf.pow, tf.atan2]
    return unary + [f(a, b) for f in binary + ORDER if not with_float64]


def integer_functions(fed, dtype):
    a, b = pairs(fed, integers(dtype))
    results = [f(a, b) for f in (tf.add, tf.multiply, *BITS, tf.less, tf.equal)] + [tf.bitwise.invert(a)]
    if dtype in ("i4", "i8"):
        divisor = tf.where(tf.equal(b, 0), b + 5, b)
        results += [f(a, divisor) for f in (tf.floordiv, tf.floormod, tf.truncatediv, tf.truncatemod)]
        results += [a - b, -a, abs(a), *[f(a, b) for f in ORDER]]
    return results


def casts(fed, dtype):
    fitting = np.array([0, 0.75, -0.75, 1, 100.5, 200, -3.5, 1e-5, 40000.5])
    x = fed.feed((integers(dtype) if dtype in INTEGERS else fitting).astype(dtype))
    return [tf.cast(x, np.dtype(other)) for other in (*INTEGERS, "u2", "?", "f2", "f4") + ("f8",) * (dtype != "f4")]


def philox_bits(fed):
    return tf.random_uniform([9], 0, 2**40, tf.int64, seed=3), tf.random_uniform([9], dtype=tf.float64, seed=4)


CASES = {
    **{f"{dtype} functions": (float_functions, dtype, False) for dtype in ("f4", "f8")},
    **{f"{dtype} functions that widen": (float_functions, dtype, True) for dtype in ("f4", "f8")},
    **{f"{dtype} arithmetic": (integer_functions, dtype) for dtype in INTEGERS},
    **{f"{dtype} casts": (casts, dtype) for dtype in ("?", "i1", "i8", "f2", "f4", "f8")},
    "philox": (philox_bits,),
}


def run(name):
    (build, *arguments), fed = CASES[name], Inputs()
    with tf.Graph().as_default(), tf.Session() as session:
        fetches = build(fed, *arguments)
        return zip(fetches, session.run(fetches, fed.feeds))


def check(name, device):
    with devices.on_cpu():
        expected = run(name)
    with devices.using(device):
        for (tensor, got), (_, want) in zip(run(name), expected, strict=True):
            tolerance = {"float32": 2e-6, "float64": 1e-13}.get(got.dtype.name)
            if tolerance:  # the CPU flushes subnormal numbers
                np.testing.assert_allclose(got, want, tolerance, np.finfo(got.dtype).tiny, err_msg=tensor.name)
            else:
                assert (got.dtype, got.shape) == (want.dtype, want.shape), tensor.name
                np.testing.assert_array_equal(got, want, tensor.name)


@pytest.mark.parametrize("device", ["tiny lockstep", "translated", "gpu"])
@pytest.mark.parametrize("name", CASES)
def test_scalar_functions_equal_the_cpus(name, device):
    check(name, device)


@devices.needs_extra
@pytest.mark.parametrize(
    "name", [name if name.startswith(("f4", "i4")) else pytest.param(name, marks=pytest.mark.slow) for name in CASES]
)
def test_scalar_functions_compile_to_a_cubin(name):
    devices.check_kernels_compile(lambda: run(name))
