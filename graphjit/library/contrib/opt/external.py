"""Hands a loss to an optimizer outside the graph, which sees all the variables as one vector.

A trial point is fed in place of the variables, so each evaluation is one run, and they change only at the end.
"""

from __future__ import annotations

import contextlib
import ctypes
import itertools
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from graphjit.graph import Tensor, get_default_session
from graphjit.library import autodiff, variables
from graphjit.ops import array
from graphjit.util import logs
from graphjit.util.optional import scipy_module

Evaluate = Callable[[np.ndarray], list[Any]]


def _pack(tensors: Sequence[Any]) -> Tensor:
    return array.concat([array.reshape(tensor, [-1]) for tensor in tensors], 0)


class ExternalOptimizerInterface:
    """Minimizes `loss`, subject to `equalities` being zero, `inequalities` not negative, and `var_to_bounds`.

    A subclass defines `_minimize`, which gets the other keyword arguments as `optimizer_kwargs`.
    """

    def __init__(
        self,
        loss: Any,
        var_list: Sequence[Any] | None = None,
        equalities: Sequence[Any] | None = None,
        inequalities: Sequence[Any] | None = None,
        var_to_bounds: Mapping[Any, Any] | None = None,
        **optimizer_kwargs: Any,
    ) -> None:
        self.optimizer_kwargs = optimizer_kwargs
        self._loss, self._equalities, self._inequalities = loss, list(equalities or ()), list(inequalities or ())
        self._vars = variables.trainable_variables() if var_list is None else list(var_list)
        if not self._vars:
            raise ValueError("No variables to optimize.")
        for var in self._vars:
            if not var.shape.is_fully_defined():
                raise ValueError(f"{var.name} needs a known shape to be optimized, but has {var.shape}")
        self._shapes = [tuple(var.shape.as_list()) for var in self._vars]
        ends = itertools.accumulate((var.shape.num_elements() for var in self._vars), initial=0)
        self._packing_slices = [slice(start, end) for start, end in itertools.pairwise(ends)]
        self._packed_bounds = None if var_to_bounds is None else self._pack_bounds(var_to_bounds)
        self._update_placeholders = [array.placeholder(var.dtype.base_dtype, var.shape) for var in self._vars]
        self._var_updates = [var.assign(value) for var, value in zip(self._vars, self._update_placeholders)]
        self._packed_var = _pack(self._vars)
        self._packed_loss_grad = self._packed_gradient(loss)
        self._packed_equality_grads = [self._packed_gradient(x) for x in self._equalities]
        self._packed_inequality_grads = [self._packed_gradient(x) for x in self._inequalities]

    def _packed_gradient(self, y: Any) -> Tensor:
        grads = autodiff.gradients(y, self._vars)
        return _pack([array.zeros_like(var) if grad is None else grad for var, grad in zip(self._vars, grads)])

    def _pack_bounds(self, var_to_bounds: Mapping[Any, Any]) -> list[tuple[Any, Any]]:
        pairs: list[tuple[Any, Any]] = []
        for var, shape in zip(self._vars, self._shapes):
            low, high = var_to_bounds.get(var, (-np.inf, np.inf))
            pairs += zip(np.broadcast_to(low, shape).flat, np.broadcast_to(high, shape).flat)
        return pairs

    def _unpack(self, x: np.ndarray) -> list[np.ndarray]:
        x = np.asarray(x, self._packed_var.dtype.numpy)  # once for all, so that no feed needs converting
        return [x[part].reshape(shape) for part, shape in zip(self._packing_slices, self._shapes)]

    def _make_eval_func(
        self, tensors: Any, session: Any, feed_dict: Any, fetches: Any, callback: Callable[..., Any] | None = None
    ) -> Evaluate:
        """A function from a vector to the list of the values of `tensors`. `callback` gets those of `fetches`."""
        wanted = tensors if isinstance(tensors, list) else [tensors]
        everything = [*wanted, *fetches]

        def evaluate(x: np.ndarray) -> list[Any]:
            values = session.run(everything, {**dict(zip(self._vars, self._unpack(x))), **feed_dict})
            if callback is not None:
                callback(*values[len(wanted) :])
            return values[: len(wanted)]

        return evaluate

    def minimize(
        self,
        session: Any = None,
        feed_dict: Mapping[Any, Any] | None = None,
        fetches: Sequence[Any] | None = None,
        step_callback: Callable[..., Any] | None = None,
        loss_callback: Callable[..., Any] | None = None,
        **run_kwargs: Any,
    ) -> None:
        """Runs the optimizer to its end, and stores the result in the variables.

        `loss_callback` gets the values of `fetches` at each evaluation, and `step_callback` the vector after each step.
        """
        session = session or get_default_session()
        if session is None:
            raise ValueError("minimize needs a session, and there is no default one")
        feeds, fetches = self._converted(feed_dict or {}), list(fetches or ())

        def each(tensors: Sequence[Any]) -> list[Evaluate]:
            return [self._make_eval_func(tensor, session, feeds, fetches) for tensor in tensors]

        result = self._minimize(
            initial_val=session.run(self._packed_var),
            loss_grad_func=self._make_eval_func(
                [self._loss, self._packed_loss_grad], session, feeds, fetches, loss_callback
            ),
            equality_funcs=each(self._equalities),
            equality_grad_funcs=each(self._packed_equality_grads),
            inequality_funcs=each(self._inequalities),
            inequality_grad_funcs=each(self._packed_inequality_grads),
            packed_bounds=self._packed_bounds,
            step_callback=step_callback or (lambda *point: None),
            optimizer_kwargs=self.optimizer_kwargs,
        )
        session.run(self._var_updates, dict(zip(self._update_placeholders, self._unpack(result))), **run_kwargs)

    @staticmethod
    def _converted(feed_dict: Mapping[Any, Any]) -> Mapping[Any, Any]:
        """The feeds, with lists as arrays. An array stays itself, since a callback may refill it."""
        return {
            key: np.array(value, key.dtype.numpy)
            if isinstance(key, Tensor) and key.dtype.is_floating and isinstance(value, list | tuple)
            else value
            for key, value in feed_dict.items()
        }

    def _minimize(
        self,
        initial_val: np.ndarray,
        loss_grad_func: Evaluate,
        equality_funcs: list[Evaluate],
        equality_grad_funcs: list[Evaluate],
        inequality_funcs: list[Evaluate],
        inequality_grad_funcs: list[Evaluate],
        packed_bounds: list[tuple[Any, Any]] | None,
        step_callback: Callable[..., Any],
        optimizer_kwargs: dict[str, Any],
    ) -> np.ndarray:
        """The best vector. `loss_grad_func` gives the loss and its gradient; the other functions give a list of one."""
        raise NotImplementedError(f"{type(self).__name__} has no _minimize")


