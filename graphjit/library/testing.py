"""`tf.test`: a TestCase for graphs, and the questions that programs ask about GPUs."""

from __future__ import annotations

import atexit
import contextlib
import functools
import operator
import os
import pathlib
import random
import re
import shutil
import sys
import tempfile
import threading
import types
import unittest
from collections.abc import Callable, Iterator
from typing import Any
from unittest import mock

import numpy as np
from absl.testing import absltest
from google.protobuf import text_format

from graphjit import errors
from graphjit.formats import protos
from graphjit.graph import (
    DeviceSpec,
    get_default_graph,
    get_default_session,
    is_tensor,
    reset_default_graph,
)
from graphjit.graph.version import GRAPH_DEF_VERSION, GRAPH_DEF_VERSION_MIN_CONSUMER
from graphjit.library.benchmark import run_benchmarks
from graphjit.runtime import devices as _devices
from graphjit.runtime.session import Session
from graphjit.util import nest

_SEED = 87654321


def gpu_device_name() -> str:
    """The name of the first GPU, or "" if there is none."""
    names = (device.name for device in _devices.local_devices() if device.device_type == "GPU")
    return next(names, "").removeprefix(_devices.TASK)


def is_gpu_available(cuda_only: bool = False, min_cuda_compute_capability: tuple[int, int] | None = None) -> bool:
    least = tuple(min_cuda_compute_capability or ())
    return any(device.capability and device.capability >= least for device in _devices.local_devices())


def is_built_with_cuda() -> bool:
    return _devices.chosen_kind() != "cpu"


def main(argv: list[str] | None = None) -> None:
    """Runs the tests of the main module, and exits. With `--benchmarks=PATTERN` it runs benchmarks instead."""
    argv = argv or sys.argv
    if pattern := next((word.partition("=")[2] for word in argv if word.lstrip("-").startswith("benchmarks=")), None):
        run_benchmarks(pattern)
    else:
        unittest.main(argv=argv)


@functools.cache
def get_temp_dir() -> str:
    """A folder that lasts until the process ends."""
    folder = tempfile.mkdtemp()
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return folder


def _comparison(holds: Callable[[Any, Any], Any], words: str) -> Callable[..., None]:
    def check(self: TestCase, a: Any, comparison_target: Any) -> None:
        values = self._GetNdArray(a)
        self.assertTrue(np.all(holds(values, comparison_target)), f"Not all {words} {comparison_target}: {values}")

    return check


def test_src_dir_path(relative_path: str) -> str:
    """Where Bazel puts a data file of TensorFlow's own tests."""
    return os.path.join(os.environ["TEST_SRCDIR"], "org_tensorflow/tensorflow", relative_path)


def assert_equal_graph_def(actual: Any, expected: Any, checkpoint_v2: bool = False) -> None:
    """Compares the nodes, in any order, without their control inputs' order and their private attrs."""
    for graph_def in (actual, expected):
        if not isinstance(graph_def, protos.GraphDef):
            raise TypeError(f"Expected tf.GraphDef, got {type(graph_def).__name__}")
    found, wanted = ({node.name: _outline(node, checkpoint_v2) for node in x.node} for x in (actual, expected))
    for name in found | wanted:
        if name not in wanted:
            raise AssertionError(f"Found unexpected node '{name}'")
        if name not in found:
            raise AssertionError(f"Did not find expected node '{name}'")
        if found[name] != wanted[name]:
            raise AssertionError(f"Node named '{name}' is\n{found[name]}\nbut should be\n{wanted[name]}")


def _outline(node: Any, checkpoint_v2: bool) -> str:
    controls = sorted(name for name in node.input if name.startswith("^"))
    text = text_format.MessageToString(
        protos.NodeDef(
            op=node.op,
            device=node.device,
            input=[name.removesuffix(":0") for name in node.input if name not in controls] + controls,
            attr={name: value for name, value in node.attr.items() if not name.startswith("_")},
        )
    )
    return re.sub(r"_temp_[0-9a-z]{32}/part", "", text) if checkpoint_v2 else text


