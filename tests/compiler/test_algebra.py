"""The simplifier and the algebra of sizes against plain NumPy, at the edges of each dtype."""

import operator
import random

import numpy as np
import pytest

import graphjit as tf

INTEGER_OPS = {
    "add": (operator.add, np.add), "sub": (operator.sub, np.subtract), "mul": (operator.mul, np.multiply),
    "max": (tf.maximum, np.maximum), "min": (tf.minimum, np.minimum),
}  # fmt: skip
FACTORS = [0, 1, -1, 2, 7, -3, 1000, 46341, 65536, 1103515245, 2**31 - 1, -(2**31)]


def random_size_expression(choose, shape, depth):
    """A tensor made from `shape`, and a function that gives its value for an actual shape."""
    if depth == 0 or choose.random() < 0.15:
        if choose.random() < 0.3:
            number = np.int32(choose.choice(FACTORS))
            return tf.constant(number), lambda sizes: number
        axis = choose.randrange(2)
        return shape[axis], lambda sizes: sizes[axis]
    (a, value_a), (b, value_b) = (random_size_expression(choose, shape, depth - 1) for _ in range(2))
    kind, divisor = (
        choose.choice([*INTEGER_OPS, "mul", "floordiv", "mod", "neg", "less", "wide", "prod"]),
        choose.choice(FACTORS[3:]),
    )
    match kind:
        case "floordiv" | "mod":
            function = getattr(operator, kind)
            return function(a, divisor), lambda sizes: function(value_a(sizes), np.int32(divisor))
        case "neg":
            return -a, lambda sizes: -value_a(sizes)
        case "less":
            return tf.cast(a < b, tf.int32), lambda sizes: np.int32(value_a(sizes) < value_b(sizes))
        case "prod":
            return tf.reduce_prod([a, b, a]), lambda sizes: value_a(sizes) * value_b(sizes) * value_a(sizes)
        case "wide":
            wide_a, wide_b = tf.cast(a, tf.int64), tf.cast(b, tf.int64)

            def value(sizes):
                x, y = np.int64(value_a(sizes)), np.int64(value_b(sizes))
                return (np.maximum(x * y * x * y * 1000003, 5) // 7).astype(np.int32)

            return tf.cast(tf.maximum(wide_a * wide_b * wide_a * wide_b * 1000003, 5) // 7, tf.int32), value
    ours, theirs = INTEGER_OPS[kind]
    return ours(a, b), lambda sizes: theirs(value_a(sizes), value_b(sizes))


@pytest.mark.parametrize("interpret", "01")
@pytest.mark.parametrize("seed", [0, 1, 2, *[pytest.param(seed, marks=pytest.mark.slow) for seed in range(3, 30)]])
def test_arithmetic_on_sizes_wraps_as_numpy_s_does(monkeypatch, interpret, seed):
    monkeypatch.setenv("GRAPHJIT_INTERPRET", interpret)
    choose, x = random.Random(seed), tf.placeholder(tf.bool, [None, None, 0])
    from_data = tf.shape(tf.boolean_mask(x, tf.ones(tf.shape(x)[:1], tf.bool)))
    made = [random_size_expression(choose, shape, 3) for shape in [tf.shape(x)] * 10 + [from_data] * 2]
    with tf.Session() as session, np.errstate(over="ignore"):
        for sizes in (2, 3), (0, 1), (6, 46341), (65536, 32768), (3, 2):
            got = session.run([tensor for tensor, _ in made], {x: np.zeros((*sizes, 0), bool)})
            assert got == [value(np.int32(sizes)) for _, value in made], sizes


def edges(dtype):
    info = np.finfo(dtype)
    powers = [
        value ** (1 / n) * scale
        for value in (float(info.max), float(info.tiny))
        for n in (1.5, 2, 3, 4, 8)
        for scale in (0.9, 1.1)
    ]
    sizes = np.array(
        [0, info.smallest_subnormal, info.tiny / 2, info.tiny, 0.3, 1, 2, info.max, np.inf, np.nan, *powers], dtype
    )
    return np.concatenate([sizes, -sizes])


def assert_close_but_for_subnormals(got, x, function):
    """A subnormal input or result may count as zero, as in TensorFlow."""
    info = np.finfo(x.dtype)
    with np.errstate(all="ignore"):
        choices = [
            function(np.longdouble(value)).astype(x.dtype) for value in (x, np.where(abs(x) < info.tiny, x * 0, x))
        ]
        close = [np.isclose(got, want, rtol=8 * info.eps, atol=info.tiny, equal_nan=True) for want in choices]
    assert np.all(close[0] | close[1]), [array[~(close[0] | close[1])] for array in (x, got, choices[0])]


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_constant_powers_hold_at_overflow_and_underflow(session, dtype):
    x, values = tf.placeholder(dtype, [None]), edges(dtype)
    exponents = [n / 2 for n in range(-16, 17)]
    for exponent, got in zip(exponents, session.run([x**exponent for exponent in exponents], {x: values})):
        usual = (
            (values != -np.inf) & (np.abs(values) >= np.finfo(dtype).tiny) if abs(exponent) == 0.5 else values == values
        )
        assert_close_but_for_subnormals(got[usual], values[usual], lambda v, exponent=exponent: v**exponent)


IDENTITIES = [
    lambda m, x: x * 0, lambda m, x: 0 / x, lambda m, x: x - x, lambda m, x: x / x, lambda m, x: 0 - x,
    lambda m, x: m.negative(-x), lambda m, x: x * 1 / 1 + 0 - 0, lambda m, x: x**0 + 1**x, lambda m, x: x * -1,
    lambda m, x: m.where(x < x, 0 * x, x), lambda m, x: m.where(m.equal(x, x), 0 * x + 1, x), lambda m, x: x + x - x,
    lambda m, x: m.sqrt(m.square(x)), lambda m, x: m.abs(-x), lambda m, x: x * 4 / 4, lambda m, x: (x + 1) - 1,
]  # fmt: skip


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_no_rewrite_loses_a_nan_an_infinity_or_a_rounding(session, dtype):
    x, values = tf.placeholder(dtype, [None]), edges(dtype)
    values = values[~((values != 0) & (np.abs(values) < np.sqrt(np.finfo(dtype).tiny)))]
    fed, folded = ([identity(tf, source) for identity in IDENTITIES] for source in (x, tf.constant(values)))
    with np.errstate(all="ignore"):
        expected = [identity(np, values) for identity in IDENTITIES]
    for results in session.run([fed, folded], {x: values}):
        for got, want in zip(results, expected):
            np.testing.assert_allclose(got, want, rtol=np.finfo(dtype).eps)