class ScipyOptimizerInterface(ExternalOptimizerInterface):
    """Uses `scipy.optimize.minimize`, which gets the other keyword arguments, such as `method` and `options`."""

    _DEFAULT_METHOD = "L-BFGS-B"

    def _minimize(
        self,
        initial_val: np.ndarray,
        loss_grad_func: Evaluate,
        equality_funcs: list[Evaluate],
        equality_grad_funcs: list[Evaluate],
        inequality_funcs: list[Evaluate],
        inequality_grad_funcs: list[Evaluate],
        packed_bounds: list[tuple[Any, Any]] | None,
        step_callback: Callable[..., Any],
        optimizer_kwargs: dict[str, Any],
    ) -> np.ndarray:
        def loss_and_gradient(x: np.ndarray) -> tuple[float, np.ndarray]:
            loss, gradient = loss_grad_func(x)
            return loss.item(), gradient.astype(np.float64)

        def constraint(kind: str, function: Evaluate, gradient: Evaluate) -> dict[str, Any]:
            return {"type": kind, "fun": _as_doubles(function), "jac": _as_doubles(gradient)}

        constraints = [constraint("eq", *pair) for pair in zip(equality_funcs, equality_grad_funcs)]
        constraints += [constraint("ineq", *pair) for pair in zip(inequality_funcs, inequality_grad_funcs)]
        own = {"jac": True, "callback": step_callback, "constraints": constraints, "bounds": packed_bounds}
        if clashes := sorted(own.keys() & optimizer_kwargs):
            advice = "use var_to_bounds, equalities, inequalities and step_callback"
            raise ValueError(f"{', '.join(clashes)} cannot be passed on to SciPy; {advice}")
        given = {"method": self._DEFAULT_METHOD, **optimizer_kwargs}
        if str(given["method"]).upper() == "L-BFGS-B":  # SciPy has dropped its printing, and warns of these
            options = given.get("options") or {}
            given["options"] = {key: value for key, value in options.items() if key not in ("disp", "iprint")}
        optimize = scipy_module("optimize", "ScipyOptimizerInterface")
        with _serial_blas():
            # From a float32 start, SciPy would round every point that it tries.
            result = optimize.minimize(loss_and_gradient, initial_val.astype(np.float64), **own, **given)
        logs.info("SciPy stopped at a loss of %s after %s evaluations: %s", result.fun, result.nfev, result.message)
        return result.x


def _as_doubles(function: Evaluate) -> Callable[[np.ndarray], np.ndarray]:
    return lambda x: np.asarray(function(x)[0], np.float64)


@contextlib.contextmanager
def _serial_blas() -> Iterator[None]:
    """Holds SciPy's own OpenBLAS to one thread. A step's matrices are tiny, and its pool would spin against ours."""
    library = ctypes.CDLL(scipy_module("linalg.cython_blas", "ScipyOptimizerInterface").__file__)
    with contextlib.ExitStack() as undo:
        if hasattr(library, "scipy_openblas_set_num_threads"):
            undo.callback(library.scipy_openblas_set_num_threads, library.scipy_openblas_get_num_threads())
            library.scipy_openblas_set_num_threads(1)
        yield
