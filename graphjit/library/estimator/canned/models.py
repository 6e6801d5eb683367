"""The model functions of the ready-made estimators, and their optimizers."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from graphjit.graph import GraphKeys, Tensor, control_dependencies, get_collection
from graphjit.library.estimator.canned import logits
from graphjit.library.estimator.canned.head import Head
from graphjit.library.estimator.model_fn import EstimatorSpec, ModeKeys
from graphjit.library.train.accumulating import AdagradOptimizer, FtrlOptimizer
from graphjit.library.train.adaptive import AdamOptimizer, RMSPropOptimizer
from graphjit.library.train.descent import GradientDescentOptimizer
from graphjit.library.train.optimizer import Optimizer
from graphjit.library.train.steps import get_global_step
from graphjit.library.variables import fixed_size_partitioner, variable_scope
from graphjit.ops import math, state

_OPTIMIZERS: dict[str, Callable[[float], Optimizer]] = {
    "Adagrad": AdagradOptimizer, "Adam": AdamOptimizer, "Ftrl": FtrlOptimizer, "RMSProp": RMSPropOptimizer,
    "SGD": GradientDescentOptimizer,
}  # fmt: skip
# TensorFlow keeps each variable in one part on one machine, and the names of the optimizers' slots show it.
_ONE_PART = fixed_size_partitioner(1)

ModelFn = Callable[[Any, Any, str], EstimatorSpec]


def get_optimizer_instance(opt: Any, learning_rate: float | None = None) -> Optimizer:
    """`opt` is an optimizer, a function that makes one, or a name that goes with `learning_rate`."""
    if isinstance(opt, str):
        if opt not in _OPTIMIZERS:
            raise ValueError(f"Unsupported optimizer name '{opt}'; the names are {', '.join(_OPTIMIZERS)}")
        if not learning_rate:
            raise ValueError("learning_rate must be specified for an optimizer that is given by name")
        return _OPTIMIZERS[opt](learning_rate)
    optimizer = opt() if callable(opt) else opt
    if not isinstance(optimizer, Optimizer):
        raise ValueError(f"The optimizer is not an Optimizer instance, but {optimizer!r}")
    return optimizer


@dataclass(frozen=True)
class Linear:
    columns: tuple[Any, ...]
    optimizer: Any
    learning_rate: float
    partitioner: Any
    sparse_combiner: str
    scope = "linear"

    def opened(self) -> variable_scope:
        return variable_scope(self.scope, partitioner=self.partitioner or _ONE_PART)

    def logits(self, features: Any, mode: str, units: int) -> Tensor:
        return logits.linear_logit_fn_builder(units, self.columns, self.sparse_combiner)(features)


@dataclass(frozen=True)
class Deep:
    columns: tuple[Any, ...]
    optimizer: Any
    learning_rate: float
    partitioner: Any
    hidden_units: Sequence[int]
    activation_fn: Any
    dropout: float | None
    batch_norm: bool
    scope = "dnn"

    def opened(self) -> variable_scope:
        return variable_scope(self.scope, partitioner=_ONE_PART)

    def logits(self, features: Any, mode: str, units: int) -> Tensor:
        layers = self.hidden_units, self.columns, self.activation_fn, self.dropout, self.partitioner, self.batch_norm
        return logits.dnn_logit_fn_builder(units, *layers)(features, mode)


def _check_features(features: Any) -> None:
    if not isinstance(features, dict):
        raise ValueError(f"features should be a dictionary of Tensors, not {type(features).__name__}")


def summed_model(head: Head, parts: Sequence[Linear | Deep]) -> ModelFn:
    """Adds up the parts' logits. Each part is trained by its own optimizer."""

    def model_fn(features: Any, labels: Any, mode: str) -> EstimatorSpec:
        _check_features(features)
        terms = []
        for part in parts:
            with part.opened():
                terms.append(part.logits(features, mode, head.logits_dimension))
        total = math.add_n(terms)

        def train(loss: Tensor) -> Any:
            steps = [
                get_optimizer_instance(part.optimizer, part.learning_rate).minimize(
                    loss, var_list=get_collection(GraphKeys.TRAINABLE_VARIABLES, f"{part.scope}/")
                )
                for part in parts
            ]
            with control_dependencies(steps):
                return state.assign_add(get_global_step(), 1).op

        return head.create_estimator_spec(features=features, mode=mode, logits=total, labels=labels, train_op_fn=train)

    return model_fn


def single_model(head: Head, part: Linear | Deep) -> ModelFn:
    def model_fn(features: Any, labels: Any, mode: str) -> EstimatorSpec:
        _check_features(features)
        # The optimizer's variables are named for this scope too.
        with part.opened():
            values = part.logits(features, mode, head.logits_dimension)
            optimizer = get_optimizer_instance(part.optimizer, part.learning_rate) if mode == ModeKeys.TRAIN else None
            return head.create_estimator_spec(
                features=features, mode=mode, logits=values, labels=labels, optimizer=optimizer
            )

    return model_fn


def baseline_model(head: Head, optimizer: Any) -> ModelFn:
    def model_fn(features: Any, labels: Any, mode: str) -> EstimatorSpec:
        _check_features(features)
        values = logits.baseline_logits(features, head.logits_dimension)
        made = get_optimizer_instance(optimizer, 0.3) if mode == ModeKeys.TRAIN else None
        return head.create_estimator_spec(features=features, mode=mode, logits=values, labels=labels, optimizer=made)

    return model_fn
