"""A compile says what caused it, and shows its progress on a terminal."""

import io
import logging
import re
import sys
import time

import pytest

import graphjit as tf
from graphjit.kernels.cpu import jit
from graphjit.runtime.cpu import plans as native
from graphjit.runtime.execution import reporting


def test_each_compile_logs_its_cause_and_time(session, caplog):
    x = tf.placeholder(tf.float32, name="x")
    y = tf.exp(x, name="y")
    session.run(y, {x: [[1]]})
    assert not caplog.messages
    with caplog.at_level(logging.INFO, "tensorflow"):
        for value in [1], [1, 2], [[1]]:
            session.run(y, {x: value})
        session.run(x + 1, {x: 1})
    again, new = caplog.messages
    assert re.match(r"graphjit compiled y:0 \(fed x:0 \[1\]\) in \d+\.\d+ s, because a rank", again)
    assert "no run has had these fetches and feeds" in new


@pytest.mark.parametrize("terminal", [False, True])
def test_a_long_compile_shows_progress_only_on_a_terminal(fresh_plans, session, monkeypatch, terminal):
    stream, start = io.StringIO(), native.CpuPlan.__init__

    def slowly(*parts):
        jit.on_progress.get()(2, 5)
        end = time.monotonic() + (20 if terminal else 0.1)
        while "3 of 5" not in stream.getvalue() and time.monotonic() < end:
            time.sleep(0.01)
        start(*parts)

    stream.isatty = lambda: terminal
    monkeypatch.setattr(sys, "stderr", stream)
    monkeypatch.setattr(reporting, "PATIENCE", 0.01)
    monkeypatch.setattr(native.CpuPlan, "__init__", slowly)
    assert session.run(tf.random_uniform([]) + 1) >= 1
    assert re.fullmatch(r".*\rgraphjit: compiling kernel 3 of 5, .*\r +\r" * terminal, stream.getvalue())
