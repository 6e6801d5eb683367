"""The base class of Keras' metrics, and the sums and means that most of them are."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from graphjit.graph import Tensor, control_dependencies, graph_of, is_tensor
from graphjit.library.keras import backend
from graphjit.library.keras.engine.base_layer import Layer
from graphjit.library.keras.weighting import aligned, weighted
from graphjit.library.variables import VariableAggregation, VariableSynchronization
from graphjit.ops import array, control, math

__all__ = ["Mean", "MeanMetricWrapper", "MeanTensor", "Metric", "Sum"]


def _recorded(metric: Metric, update_state: Callable[..., Any]) -> Callable[..., Any]:
    """Notes each update in `metric.updates`. TensorFlow also runs what a program's own method assigns and discards."""

    @functools.wraps(update_state)
    def update(*args: Any, **kwargs: Any) -> Any:
        graph = graph_of([*args, *kwargs.values()])
        version = graph.version
        with graph.as_default():
            result = update_state(*args, **kwargs)
            if not update_state.__module__.startswith("graphjit."):
                made = graph.get_operations()[version:]
                here = graph.scopes.control_flow_context
                writes = [op for op in made if op.definition.writes_state and op.control_flow_context is here]
                # The writes happen in the order of the program's lines.
                for op in made:
                    if op.definition.stateful and op.control_flow_context is here:
                        op._add_control_inputs([write for write in writes if write._id < op._id][-1:])
                result = control.group(*writes, *([] if result is None else [result]))
        metric.add_update(result, inputs=True)
        return result

    return update


class Metric(Layer):
    """A subclass makes variables with `add_weight`, changes them in `update_state`, and reads them in `result`.

    The variables join no collection, so checkpoints leave them out. Keras' session initialises them.
    """

    stateful = True

    def __init__(self, name: str | None = None, dtype: Any = None, **kwargs: Any) -> None:
        super().__init__(name=name, dtype=dtype or backend.floatx(), **kwargs)
        self.built = True
        vars(self)["update_state"] = _recorded(self, self.update_state)

    def add_weight(  # type: ignore[override]
        self, name: str, shape: Any = (), aggregation: Any = VariableAggregation.SUM,
        synchronization: Any = VariableSynchronization.ON_READ, initializer: Any = None, dtype: Any = None,
    ) -> Any:  # fmt: skip
        return super().add_weight(
            name, shape, dtype, initializer, trainable=False, synchronization=synchronization, aggregation=aggregation,
            collections=[],
        )  # fmt: skip

    def _zeros(self, name: str, shape: Any = (), dtype: Any = None) -> Any:
        return self.add_weight(name, shape, initializer="zeros", dtype=dtype)

    def update_state(self, *args: Any, **kwargs: Any) -> Any:
        raise NotImplementedError(f"{type(self).__name__} must define update_state")

    def result(self) -> Tensor:
        raise NotImplementedError(f"{type(self).__name__} must define result")

    def reset_states(self) -> None:
        backend.batch_set_value([(v, np.zeros(v.shape.as_list())) for v in self.variables])

    def __call__(self, *args: Any, **kwargs: Any) -> Tensor:
        """The result, after an update with these arguments."""
        update = self.update_state(*args, **kwargs)
        with update.graph.as_default(), control_dependencies([update]):
            result = array.identity(self.result())
        vars(result)["_metric_obj"] = self
        return result

    def get_config(self) -> dict[str, Any]:
        return {"name": self.name, "dtype": self.dtype}


class Sum(Metric):
    def __init__(self, name: str | None = "sum", dtype: Any = None) -> None:
        super().__init__(name, dtype)
        self.total = self._zeros("total")

    def update_state(self, values: Any, sample_weight: Any = None) -> Any:
        values, weights = weighted(math.cast(values, self.dtype), sample_weight, math.reduce_sum)
        return self.total.assign_add(math.reduce_sum(values * weights))

    def result(self) -> Tensor:
        return self.total.read_value()


class Mean(Metric):
    def __init__(self, name: str | None = "mean", dtype: Any = None) -> None:
        super().__init__(name, dtype)
        self.total, self.count = self._zeros("total"), self._zeros("count")

    def update_state(self, values: Any, sample_weight: Any = None) -> Any:
        values, weights = weighted(math.cast(values, self.dtype), sample_weight)
        with control_dependencies([self.total.assign_add(math.reduce_sum(values * weights))]):
            return self.count.assign_add(math.reduce_sum(weights))

    def result(self) -> Tensor:
        return math.div_no_nan(self.total, self.count)


class MeanMetricWrapper(Mean):
    """The mean of `fn(y_true, y_pred, **kwargs)`."""

    def __init__(self, fn: Callable[..., Any], name: str | None = None, dtype: Any = None, **kwargs: Any) -> None:
        super().__init__(name, dtype)
        self._fn, self._fn_kwargs = fn, kwargs

    def update_state(self, y_true: Any, y_pred: Any, sample_weight: Any = None) -> Any:  # type: ignore[override]
        y_true, y_pred, sample_weight = aligned(y_true, y_pred, sample_weight, self.dtype)
        return super().update_state(self._fn(y_true, y_pred, **self._fn_kwargs), sample_weight)

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {k: backend.eval(v) if is_tensor(v) else v for k, v in self._fn_kwargs.items()}


class MeanTensor(Metric):
    """The mean of each element, over tensors of the shape that it first gets."""

    def __init__(self, name: str | None = "mean_tensor", dtype: Any = None) -> None:
        super().__init__(name, dtype)
        self.total: Any = None
        self.count: Any = None

    def update_state(self, values: Any, sample_weight: Any = None) -> Any:
        values = math.cast(values, self.dtype)
        if self.total is None:
            self.total, self.count = self._zeros("total", values.shape), self._zeros("count", values.shape)
            backend.get_session([values])  # which initialises them, as the program cannot have done
        elif values.shape != self.total.shape:
            shapes = f"{self.total.shape}, and now {values.shape}"
            raise ValueError(f"MeanTensor input values must always have the same shape: first {shapes}")
        values, weights = weighted(values, sample_weight)
        with control_dependencies([self.total.assign_add(values * weights)]):
            return self.count.assign_add(array.ones_like(self.count) * weights)

    def result(self) -> Tensor:
        if self.total is None:
            raise ValueError("MeanTensor does not have any result yet; call update_state first")
        return math.div_no_nan(self.total, self.count)
