"""A small program for each primitive, kind of fusion and use of cuBLAS. Each gives its fetches.

`n` scales the inputs: on a GPU they span many blocks and end in partial ones, and in the simulator they are tiny.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

import graphjit as tf

PROGRAMS: dict[str, Callable[[Feeds, int], Any]] = {}


class Feeds(dict[Any, np.ndarray]):
    """Makes placeholders whose first sizes are unknown, and keeps their values."""

    def of(self, value: np.ndarray, unknown: int = 1) -> Any:
        x = tf.placeholder(value.dtype, [*[None] * unknown, *value.shape[unknown:]])
        self[x] = value
        return x

    def integers(self, low: int, high: int, *shape: int) -> np.ndarray:
        return np.random.default_rng(len(self)).integers(low, high, shape, np.int32)

    def __call__(self, *shape: int, dtype: str = "float32", unknown: int = 1) -> Any:
        """Quarters, so that sums are exact in any order, and no rounding decides a comparison."""
        return self.of((self.integers(-8, 9, *shape) / 4).astype(dtype), unknown)

    def matrix(self, rows: int, columns: int, dtype: str = "float32", transposed: bool = False) -> Any:
        """Its sizes are unknown, so that its products count as large."""
        return self(*[rows, columns][:: -1 if transposed else 1], dtype=dtype, unknown=2)


def program(function: Callable[[Feeds, int], Any]) -> Callable[[Feeds, int], Any]:
    PROGRAMS[function.__name__.replace("_", " ")] = function
    return function


def _functions(x: Any) -> Any:
    anywhere = [tf.exp, tf.expm1, tf.sigmoid, tf.erf, tf.erfc, tf.sin, tf.cos, tf.atan, tf.sinh, tf.cosh, tf.tanh]
    anywhere += [tf.asinh, tf.floor, tf.ceil, tf.rint, tf.abs]
    above_one = [tf.sqrt, tf.log, tf.log1p, tf.lgamma, tf.digamma, tf.acosh]
    return [
        *[function(x) for function in anywhere],
        *[function(x + 3.5) for function in above_one],
        *[function(x / 3) for function in (tf.tan, tf.asin, tf.acos, tf.atanh)],
        *[function(x + 3, x - 2.5) for function in (tf.pow, tf.atan2, tf.floormod, tf.maximum, tf.divide)],
    ]


@program
def functions_of_float32(fed: Feeds, n: int) -> Any:
    return _functions(fed(n))


@program
def functions_of_float64(fed: Feeds, n: int) -> Any:
    return _functions(fed(n, dtype="float64"))


@program
def integers_and_casts(fed: Feeds, n: int) -> Any:
    x = fed.of(fed.integers(-(2**31), 2**31, n, 3))
    others = [tf.cast(x, dtype) for dtype in (tf.int8, tf.uint8, tf.int16, tf.int64)]
    return [y * y + y // 7 for y in (x, *others)], x % 5, tf.bitwise.right_shift(x, 9), tf.where(x > 0, x, -x)


@program
def narrow_floats_and_complex_numbers(fed: Feeds, n: int) -> Any:
    half, z = fed(n, 9, dtype="float16"), tf.complex(fed(n), fed(n))
    return tf.reduce_sum(half * half, 1), tf.cast(tf.cast(fed(n) / 3, tf.bfloat16), tf.float32), z * tf.conj(z + 1)


@program
def views_and_concatenation(fed: Feeds, n: int) -> Any:
    joined = tf.concat([tf.transpose(fed(n, 5, 7), [0, 2, 1])[:, ::-2], fed(n, 2, 5)], 1)
    return tf.pad(tf.tile(joined, [1, 1, 2]), [[1, 0], [0, 2], [1, 1]]), tf.range(tf.shape(joined)[0])


@program
def more_elements_than_threads(fed: Feeds, n: int) -> Any:
    return fed(n, 3 * n) * fed(3 * n, unknown=0) + 1


@program
def reductions(fed: Feeds, n: int) -> Any:
    x = fed(n, n + 2)
    return [tf.reduce_sum(x, axis) for axis in (0, 1, None)], tf.reduce_max(x, 0), tf.argmin(x, 1), tf.reduce_all(x < 2)


@program
def softmax_and_layer_norm(fed: Feeds, n: int) -> Any:
    x = fed(n, n + 2)
    mean, variance = tf.nn.moments(x, [1], keep_dims=True)
    return tf.nn.softmax(fed(n, 10)), (x - mean) * tf.rsqrt(variance + 1e-3), tf.nn.softmax(tf.tanh(fed(2, 20 * n)))


@program
def scans(fed: Feeds, n: int) -> Any:
    return tf.cumsum(fed(3, 9 * n), 1), tf.cumsum(fed(n, 5), 0, exclusive=True, reverse=True)


@program
def gather_and_scatter(fed: Feeds, n: int) -> Any:
    rows, updates = fed.of(fed.integers(0, n, 9 * n)), fed(9 * n, 5)
    tables = [update(tf.Variable(tf.ones([n, 5])), rows, updates) for update in (tf.scatter_add, tf.scatter_update)]
    return tables, tf.gather(fed(n, 5), rows), tf.unsorted_segment_max(updates, rows, n)


@program
def sorting(fed: Feeds, n: int) -> Any:
    return list(tf.nn.top_k(fed(n, 30), 5)), tf.argsort(fed(2, 9 * n), stable=True)


@program
def random_numbers(fed: Feeds, n: int) -> Any:
    return [draw([n, 7], seed=1) for draw in (tf.random_uniform, tf.random_normal, tf.truncated_normal)]


@program
def fused_products(fed: Feeds, n: int) -> Any:
    x, w = fed(n, 18), fed(18, 21, unknown=0)
    deep = tf.matmul(fed(9 * n, 3), fed(9 * n, 5), transpose_a=True)
    return tf.nn.relu(tf.matmul(x, w) + 1), tf.nn.log_softmax(tf.matmul(fed(n, 18), w)), deep


def _convolution(x: Any, filters: Any, stride: int) -> Any:
    y = tf.nn.conv2d(x, filters, [1, stride, stride, 1], "SAME")
    return y, tf.gradients(y, [x, filters], tf.sign(y))


@program
def fused_convolution_and_pooling(fed: Feeds, n: int) -> Any:
    x = fed(n // 4, 5, 4, 2)
    pooled = tf.nn.max_pool(x, [1, 2, 2, 1], [1, 2, 2, 1], "SAME")
    return _convolution(x, fed(3, 3, 2, 3, unknown=0), 1), pooled, tf.gradients(pooled, x)


@program
def cuBLAS_products(fed: Feeds, n: int) -> Any:
    def multiply(dtype: str, flip_a: bool, flip_b: bool) -> Any:
        a, b = fed.matrix(n, n + 2, dtype, flip_a), fed.matrix(n + 2, n + 7, dtype, flip_b)
        return tf.matmul(a, b, flip_a, flip_b)

    flips = [multiply("float32", flip_a, flip_b) for flip_a in (False, True) for flip_b in (False, True)]
    return flips, multiply("float64", True, False), multiply("float16", False, True)


@program
def cuBLAS_batches(fed: Feeds, n: int) -> Any:
    b = fed(n // 4, 65, 33)
    return tf.matmul(fed(n // 4, 47, 65), b), tf.matmul(fed(1, 65, 47, unknown=0), b, transpose_a=True)


@program
def cuBLAS_keeps_float32(fed: Feeds, n: int) -> Any:
    """TF32 would lose the small term."""
    return tf.matmul(fed.matrix(n, n) + 2.0**-12, fed.of(np.eye(n, dtype=np.float32), unknown=2)) % 0.25


@program
def cuBLAS_convolutions(fed: Feeds, n: int) -> Any:
    """On a GPU, the windows do not all fit in scratch memory."""
    x = fed(n, 8, 8, 32) if n > 100 else fed(1, 4, 4, 32)
    return [_convolution(x, fed(taps, taps, 32, 33, unknown=0), stride) for taps, stride in ((3, 1), (2, 2))]


@program
def empty_operands(fed: Feeds, n: int) -> Any:
    x = fed(0, 260)
    return x + 1, tf.reduce_sum(x, 0), tf.matmul(x, x, transpose_a=True)[:2, :2], tf.cumsum(x)


@program
def checks_and_sizes_from_data(fed: Feeds, n: int) -> Any:
    x = fed(9 * n)
    with tf.control_dependencies([tf.assert_less(x, 5.0)]):
        return tf.boolean_mask(x, x > 0) * 2, tf.unique(x)[1]


@program
def branches_loops_and_tensor_arrays(fed: Feeds, n: int) -> Any:
    def step(total: Any, row: Any) -> Any:
        return tf.cond(row[0] > 0, lambda: tf.tanh(total) * row, lambda: total - row)

    x = fed(6, n)
    scanned = tf.scan(step, x)
    return scanned, tf.gradients(scanned, x)


@program
def host_calls(fed: Feeds, n: int) -> Any:
    reversed_rows = tf.py_func(lambda x: x[::-1], [fed(n, 3) * 2], tf.float32)
    return reversed_rows + 1, tf.string_to_number(tf.as_string(fed(5) * 2)) - 1
