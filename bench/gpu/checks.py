"""The jobs of the report. Each runs in a child process, and raises if the device is at fault."""

from __future__ import annotations

import concurrent.futures
import dataclasses
import os
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np

import graphjit as tf
from graphjit import compat, errors
from graphjit.bench import contenders, worker, workloads
from graphjit.bench.gpu.programs import PROGRAMS, Feeds
from graphjit.bench.report import Row
from graphjit.runtime import devices

_STEPS = 3  # the first is issued, the second is captured, and the third is replayed
_TOLERANCES = {"e": 2e-3, "f": 5e-5, "F": 5e-5, "d": 1e-11}  # by NumPy's character for the dtype
_WITHOUT_BLAS = dataclasses.replace(
    contenders.GRAPHJIT, label="without cuBLAS", settings=(("GRAPHJIT_SKIP_PASSES", "blas_convolutions,blas_products"),)
)


def _start_on(device: str) -> None:
    os.environ.update(GRAPHJIT_DEVICE=device, GRAPHJIT_INTERPRET="0", GRAPHJIT_TF32="0")
    tf.reset_default_graph()


def _require(holds: object, fault: str) -> None:
    if not holds:
        raise AssertionError(fault)


def describe(device: str) -> str:
    _start_on(device)
    gpus = devices.local_devices()[1:]
    if not gpus:
        raise RuntimeError("CUDA_VISIBLE_DEVICES hides every GPU")
    return f"{gpus[0].description}, {gpus[0].memory_limit_bytes / 2**30:.0f} GiB"


def _steps(name: str, device: str, n: int) -> list[np.ndarray]:
    _start_on(device)
    feeds = Feeds()
    fetches = PROGRAMS[name](feeds, n)
    with tf.Session() as session:
        session.run(tf.global_variables_initializer())
        return [np.asarray(x) for _ in range(_STEPS) for x in tf.nest.flatten(session.run(fetches, feeds))]


def primitive(name: str, device: str, n: int) -> None:
    """It gives the CPU's results, and the same bits in a second Session."""
    expected, results = _steps(name, "cpu", n), _steps(name, device, n)
    count = len(expected) // _STEPS
    for number, (got, want, again) in enumerate(zip(results, expected, _steps(name, device, n), strict=True)):
        place = f"result {number % count + 1} of step {number // count + 1}"
        _require((got.shape, got.dtype) == (want.shape, want.dtype), f"{place} has the wrong shape or dtype")
        if tolerance := _TOLERANCES.get(want.dtype.char):
            np.testing.assert_allclose(got, want, rtol=tolerance, atol=tolerance / 5, err_msg=place)
        else:
            np.testing.assert_array_equal(got, want, err_msg=place)
        _require(got.tobytes() == again.tobytes(), f"{place} differs from one Session to the next")


def _raises(error: type[Exception], call: Callable[[], object]) -> None:
    try:
        call()
    except error:
        return
    raise AssertionError(f"no {error.__name__} was raised")


def recovery(device: str) -> None:
    """A failed check and a lack of memory change no variable, and leave the Session usable."""
    _start_on(device)
    count, v = tf.placeholder(tf.int64, []), tf.Variable(0.0)
    with tf.control_dependencies([tf.assert_positive(count)]):
        step = [tf.range(count) * 2, v.assign_add(1.0)]
    with tf.Session() as session:
        session.run(v.initializer)
        for number in range(1, 1 + _STEPS):
            _raises(errors.InvalidArgumentError, lambda: session.run(step, {count: 0}))
            _raises(errors.ResourceExhaustedError, lambda: session.run(step, {count: 1 << 36}))  # 512 GiB
            np.testing.assert_equal(session.run(step, {count: 2}), [[0, 2], number])


def threads(device: str) -> None:
    _start_on(device)
    x, v = tf.placeholder(tf.float32, [None, None]), tf.Variable(0.0)
    step = v.assign_add(tf.matmul(x, x, transpose_b=True)[0, 0])
    with tf.Session() as session, concurrent.futures.ThreadPoolExecutor(4) as pool:
        session.run(v.initializer)
        list(pool.map(lambda number: session.run(step, {x: np.ones((1 + number % 3, 2))}), range(24)))
        np.testing.assert_equal(session.run(v), 48)


def training(text: str, device: str) -> None:
    """A workload of the benchmark agrees with the CPU as closely as a peer must."""
    compat.install()
    name, sizes = workloads.parse(text)

    def train(device: str) -> dict[str, np.ndarray]:
        _start_on(device)
        workload = workloads.WORKLOADS[name](**sizes)
        model = workloads.models_of(name, "graphjit").build(workload, "")
        numbers = {f"result of step {k}": np.array(model.step(*workload.inputs)) for k in range(1, 1 + _STEPS)}
        weights = enumerate(zip(model.weights(), workload.weights))
        return numbers | {f"movement of weight {k}": now - initial for k, (now, initial) in weights}

    fault = worker.disagreement(train(device), train("cpu"))
    _require(fault is None, str(fault))


def timing(text: str, device: str, pythons: dict[str, str], effort: contenders.Effort) -> list[Row]:
    """graphjit's row, and then those of the peers."""
    os.environ.update(XLA_PYTHON_CLIENT_PREALLOCATE="false", GRAPHJIT_INTERPRET="0", GRAPHJIT_TF32="0")
    name, sizes = workloads.parse(text)
    peers = [
        dataclasses.replace(peer, python=pythons[peer.library])
        for peer in contenders.PEERS
        if peer.library in pythons and (not peer.variant or name == "chain")  # compiling takes a minute
    ]
    everyone = [contenders.GRAPHJIT, *peers, *[_WITHOUT_BLAS] * (name in ("mlp", "cnn", "matmul"))]
    everyone = [dataclasses.replace(contender, device=device) for contender in everyone]
    with tempfile.TemporaryDirectory() as folder:
        results = contenders.measure(everyone, name, sizes, Path(folder) / "reference.npz", effort)
    rows = [{"workload": text, "contender": who.label, **result} for who, result in zip(everyone, results)]
    _require(rows[0]["status"] == "ok", rows[0].get("traceback") or rows[0].get("detail", ""))
    return rows
