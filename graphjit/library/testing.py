"""`tf.test`: a TestCase for graphs, numeric checks of gradients, and the questions that programs ask about GPUs."""

from __future__ import annotations

import atexit
import contextlib
import functools
import operator
import random
import re
import shutil
import sys
import tempfile
import unittest
from collections.abc import Callable, Iterator
from typing import Any
from unittest import mock as mock

import numpy as np

from graphjit import errors
from graphjit.formats import protos
from graphjit.graph import (
    convert_to_tensor,
    get_default_graph,
    get_default_session,
    is_tensor,
    reset_default_graph,
)
from graphjit.library.autodiff import gradients
from graphjit.ops import array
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
    """Runs the tests of the main module, and exits."""
    unittest.main(argv=argv or sys.argv)


@functools.cache
def get_temp_dir() -> str:
    """A folder that lasts until the process ends."""
    folder = tempfile.mkdtemp()
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return folder


def _comparison(holds: Callable[[Any, Any], Any], words: str) -> Callable[..., None]:
    def check(self: TestCase, a: Any, comparison_target: Any) -> None:
        values = self._array(a)
        self.assertTrue(np.all(holds(values, comparison_target)), f"Not all {words} {comparison_target}: {values}")

    return check


class TestCase(unittest.TestCase):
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

    def _array(self, value: Any) -> np.ndarray:
        return np.asarray(self.evaluate(value) if is_tensor(value) else value)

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
            a, b = self._array(a), self._array(b)
            self.assertEqual(a.shape, b.shape, f"Shape mismatch: expected {a.shape}, got {b.shape}. {msg or ''}")
            yield a, b

    def assertAllEqual(self, a: Any, b: Any, msg: Any = None) -> None:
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
        a, b = self._array(a), self._array(b)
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
        values = self._array(target)
        (self.assertAllGreater if open_lower_bound else self.assertAllGreaterEqual)(values, lower_bound)
        (self.assertAllLess if open_upper_bound else self.assertAllLessEqual)(values, upper_bound)

    def assertAllInSet(self, target: Any, expected_set: Any) -> None:
        others = np.setdiff1d(self._array(target), list(expected_set))
        self.assertFalse(others.size, f"{others} are not in {expected_set}")

    def assertNear(self, f1: float, f2: float, err: float, msg: Any = None) -> None:
        self.assertTrue(f1 == f2 or abs(f1 - f2) <= err, f"{f1} != {f2} +/- {err} {msg or ''}")

    def assertArrayNear(self, farray1: Any, farray2: Any, err: float, msg: Any = None) -> None:
        self.assertAllClose(farray1, farray2, 0, err, msg)

    def assertNDArrayNear(self, ndarray1: Any, ndarray2: Any, err: float, msg: Any = None) -> None:
        self.assertLess(float(np.linalg.norm(ndarray1 - ndarray2)), err, msg)

    def assertDTypeEqual(self, target: Any, expected_dtype: Any) -> None:
        self.assertEqual(self._array(target).dtype, expected_dtype)

    def assertShapeEqual(self, np_array: np.ndarray, tf_tensor: Any, msg: Any = None) -> None:
        self.assertEqual(list(np_array.shape), tf_tensor.shape.as_list(), msg)

    def assertLen(self, container: Any, expected_len: int, msg: Any = None) -> None:
        self.assertEqual(len(container), expected_len, msg)

    def assertEmpty(self, container: Any, msg: Any = None) -> None:
        self.assertLen(container, 0, msg)

    def assertStartsWith(self, actual: str, expected_start: str, msg: Any = None) -> None:
        self.assertEqual(actual[: len(expected_start)], expected_start, msg)

    @contextlib.contextmanager
    def assertRaisesWithPredicateMatch(self, exception_type: Any, expected_err_re_or_predicate: Any) -> Iterator[None]:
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


def _is_irregular(value: Any) -> bool:
    """Whether this is a sequence of which NumPy cannot make one array."""
    if not isinstance(value, list | tuple):
        return False
    if any(is_tensor(item) or isinstance(item, dict) or _is_irregular(item) for item in value):
        return True
    return len({np.shape(item) for item in value}) > 1


def _jacobians(x: Any, x_shape: Any, y: Any, y_shape: Any, start: Any, delta: float, feeds: Any) -> tuple[Any, Any]:
    dtype = x.dtype.base_dtype.as_numpy_dtype
    if not (x.dtype.is_floating and y.dtype.is_floating):
        raise TypeError(f"Gradients are checked between floating-point tensors, not {x.dtype.name} and {y.dtype.name}")
    point = np.array(np.random.random_sample(x_shape) if start is None else start, dtype)
    if list(point.shape) != list(x_shape):
        raise ValueError(f"x_init_value has shape {point.shape}, but x_shape is {x_shape}")
    upstream = array.placeholder(y.dtype.base_dtype, y_shape)
    (gradient,) = gradients(array.identity(y), x, upstream)
    if gradient is None:
        raise ValueError(f"{y.name} has no gradient with respect to {x.name}")
    gradient, y = convert_to_tensor(gradient), convert_to_tensor(y)
    size = int(np.prod(y_shape))
    symbolic, numeric = np.zeros((2, point.size, size), dtype)
    for column, unit in enumerate(np.eye(size)):
        symbolic[:, column] = np.ravel(gradient.eval({**feeds, x: point, upstream: unit.reshape(y_shape)}))
    for row, step in enumerate(delta * np.eye(point.size)):
        above, below = (y.eval({**feeds, x: point + sign * step.reshape(point.shape)}) for sign in (1, -1))
        numeric[row] = np.ravel(above - below) / (2 * delta)
    return symbolic, numeric


def compute_gradient(
    x: Any, x_shape: Any, y: Any, y_shape: Any, x_init_value: Any = None, delta: float = 1e-3, init_targets: Any = None,
    extra_feed_dict: Any = None,
) -> Any:  # fmt: skip
    """The Jacobian from `tf.gradients` and that from central differences, each [size of x, size of y].

    For a list `x` there is one pair for each tensor. It runs in the default session.
    """
    for target in init_targets or ():
        target.run()
    feeds = extra_feed_dict or {}
    if not isinstance(x, list):
        return _jacobians(x, x_shape, y, y_shape, x_init_value, delta, feeds)
    starts = [None] * len(x) if x_init_value is None else x_init_value
    return [_jacobians(one, shape, y, y_shape, start, delta, feeds) for one, shape, start in zip(x, x_shape, starts)]


def compute_gradient_error(
    x: Any, x_shape: Any, y: Any, y_shape: Any, x_init_value: Any = None, delta: float = 1e-3, init_targets: Any = None,
    extra_feed_dict: Any = None,
) -> float:  # fmt: skip
    """The greatest difference between the two Jacobians of `compute_gradient`."""
    found = compute_gradient(x, x_shape, y, y_shape, x_init_value, delta, init_targets, extra_feed_dict)
    return np.max([np.abs(a - b).max(initial=0) for a, b in (found if isinstance(x, list) else [found])])
