"""An optimizer whose gradients are combined over all ranks."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

from graphjit.graph import IndexedSlices, Operation, Tensor, build, convert_to_tensor, name_scope
from graphjit.horovod import collectives
from graphjit.horovod.collectives import Average, Compression, Sum
from graphjit.horovod.ranks import global_process_set, require_all_ranks, size
from graphjit.library.control_flow.conditionals import cond
from graphjit.library.train.optimizer import Optimizer
from graphjit.ops import array, control

# A group is sent once it has a quarter of all bytes, within these bounds: a small message is all latency, and the
# last group cannot overlap with the backward pass.
_SHARES, _FEWEST_BYTES, _MOST_BYTES = 4, 1 << 18, 1 << 26


def _bytes(variable: Any) -> int:
    return (variable.shape.num_elements() or 0) * variable.dtype.base_dtype.size


def _dense(gradient: Any, variable: Any) -> Tensor:
    dense = convert_to_tensor(gradient)
    return array.reshape(dense, variable.shape.as_list()) if variable.shape.is_fully_defined() else dense


class DistributedOptimizer(Optimizer):
    """Wraps `optimizer`: `compute_gradients` gives the average, or the sum, of the ranks' gradients.

    With `backward_passes_per_step`, each rank adds up that many gradients before they are combined and applied.
    """

    def __init__(
        self, optimizer: Optimizer, name: str | None = None, use_locking: bool = False, device_dense: str = "",
        device_sparse: str = "", compression: Any = Compression.none, sparse_as_dense: bool = False,
        backward_passes_per_step: int = 1, op: int = Average, gradient_predivide_factor: float = 1.0,
        average_aggregated_gradients: bool = False, num_groups: int = 0, groups: Any = None,
        process_set: Any = global_process_set, scale_local_gradients: bool = True,
    ) -> None:  # fmt: skip
        if not isinstance(optimizer, Optimizer):
            raise ValueError(f"optimizer must be a tf.train.Optimizer, not {optimizer!r}")
        if collectives.reduction(op) not in (Average, Sum):
            raise ValueError("gradients can only be averaged or summed")
        if gradient_predivide_factor != 1 and op != Average:
            raise ValueError("gradient_predivide_factor needs op=Average")
        if not isinstance(backward_passes_per_step, int) or backward_passes_per_step < 1:
            raise ValueError(f"backward_passes_per_step must be a positive integer, not {backward_passes_per_step!r}")
        groups = (num_groups or None) if groups is None else groups
        if not (groups is None or isinstance(groups, list) or isinstance(groups, int) and groups > 0):
            raise ValueError(f"groups must be a positive number, or a list of lists of variables, not {groups!r}")
        require_all_ranks(process_set)
        super().__init__(use_locking, name or f"Distributed{type(optimizer).__name__}")
        self._optimizer, self._compression, self._op, self._groups = optimizer, compression, op, groups
        self._passes, self._averages_passes = backward_passes_per_step, average_aggregated_gradients
        self._sparse_as_dense, self._predivide = sparse_as_dense, gradient_predivide_factor
        self._due: dict[Any, Tensor] = {}  # for each variable: whether this pass is the last of its step

    def _grouped(self, variables: Sequence[Any]) -> list[list[int]]:
        """The positions of those that are reduced together. It follows from the graph alone, so the ranks agree."""
        if isinstance(self._groups, list):
            numbers = {variable: number for number, group in enumerate(self._groups) for variable in group}
            named: dict[int, list[int]] = {}
            for position, variable in enumerate(variables):
                named.setdefault(numbers.get(variable, -1 - position), []).append(position)
            return list(named.values())
        total = sum(map(_bytes, variables))
        enough = total / self._groups if self._groups else min(max(total / _SHARES, _FEWEST_BYTES), _MOST_BYTES)
        groups: list[list[int]] = []
        filled = enough
        for position, variable in enumerate(variables):
            if filled >= enough:
                groups.append([])
                filled = 0
            groups[-1].append(position)
            filled += _bytes(variable)
        return groups

    def _combine(self, gradients: Sequence[Any], variables: Sequence[Any]) -> list[Any]:
        combined = list(gradients)
        for group in self._grouped(variables):
            totals = collectives.grouped_allreduce(
                [gradients[position] for position in group], compression=self._compression, op=self._op,
                prescale_factor=1 / self._predivide, postscale_factor=self._predivide,
            )  # fmt: skip
            for position, total in zip(group, totals):
                combined[position] = total
        return combined

    def _combine_when_due(self, gradients: Sequence[Any], variables: Sequence[Any]) -> list[Any]:
        due, totals = build("AccumulatePasses", list(map(_dense, gradients, variables)), passes=self._passes)
        self._due.update(dict.fromkeys(variables, due))
        totals = [total / self._passes if self._averages_passes else total for total in totals]
        return cond(due, lambda: self._combine(totals, variables), lambda: totals, strict=True)

    def compute_gradients(self, *args: Any, **kwargs: Any) -> list[tuple[Any, Any]]:
        size()  # raises if init has not been called
        pairs = list(self._optimizer.compute_gradients(*args, **kwargs))
        # In the order in which the backward pass makes them.
        order = sorted((k for k, (g, _) in enumerate(pairs) if g is not None), key=lambda k: pairs[k][0].op._id)
        gradients, variables = ([pairs[k][side] for k in order] for side in range(2))
        with name_scope(f"{self._name}_Allreduce"):
            if self._sparse_as_dense:
                gradients = [_dense(g, v) if isinstance(g, IndexedSlices) else g for g, v in zip(gradients, variables)]
            combine = self._combine_when_due if self._passes > 1 and order else self._combine
            for k, gradient, variable in zip(order, combine(gradients, variables), variables):
                pairs[k] = gradient, variable
        return pairs

    def apply_gradients(
        self, grads_and_vars: Iterable[tuple[Any, Any]], global_step: Any = None, name: str | None = None
    ) -> Operation:
        """`global_step` counts every pass, whether or not the variables change in it."""
        pairs = list(grads_and_vars)
        due = next((self._due[variable] for _, variable in pairs if variable in self._due), None)
        if due is None:
            if self._passes > 1:
                raise ValueError("With backward_passes_per_step, gradients must come from this compute_gradients")
            return self._optimizer.apply_gradients(pairs, global_step=global_step, name=name)
        return control.group(
            cond(
                due,
                lambda: control.group(self._optimizer.apply_gradients(pairs, global_step=global_step)),
                lambda: control.group(*[] if global_step is None else [global_step.assign_add(1)]),
            ),
            name=name or self._name,
        )

    def get_slot(self, var: Any, name: str) -> Any:
        return self._optimizer.get_slot(var, name)

    def get_slot_names(self) -> list[str]:
        return self._optimizer.get_slot_names()

    def variables(self) -> list[Any]:
        return self._optimizer.variables()