class StubOutForTesting:
    """Replaces attributes, and puts them back when asked or at the end of a `with` block."""

    def __init__(self) -> None:
        self._plain, self._smart = contextlib.ExitStack(), contextlib.ExitStack()

    def Set(self, parent: Any, child_name: str, new_child: Any) -> None:
        self._plain.enter_context(mock.patch.object(parent, child_name, new_child))

    def SmartSet(self, obj: Any, attr_name: str, new_attr: Any) -> None:
        """For an instance, replaces the attribute on its class if that is where it is defined."""
        is_own = isinstance(obj, type | types.ModuleType) or attr_name in vars(obj)
        self._smart.enter_context(mock.patch.object(obj if is_own else type(obj), attr_name, new_attr))

    def UnsetAll(self) -> None:
        self._plain.close()

    def SmartUnsetAll(self) -> None:
        self._smart.close()

    def CleanUp(self, *exception: object) -> None:
        self.SmartUnsetAll()
        self.UnsetAll()

    def __enter__(self) -> StubOutForTesting:
        return self

    __exit__ = CleanUp


class _CheckedThread(threading.Thread):
    """`join` fails the test if the target raised."""

    error: BaseException | None = None

    def run(self) -> None:
        try:
            super().run()
        except Exception as error:
            self.error = error

    def join(self, timeout: float | None = None) -> None:
        super().join(timeout)
        if self.error is not None:
            raise AssertionError(f"Error in checkedThread: {self.error}") from self.error


