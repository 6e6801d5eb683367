"""Exponential moving averages of variables and tensors, kept in variables of their own."""

from __future__ import annotations

import itertools
from collections.abc import Iterable
from typing import Any

from graphjit.graph import (
    GraphKeys,
    Operation,
    Tensor,
    add_to_collection,
    convert_to_tensor,
    float32,
    get_collection,
    get_default_graph,
    init_scope,
    name_scope,
)
from graphjit.library import variables
from graphjit.library.train import slots
from graphjit.library.variables.initializers import Zeros
from graphjit.ops import control, math, state


def assign_moving_average(
    variable: Any, value: Any, decay: Any, zero_debias: bool = True, name: str | None = None
) -> Any:
    """Moves `variable` to `decay * variable + (1 - decay) * value`, and gives its new value.

    With `zero_debias`, the average starts from zero in a hidden variable, and `variable` gets it divided by the total
    weight so far, `1 - decay ** steps`.
    """
    with name_scope(name, "AssignMovingAvg", [variable, value, decay]) as scope:
        weight = math.cast(convert_to_tensor(1.0 - decay, name="decay"), variable.dtype.base_dtype)
        if zero_debias:
            return state.assign(variable, _debiased_average(variable, value, weight), name=scope)
        return state.assign_sub(variable, (variable - value) * weight, name=scope)


def _hidden_name(name: str) -> str:
    """A scope that reuses shares the hidden variables. In any other, each average gets its own."""
    scope = variables.get_variable_scope()
    taken = set() if scope.reuse else {variable.op.name for variable in scope.global_variables()}
    candidates = itertools.chain([name], (f"{name}_{k}" for k in itertools.count(1)))
    return next(candidate for candidate in candidates if scope.full_name(candidate) not in taken)


def _debiased_average(variable: Any, value: Any, weight: Tensor) -> Tensor:
    with variables.variable_scope(variable.op.name):
        options = {"dtype": variable.dtype.base_dtype, "initializer": Zeros(), "trainable": False}
        biased = variables.get_variable(_hidden_name("biased"), variable.shape, **options)
        steps = variables.get_variable(_hidden_name("local_step"), [], **options)
    total = state.assign_sub(biased, (biased - value) * weight)
    return total / (1 - math.pow(1.0 - weight, steps.assign_add(1)))


def weighted_moving_average(
    value: Any, decay: Any, weight: Any, truediv: bool = True, collections: Any = None, name: str | None = None
) -> Tensor:
    """The moving average of `value * weight` over that of `weight`. Both advance whenever the result is run."""
    with variables.variable_scope(name, "WeightedMovingAvg", [value, weight, decay]) as scope:
        averages = []
        for label, term in ("value_x_weight", value * weight), ("weight", weight):
            total = variables.get_variable(
                label, term.shape, term.dtype, Zeros(), trainable=False, collections=collections
            )
            averages.append(assign_moving_average(total, term, decay, zero_debias=False))
        return (math.truediv if truediv else math.div)(averages[0], averages[1], name=scope.name)


class ExponentialMovingAverage:
    """Keeps a shadow variable for each variable or tensor given to `apply`.

    A variable's shadow starts at its initial value and a tensor's at zero, which `zero_debias` corrects for. With
    `num_updates`, the decay is at most `(1 + num_updates) / (10 + num_updates)`, so that early values fade sooner.
    """

    def __init__(
        self, decay: Any, num_updates: Any = None, zero_debias: bool = False, name: str = "ExponentialMovingAverage"
    ) -> None:
        self._decay, self._num_updates, self._zero_debias, self._name = decay, num_updates, zero_debias, name
        self._averages: dict[Any, Any] = {}

    @property
    def name(self) -> str:
        return self._name

    def apply(self, var_list: Iterable[Any] | None = None) -> Operation:
        """The op that moves each shadow one step. The default is all trainable variables."""
        sources = get_collection(GraphKeys.TRAINABLE_VARIABLES) if var_list is None else list(var_list)
        starting_at_zero = set()
        for source in sources:
            if not source.dtype.is_floating:
                raise TypeError(f"Only floats can be averaged, but {source.name} has type {source.dtype.name}")
            if source in self._averages:
                continue
            with init_scope():
                if isinstance(source, variables.Variable):
                    self._averages[source] = slots.create_slot(source, source.initialized_value(), self._name)
                    add_to_collection(GraphKeys.MOVING_AVERAGE_VARIABLES, source)
                else:
                    colocate = source.op.type in ("Variable", "VariableV2")
                    self._averages[source] = slots.create_zeros_slot(source, self._name, None, colocate)
                    starting_at_zero.add(source)
        with name_scope(self._name) as scope:
            decay = convert_to_tensor(self._decay, name="decay")
            if self._num_updates is not None:
                count = math.cast(self._num_updates, float32, name="num_updates")
                decay = math.minimum(decay, (1.0 + count) / (10.0 + count))
            debiased = starting_at_zero if self._zero_debias else ()
            updates = [assign_moving_average(self._averages[x], x, decay, x in debiased) for x in sources]
            return control.group(*updates, name=scope)

    def average(self, var: Any) -> Any:
        """The shadow variable of `var`, or None if `apply` has not seen it."""
        return self._averages.get(var)

    def average_name(self, var: Any) -> str:
        """The name that the shadow of `var` has, or would get."""
        if var in self._averages:
            return self._averages[var].op.name
        return get_default_graph().unique_name(f"{var.op.name}/{self._name}", mark_as_used=False)

    def variables_to_restore(self, moving_avg_variables: Iterable[Any] | None = None) -> dict[str, Any]:
        """A Saver's map from names to variables, by which these variables get their averages and the others their own.

        The default is the trainable variables and those that have been averaged.
        """
        if moving_avg_variables is None:
            keys = GraphKeys.TRAINABLE_VARIABLES, GraphKeys.MOVING_AVERAGE_VARIABLES
            moving_avg_variables = [var for key in keys for var in get_collection(key)]
        averaged = dict.fromkeys(moving_avg_variables)
        names = {self.average_name(var): var for var in averaged}
        for var in get_collection(GraphKeys.GLOBAL_VARIABLES):
            if var not in averaged:
                names.setdefault(var.op.name, var)
        return names
