"""The base of all optimizers: it finds gradients, and calls a subclass's hooks to apply them.

Programs subclass it, so the methods that start with an underscore keep TF's names, arguments and order of calls:
`_create_slots`, `_prepare`, one of the `_apply` methods for each variable, then `_finish`.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import Any

from graphjit.graph import (
    Graph,
    GraphKeys,
    IndexedSlices,
    Operation,
    Tensor,
    build,
    colocate_with,
    control_dependencies,
    convert_to_tensor_or_indexed_slices,
    dtypes,
    get_collection,
    get_default_graph,
    init_scope,
    name_scope,
)
from graphjit.library import autodiff, variables
from graphjit.library.tracking.base import Trackable, TrackableReference
from graphjit.library.train import slots
from graphjit.library.train.fused import FusedUpdates
from graphjit.ops import array, control, state
from graphjit.util import nest

_MOST_NAMES_SHOWN = 10


def _var_key(var: Any) -> tuple[Graph, str]:
    return var.op.graph, var.op.name


def _deduplicate_indexed_slices(values: Tensor, indices: Tensor) -> tuple[Tensor, Tensor]:
    """The sum of the rows of each distinct index, and those indices."""
    distinct, positions = build("Unique", indices)
    return build("UnsortedSegmentSum", values, positions, array.size(distinct)), distinct


def _advance(global_step: Any, name: str) -> Any:
    if getattr(global_step, "_is_resource", False):
        return global_step.assign_add(1, name=name, read_value=False)
    return state.assign_add(global_step, 1, name=name)


def _check_optimizable(var_list: Iterable[Any]) -> None:
    for var in var_list:
        if not isinstance(var, variables.Variable | Tensor):
            raise NotImplementedError(f"Only variables can be optimized, not {var!r}")


def _require_gradients(grads_and_vars: Sequence[tuple[Any, Any]]) -> None:
    if all(grad is None for grad, _ in grads_and_vars):
        names = [getattr(var, "name", repr(var)) for _, var in grads_and_vars[:_MOST_NAMES_SHOWN]]
        listed = ", ".join(names + ["..."] * (len(grads_and_vars) > len(names)))
        advice = "The loss must depend on one of them through differentiable ops"
        raise ValueError(f"No gradients provided for any variable: {listed}. {advice}.")


class Optimizer(FusedUpdates, Trackable):
    """Builds the ops that train variables. Use a subclass, such as AdamOptimizer."""

    GATE_NONE = 0
    GATE_OP = 1
    GATE_GRAPH = 2

    def __init__(self, use_locking: bool, name: str) -> None:
        if not name:
            raise ValueError("An optimizer needs a name")
        self._use_locking = use_locking
        self._name = name
        self._slots: dict[str, dict[tuple[Graph, str], Any]] = {}
        self._non_slot_dict: dict[tuple[str, Graph | None], Any] = {}

    def get_name(self) -> str:
        return self._name

    def minimize(
        self,
        loss: Any,
        global_step: Any = None,
        var_list: Any = None,
        gate_gradients: int = GATE_OP,
        aggregation_method: int | None = None,
        colocate_gradients_with_ops: bool = False,
        name: str | None = None,
        grad_loss: Any = None,
    ) -> Operation:
        """`compute_gradients`, then `apply_gradients`."""
        grads_and_vars = self.compute_gradients(
            loss,
            var_list=var_list,
            gate_gradients=gate_gradients,
            aggregation_method=aggregation_method,
            colocate_gradients_with_ops=colocate_gradients_with_ops,
            grad_loss=grad_loss,
        )
        _require_gradients(grads_and_vars)
        return self.apply_gradients(grads_and_vars, global_step=global_step, name=name)

    def compute_gradients(
        self,
        loss: Any,
        var_list: Any = None,
        gate_gradients: int = GATE_OP,
        aggregation_method: int | None = None,
        colocate_gradients_with_ops: bool = False,
        grad_loss: Any = None,
    ) -> list[tuple[Any, Any]]:
        """A (gradient or None, variable) pair for each of `var_list`, by default the trainable variables.

        `loss` is a tensor, or a function that builds one. A function's default is the resource variables that it reads.
        """
        if gate_gradients not in (self.GATE_NONE, self.GATE_OP, self.GATE_GRAPH):
            raise ValueError(f"gate_gradients must be GATE_NONE, GATE_OP or GATE_GRAPH, not {gate_gradients!r}")
        if callable(loss):
            version = get_default_graph().version
            loss = loss()
            if var_list is None:
                var_list = autodiff.variables_read([loss], version)
        self._assert_valid_dtypes([loss] if grad_loss is None else [loss, grad_loss])
        if var_list is None:
            keys = GraphKeys.TRAINABLE_VARIABLES, GraphKeys.TRAINABLE_RESOURCE_VARIABLES
            var_list = [var for key in keys for var in get_collection(key)]
        var_list = nest.flatten(var_list)
        if not var_list:
            raise ValueError("No variables to optimize.")
        _check_optimizable(var_list)
        grads = autodiff.gradients(
            loss,
            var_list,
            grad_ys=grad_loss,
            gate_gradients=gate_gradients == self.GATE_OP,
            aggregation_method=aggregation_method,
            colocate_gradients_with_ops=colocate_gradients_with_ops,
        )
        if gate_gradients == self.GATE_GRAPH:
            grads = control.gated_tuple(grads)
        pairs = list(zip(grads, var_list))
        self._assert_valid_dtypes([var for grad, var in pairs if grad is not None and var.dtype is not dtypes.resource])
        return pairs

    def apply_gradients(
        self, grads_and_vars: Iterable[tuple[Any, Any]], global_step: Any = None, name: str | None = None
    ) -> Operation:
        """The op that updates each variable whose gradient is not None, and then adds one to `global_step`."""
        given = [(grad, var) for grad, var in grads_and_vars]
        if not given:
            raise ValueError("No variables provided.")
        _check_optimizable(var for _, var in given)
        _require_gradients(given)
        pairs = [(convert_to_tensor_or_indexed_slices(grad), var) for grad, var in given if grad is not None]
        for _, var in pairs:
            if isinstance(var, Tensor):
                raise NotImplementedError(f"Cannot update {var.name}: it is a tensor, not a variable")
        with init_scope():
            self._create_slots([var for _, var in pairs])
        with name_scope(name, self._name) as scope:
            self._prepare()
            updates = []
            for grad, var in pairs:
                with name_scope(f"update_{var.op.name}"), colocate_with(var):
                    updates.append(self._build_update(grad, var))
            if global_step is None:
                done = self._finish(updates, scope)
            else:
                with control_dependencies([self._finish(updates, "update")]), colocate_with(global_step):
                    done = _advance(global_step, scope)
        train_op = done if isinstance(done, Operation) else done.op
        train_ops = train_op.graph.get_collection_ref(GraphKeys.TRAIN_OP)
        if train_op not in train_ops:
            train_ops.append(train_op)
        return train_op

    def _build_update(self, grad: Tensor | IndexedSlices, var: Any) -> Any:
        if isinstance(grad, IndexedSlices):
            if var.constraint is not None:
                raise RuntimeError(f"{var.name} has a constraint, so it cannot take a sparse gradient")
            if var._is_resource:
                return self._resource_apply_sparse_duplicate_indices(grad.values, var, grad.indices)
            return self._apply_sparse_duplicate_indices(grad, var)
        update = self._resource_apply_dense(grad, var) if var._is_resource else self._apply_dense(grad, var)
        if var.constraint is None:
            return update
        with control_dependencies([update]):
            return var.assign(var.constraint(var))

    def get_slot(self, var: Any, name: str) -> Any:
        """The variable that holds `name`, one of `get_slot_names()`, for `var`; or None."""
        return self._slots[name].get(_var_key(var)) if name in self._slots else None

    def get_slot_names(self) -> list[str]:
        return sorted(self._slots)

    def variables(self) -> list[Any]:
        """All that this optimizer has made in the default graph, in order of name."""
        made = [*self._non_slot_variables(), *(slot for named in self._slots.values() for slot in named.values())]
        return sorted((var for var in made if var.graph is get_default_graph()), key=lambda var: var.name)

    @property
    def _checkpoint_dependencies(self) -> list[TrackableReference]:
        """The slots are not among them: a checkpoint holds a slot only if it also holds the slot's variable."""
        made = getattr(self, "_non_slot_dict", {})
        own = [TrackableReference(name, made[name, graph]) for name, graph in made if graph is get_default_graph()]
        return super()._checkpoint_dependencies + sorted(own, key=lambda reference: reference.name)

    # Hooks for subclasses

    def _valid_dtypes(self) -> set[dtypes.DType]:
        return {*dtypes.FLOATS, dtypes.bfloat16}

    def _create_slots(self, var_list: list[Any]) -> None:
        """Makes the state that these variables need, unless it exists."""

    def _apply_sparse_duplicate_indices(self, grad: IndexedSlices, var: Any) -> Any:
        """Override this instead of `_apply_sparse` if repeated indices need not be merged first."""
        values, indices = _deduplicate_indexed_slices(grad.values, grad.indices)
        return self._apply_sparse(IndexedSlices(values, indices, grad.dense_shape), var)

    def _resource_apply_sparse_duplicate_indices(self, grad: Tensor, handle: Any, indices: Tensor) -> Any:
        values, indices = _deduplicate_indexed_slices(grad, indices)
        return self._resource_apply_sparse(values, handle, indices)

    def _finish(self, update_ops: list[Any], name_scope: str) -> Any:
        """The one op, named `name_scope`, that stands for the whole update."""
        return control.group(*update_ops, name=name_scope)

    # Tools for subclasses

    def _assert_valid_dtypes(self, tensors: Iterable[Any]) -> None:
        valid = self._valid_dtypes()
        for tensor in tensors:
            if tensor.dtype.base_dtype not in valid:
                names = ", ".join(sorted(dtype.name for dtype in valid))
                raise ValueError(f"Invalid type {tensor.dtype.base_dtype.name} for {tensor.name}; expected: {names}")

    def _slot_dict(self, slot_name: str) -> dict[tuple[Graph, str], Any]:
        return self._slots.setdefault(slot_name, {})

    def _keep_slot(self, var: Any, slot_name: str, create: Callable[[], Any]) -> Any:
        named, key = self._slot_dict(slot_name), _var_key(var)
        if key not in named:
            named[key] = create()
        return named[key]

    def _get_or_make_slot(self, var: Any, val: Tensor, slot_name: str, op_name: str) -> Any:
        return self._keep_slot(var, slot_name, lambda: slots.create_slot(var, val, op_name))

    def _get_or_make_slot_with_initializer(
        self, var: Any, initializer: Any, shape: Any, dtype: Any, slot_name: str, op_name: str
    ) -> Any:
        return self._keep_slot(
            var, slot_name, lambda: slots.create_slot_with_initializer(var, initializer, shape, dtype, op_name)
        )

    def _filled_slot(self, var: Any, value: float, slot_name: str, op_name: str) -> Any:
        dtype = var.dtype.base_dtype
        initializer = slots.filled_like(var, value, dtype)
        return self._get_or_make_slot_with_initializer(var, initializer, var.shape, dtype, slot_name, op_name)

    def _zeros_slot(self, var: Any, slot_name: str, op_name: str) -> Any:
        return self._keep_slot(var, slot_name, lambda: slots.create_zeros_slot(var, op_name))

    def _create_non_slot_variable(self, initial_value: Any, name: str, colocate_with: Any) -> Any:
        """State that all variables share: one per graph, of the same kind as the variable `colocate_with`."""
        graph, use_resource = colocate_with.graph, getattr(colocate_with, "_is_resource", False)
        if (name, graph) not in self._non_slot_dict:
            with graph.colocate_with(colocate_with):
                made = variables.Variable(initial_value, name=name, trainable=False, use_resource=use_resource)
            self._non_slot_dict[name, graph] = made
        return self._non_slot_dict[name, graph]

    def _get_non_slot_variable(self, name: str, graph: Graph | None = None) -> Any:
        return self._non_slot_dict.get((name, graph))

    def _non_slot_variables(self) -> Iterable[Any]:
        return self._non_slot_dict.values()