class TestCase(absltest.TestCase):
    """Each test starts with a new default graph and fixed seeds. Assertions take tensors as well as arrays."""

    _cached_session: Session | None = None
    _temp_dir: str | None = None

    def setUp(self) -> None:
        random.seed(_SEED)
        np.random.seed(_SEED)
        reset_default_graph()
        get_default_graph().seed = _SEED

    def get_temp_dir(self) -> str:
        self._temp_dir = self._temp_dir or tempfile.mkdtemp(dir=get_temp_dir())
        return self._temp_dir

    def checkedThread(self, target: Callable[..., Any], args: Any = None, kwargs: Any = None) -> threading.Thread:
        return _CheckedThread(target=target, args=args or (), kwargs=kwargs)

    @contextlib.contextmanager
    def captureWritesToStream(self, stream: Any) -> Iterator[Any]:
        """Gives an object whose `contents()` are what has been written to the stream's file descriptor."""
        stream.flush()
        handle, path = tempfile.mkstemp(dir=self.get_temp_dir())
        original = os.dup(stream.fileno())
        os.dup2(handle, stream.fileno())
        try:
            yield types.SimpleNamespace(contents=pathlib.Path(path).read_text)
        finally:
            stream.flush()
            os.dup2(original, stream.fileno())
            os.close(original)
            os.close(handle)

    # Sessions

    @contextlib.contextmanager
    def _using(self, session: Session, force_gpu: bool) -> Iterator[Session]:
        with session.graph.as_default(), session.as_default(), contextlib.ExitStack() as stack:
            if force_gpu:
                stack.enter_context(session.graph.device(gpu_device_name() or "/device:GPU:0"))
            yield session

    @contextlib.contextmanager
    def session(
        self, graph: Any = None, config: Any = None, use_gpu: bool = False, force_gpu: bool = False
    ) -> Iterator[Session]:
        """A new default session, closed at the end of the block."""
        config = config or protos.ConfigProto(allow_soft_placement=not force_gpu)
        with Session(graph=graph, config=config) as session, self._using(session, force_gpu):
            yield session

    def cached_session(
        self, graph: Any = None, config: Any = None, use_gpu: bool = False, force_gpu: bool = False
    ) -> contextlib.AbstractContextManager[Session]:
        """The same session throughout a test."""
        if self._cached_session is None:
            config = config or protos.ConfigProto(allow_soft_placement=not force_gpu)
            self._cached_session = Session(graph=graph, config=config)
            self.addCleanup(self._cached_session.close)
            self.addCleanup(setattr, self, "_cached_session", None)
        elif graph not in (None, self._cached_session.graph):
            raise ValueError("The cached session belongs to another graph; use self.session() for this one")
        return self._using(self._cached_session, force_gpu)

    def test_session(
        self, graph: Any = None, config: Any = None, use_gpu: bool = False, force_gpu: bool = False
    ) -> Any:
        """The cached session, or a new one for a given graph."""
        if self._testMethodName == "test_session":  # its name makes test runners collect it
            self.skipTest("Not a test.")
        return (self.cached_session if graph is None else self.session)(graph, config, use_gpu, force_gpu)

    def evaluate(self, tensors: Any) -> Any:
        if (session := get_default_session()) is not None:
            return session.run(tensors)
        with self.cached_session() as session:
            return session.run(tensors)

    # Assertions

    def _GetNdArray(self, value: Any) -> np.ndarray:
        """Subclasses in libraries call it by this name."""
        def evaluated(leaf: Any) -> Any:
            return self.evaluate(leaf) if is_tensor(leaf) else leaf

        has_tensors = any(map(is_tensor, nest.flatten(value)))
        return np.asarray(nest.map_structure(evaluated, value) if has_tensors else value)

    def _pairs(self, a: Any, b: Any, msg: Any) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """The arrays at the same places of two structures, which must agree in their shapes."""
        a, b = (x._asdict() if nest.is_namedtuple(x) and nest.is_namedtuple(a) == nest.is_namedtuple(b) else x
                for x in (a, b))  # fmt: skip
        if isinstance(a, dict) or isinstance(b, dict):
            self.assertTrue(isinstance(a, dict) and isinstance(b, dict), f"Only one is a dict: {a} and {b}")
            self.assertCountEqual(a, b, msg)
            for key in a:
                yield from self._pairs(a[key], b[key], msg)
        elif _is_irregular(a) or _is_irregular(b):
            self.assertEqual(len(a), len(b), msg)
            for items in zip(a, b):
                yield from self._pairs(*items, msg)
        else:
            a, b = self._GetNdArray(a), self._GetNdArray(b)
            self.assertEqual(a.shape, b.shape, f"Shape mismatch: expected {a.shape}, got {b.shape}. {msg or ''}")
            yield a, b

    def assertAllEqual(self, a: Any, b: Any, msg: Any = None) -> None:
        if isinstance(a, list) and isinstance(b, list) and len(a) == len(b) and all(map(operator.is_, a, b)):
            return  # lists of the same variables are equal, with or without values
        for x, y in self._pairs(a, b, msg):
            np.testing.assert_array_equal(x, y, err_msg=msg or "")

    def assertAllClose(self, a: Any, b: Any, rtol: float = 1e-6, atol: float = 1e-6, msg: Any = None) -> None:
        for x, y in self._pairs(a, b, msg):
            np.testing.assert_allclose(x, y, rtol, atol, err_msg=msg or "")

    def assertAllCloseAccordingToType(
        self, a: Any, b: Any, rtol: float = 1e-6, atol: float = 1e-6, float_rtol: float = 1e-6,
        float_atol: float = 1e-6, half_rtol: float = 1e-3, half_atol: float = 1e-3, bfloat16_rtol: float = 1e-2,
        bfloat16_atol: float = 1e-2, msg: Any = None,
    ) -> None:  # fmt: skip
        a, b = self._GetNdArray(a), self._GetNdArray(b)
        single, half = (float_rtol, float_atol), (half_rtol, half_atol)
        looser = {"float32": single, "complex64": single, "float16": half, "bfloat16": (bfloat16_rtol, bfloat16_atol)}
        rtol, atol = np.max([(rtol, atol), *(looser.get(x.dtype.name, (0, 0)) for x in (a, b))], axis=0)
        self.assertAllClose(a, b, rtol, atol, msg)

    def assertNotAllClose(self, a: Any, b: Any, **kwargs: Any) -> None:
        with self.assertRaises(AssertionError, msg="The two values are close at all elements"):
            self.assertAllClose(a, b, **kwargs)

    assertAllGreater = _comparison(operator.gt, "greater than")
    assertAllGreaterEqual = _comparison(operator.ge, "at least")
    assertAllLess = _comparison(operator.lt, "less than")
    assertAllLessEqual = _comparison(operator.le, "at most")

    def assertAllInRange(
        self, target: Any, lower_bound: Any, upper_bound: Any, open_lower_bound: bool = False,
        open_upper_bound: bool = False,
    ) -> None:  # fmt: skip
        values = self._GetNdArray(target)
        (self.assertAllGreater if open_lower_bound else self.assertAllGreaterEqual)(values, lower_bound)
        (self.assertAllLess if open_upper_bound else self.assertAllLessEqual)(values, upper_bound)

    def assertAllInSet(self, target: Any, expected_set: Any) -> None:
        others = np.setdiff1d(self._GetNdArray(target), list(expected_set))
        self.assertFalse(others.size, f"{others} are not in {expected_set}")

    def assertNear(self, f1: float, f2: float, err: float, msg: Any = None) -> None:
        self.assertTrue(f1 == f2 or abs(f1 - f2) <= err, f"{f1} != {f2} +/- {err} {msg or ''}")

    def assertArrayNear(self, farray1: Any, farray2: Any, err: float, msg: Any = None) -> None:
        self.assertAllClose(farray1, farray2, 0, err, msg)

    def assertNDArrayNear(self, ndarray1: Any, ndarray2: Any, err: float, msg: Any = None) -> None:
        self.assertLess(float(np.linalg.norm(ndarray1 - ndarray2)), err, msg)

    def assertDTypeEqual(self, target: Any, expected_dtype: Any) -> None:
        self.assertEqual(self._GetNdArray(target).dtype, expected_dtype)

    def assertShapeEqual(self, np_array: np.ndarray, tf_tensor: Any, msg: Any = None) -> None:
        self.assertEqual(list(np_array.shape), tf_tensor.shape.as_list(), msg)

    def assertDeviceEqual(self, device1: str | None, device2: str | None, msg: Any = None) -> None:
        first, second = (DeviceSpec.from_string(name or "").to_string() for name in (device1, device2))
        self.assertEqual(first, second, msg)

    def assertProtoEquals(self, expected_message_maybe_ascii: Any, message: Any, msg: Any = None) -> None:
        expected = expected_message_maybe_ascii
        if isinstance(expected, str | bytes):
            expected = text_format.Merge(expected, type(message)())
        self.assertIsInstance(expected, type(message), msg)
        self.assertMultiLineEqual(text_format.MessageToString(expected), text_format.MessageToString(message), msg)

    def assertProtoEqualsVersion(
        self, expected: str, actual: Any, producer: int = GRAPH_DEF_VERSION,
        min_consumer: int = GRAPH_DEF_VERSION_MIN_CONSUMER, msg: Any = None,
    ) -> None:  # fmt: skip
        versions = f"versions {{producer: {producer} min_consumer: {min_consumer}}}"
        self.assertProtoEquals(f"{versions} {expected}", actual, msg)

    @contextlib.contextmanager
    def assertRaisesWithPredicateMatch(  # type: ignore[override]
        self, exception_type: Any, expected_err_re_or_predicate: Any
    ) -> Iterator[None]:
        expected = expected_err_re_or_predicate
        with self.assertRaises(exception_type) as caught:
            yield
        error = caught.exception
        matches = expected(error) if callable(expected) else re.search(expected, str(error))
        self.assertTrue(matches, f"The error does not match {expected!r}: {error}")

    def assertRaisesOpError(self, expected_err_re_or_predicate: Any) -> Any:
        return self.assertRaisesWithPredicateMatch(errors.OpError, expected_err_re_or_predicate)

    # Names that unittest has dropped.
    assertItemsEqual = unittest.TestCase.assertCountEqual
    assertEquals = unittest.TestCase.assertEqual
    assertRaisesRegexp = unittest.TestCase.assertRaisesRegex
    assertRegexpMatches = unittest.TestCase.assertRegex
    assertNotRegexpMatches = unittest.TestCase.assertNotRegex
    assertNotEquals = unittest.TestCase.assertNotEqual
    assertAlmostEquals = unittest.TestCase.assertAlmostEqual


def _is_irregular(value: Any) -> bool:
    """Whether this is a sequence of which NumPy cannot make one array."""
    if not isinstance(value, list | tuple):
        return False
    if any(is_tensor(item) or isinstance(item, dict) or _is_irregular(item) for item in value):
        return True
    return len({np.shape(item) for item in value}) > 1
