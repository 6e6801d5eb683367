"""Complex values and Fourier transforms, against NumPy: long and awkward lengths, and what they cost."""

import subprocess
import sys

import numpy as np
import pytest

import graphjit as tf


def noise(*shape):
    generator = np.random.default_rng(0)
    return np.complex64(generator.normal(size=shape) + 1j * generator.normal(size=shape))


@pytest.mark.parametrize("length", [263, 400, 2 * 127, 4096])
def test_a_transform_is_accurate_at_any_length(session, length):
    value, z = noise(3, length), tf.placeholder(tf.complex64, [None, length])
    expected = np.fft.fft(np.complex128(value))
    np.testing.assert_allclose(session.run(tf.fft(z), {z: value}), expected, atol=1e-6 * np.abs(expected).max(), rtol=0)


def test_a_transform_of_unknown_length_has_one_plan(session):
    z = tf.placeholder(tf.complex64, [None])
    power = tf.abs(tf.fft(z))
    for length in 5, 8, 21:
        np.testing.assert_allclose(session.run(power, {z: noise(length)}), abs(np.fft.fft(noise(length))), rtol=1e-5)
    assert session.stats.plans == 1


def test_a_spectrogram_is_compiled_whole(session):
    x = tf.placeholder(tf.float32, [None])
    report = session.explain(tf.abs(tf.signal.stft(x, 400, 160)), {x: np.zeros(1000)})
    assert "matmul" in report.primitives and "host" not in report.primitives


def test_complex_arithmetic_between_real_values_is_one_kernel(session):
    x, value = tf.placeholder(tf.float32, [None]), np.linspace(-2, 2, 9)
    z = tf.exp(tf.complex(x, x * x))
    expected = np.exp(value + 1j * value**2)
    np.testing.assert_allclose(session.run(tf.abs(z / (z + 2)), {x: value}), abs(expected / (expected + 2)), rtol=1e-5)
    assert session.stats.distinct_kernels == 1


def test_lists_of_complex_values_pass_between_python_and_kernels(session):
    z, value = tf.placeholder(tf.complex64, [None, 2]), noise(3, 2)
    squares = tf.map_fn(lambda row: tf.py_func(np.conj, [row * row], tf.complex64) + row, z)
    np.testing.assert_allclose(session.run(squares, {z: value}), (value * value).conj() + value, rtol=1e-5)


def test_bfloat16_costs_nothing_until_it_is_used():
    program = "import sys, graphjit as tf; tf.Session().run(tf.ones([2]) + 1); print('ml_dtypes' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", program], capture_output=True, text=True).stdout == "False\n"
