"""The translation into C++ keeps the simulator's meaning or refuses, and compiling holds up no other thread."""

import re
import textwrap
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import graphjit as tf
from graphjit.bench import cuda_compile
from graphjit.kernels import system
from graphjit.kernels.cuda import source, toolchain, translation
from tests.cuda import devices, launchers


def kernel(body, dtype="i8"):
    """One thread's kernel, whose only parameter is the array `x`."""
    text = "def kernel(x):\n" + textwrap.indent(textwrap.dedent(body), "    ") + "\n"
    return source.Source(text, [source.Parameter("x", np.dtype(dtype))], [], [], 1, source.Work(1, []), source.GPU)


@pytest.mark.parametrize(
    ("body", "dtype", "values"),
    [
        ("x[0], x[1], x[2], x[3] = x[0] // x[1], x[1] // x[0], x[2] // x[3], -x[2] // x[3]", "i8", [-7, 2, 6, -3]),
        ("x[0], x[1] = x[1], x[0]", "i8", [1, 2]),
        ("x[0], x[1] = x[0] * x[1] >> u16(4), u16(x[0] + x[1] < x[0])", "u2", [65535, 65534]),
        ("x[0], x[1] = i32(x[0] + x[1] < x[0]), i32(x[0] < x[1] < x[2])", "i4", [2**31 - 1, 1, 5]),
        ("x[0], x[1], x[2], x[3] = f32(-inf), f32(nan), f32(1e-45), f32(0.1) + x[3]", "f4", [0, 0, 0, 1e-8]),
        ("if x[0] > 0:\n    late = x[0] + 1\nx[1] = late", "i8", [3, 0]),
    ],
)
def test_where_python_and_cpp_differ_the_translation_follows_python(body, dtype, values):
    got, expected = np.array(values, dtype), np.array(values, dtype)
    launchers.translated(kernel(body, dtype))(1, [got])
    launchers.lockstep(kernel(body, dtype))(1, [expected])
    np.testing.assert_array_equal(got, expected)


def test_running_the_translation_notices_undefined_behaviour():
    with pytest.raises(ArithmeticError):
        launchers.translated(kernel("x[0] += 1"))(1, [np.array([2**63 - 1])])


@pytest.mark.parametrize(
    "body",
    [
        "x[0] = x[0] * 2.0",
        "x[0] = f64(x[0])",
        "y = x[0]\ny = 1",
        "y = 7 % 2",
        "y = unknown",
        "if x[0]:\n    return",
        "while True:\n    break",
    ],
)
def test_what_would_be_promoted_or_is_unknown_is_refused(body):
    with pytest.raises(TypeError):
        translation.to_cpp(kernel(body, "f4"))


@devices.needs_extra
def test_a_kernel_that_gives_no_cubin_is_reported_with_the_compilers_words():
    with pytest.raises(RuntimeError, match="shared data"):
        body = "room = cuda.shared.array(100000, i64)\nroom[x[0]] = x[1]\nx[2] = room[x[3]]"
        toolchain.build(kernel(body), (9, 0))


def test_kernels_compile_side_by_side_while_another_thread_uses_the_device(monkeypatch):
    monkeypatch.setattr(system, "usable_cores", lambda: 2)
    x, y = tf.placeholder(tf.float32, [3]), tf.placeholder(tf.float32, [4])
    ready, new, feeds = x + 1, [tf.cumsum(x), tf.cumprod(y)], {x: np.ones(3), y: np.ones(4)}
    meeting = threading.Barrier(3, timeout=30)
    with devices.using("tiny lockstep") as recorder, tf.Session() as session, ThreadPoolExecutor() as pool:
        session.run(ready, feeds)
        compile_at_once = recorder.driver.compile

        def compile_slowly(rendered):
            meeting.wait()
            meeting.wait()
            return compile_at_once(rendered)

        recorder.driver.compile = compile_slowly
        waiting = pool.submit(session.run, new, feeds)
        meeting.wait()  # both kernels are being compiled
        assert session.run(ready, feeds).tolist() == [2] * 3
        meeting.wait()
        assert [result.tolist() for result in waiting.result()] == [[1, 2, 3], [1] * 4]
        assert session.stats.compiled_kernels == 3


def test_a_step_whose_compiling_failed_can_be_run_again():
    def refuse(rendered):
        raise RuntimeError("refused")

    x = tf.placeholder(tf.float32, [])
    y = x + 1
    with devices.using("tiny lockstep") as recorder, tf.Session() as session:
        recorder.driver.compile = refuse
        with pytest.raises(RuntimeError, match="refused"):
            session.run(y, {x: 1})
        del recorder.driver.compile
        assert session.run(y, {x: 1}) == 2


@pytest.mark.slow
@devices.needs_extra
def test_the_benchmark_gives_the_ratio_of_the_times_to_compile(capsys):
    cuda_compile.main(["tiny", "--launches", "1"])
    assert re.search(r"the CPU: .* 1\.00×\nCUDA, [1-9] kernels: .*\d×\n", capsys.readouterr().out)
