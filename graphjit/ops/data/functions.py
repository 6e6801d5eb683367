"""The functions that datasets apply. Each is traced once, into a graph of its own that can use the tensors around it.

Constants, variables, iterators and datasets from outside are copied in as ops. Any other outer tensor becomes a
parameter, whose value is taken when the iterator is initialised.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from typing import Any

from graphjit.compiler.lowering.pruning import Signature, prune
from graphjit.graph import DType, Graph, OpDef, Operation, Tensor, TensorShape, build, resource, variant

_VARIABLES = ("VariableV2", "VarHandleOp")
_ONLY_READING = ("Assert", "ReadFile", "HashTableV2", "LookupTableFindV2", "LookupTableSizeV2")


class TakesDatasets(OpDef):
    """The base of the ops that build the datasets among their inputs themselves, from those datasets' arguments."""


class DatasetDef(TakesDatasets):
    """The base of the ops whose output is a dataset."""


def _source(tensor: Tensor) -> Tensor:
    while tensor.op.type == "Identity":
        tensor = tensor.op.inputs[0]
    return tensor


def is_dataset(tensor: Tensor) -> bool:
    return tensor.dtype is variant and isinstance(_source(tensor).op.definition, DatasetDef)


def is_used_as_value(dataset: Tensor) -> bool:
    """Whether it goes to an op that knows nothing of datasets, such as the Switch of a `cond`."""
    return any(
        is_used_as_value(op.outputs[0]) if op.type == "Identity" else not isinstance(op.definition, TakesDatasets)
        for op in dataset.consumers()
    )


def dataset_ops(dataset: Tensor) -> list[Operation]:
    """The ops that make a dataset from others, sources first. One that arrives as a value, like a window, has none."""
    found: set[Operation] = set()
    stack = [dataset.op] if is_dataset(dataset) else []
    while stack:
        op = stack.pop()
        if op not in found:
            found.add(op)
            stack += [x.op for x in op.inputs if is_dataset(x)]
    return sorted(found, key=lambda op: op._id)


def arguments_of(dataset: Tensor, constants: bool) -> list[Tensor]:
    """The tensors whose values decide a dataset. Constants that cannot be fed are better not fetched: it copies."""
    inputs = {x: None for op in dataset_ops(dataset) for x in op.inputs} or {dataset: None}
    return [x for x in inputs if not is_dataset(x) and (constants or x.op.type != "Const")]


def _is_random(op: Operation) -> bool:
    return op.definition.stateful and "seed2" in op.attrs


def _lasts_one_run(op: Operation) -> bool:
    return op.type.startswith(("TensorArray", "Stack"))


def _is_state(op: Operation) -> bool:
    makes_handle = op.definition.stateful and any(x.dtype is resource for x in op.outputs)
    return op.type in _VARIABLES or makes_handle and not _lasts_one_run(op)


def _has_effect(op: Operation) -> bool:
    passive = _is_random(op) or _lasts_one_run(op) or op.type in (*_VARIABLES, "ReadVariableOp")
    return (op.definition.stateful or op.definition.writes_state) and not passive


class FunctionGraph(Graph):
    """`captures` leads from outer tensors to the parameters that stand for them."""

    building_function = True
    outer: Graph

    def __init__(self, outer: Graph, name: str) -> None:
        super().__init__()
        self.outer, self.seed = outer, outer.seed
        # A function that uses variables shares the Session's state, where ops are known by their names.
        # TensorFlow's name for a function may hold "<lambda>", which that of a scope cannot.
        self.name = self.scopes.name = outer.unique_name(re.sub(r"[^\w.\-/]", "_", name, flags=re.ASCII))
        self.captures: dict[Tensor, Tensor] = {}
        self._inside: dict[Tensor, Tensor] = {}
        for key in outer.collections:
            self._collections[key] = outer.get_collection(key)

    def get_collection_ref(self, name: Any) -> list[Any]:
        """A key that is a tuple names a private store, such as that of `get_variable`, which all functions share."""
        return self.outer.get_collection_ref(name) if isinstance(name, tuple) else super().get_collection_ref(name)

    def parameter(self, dtype: DType, shape: TensorShape, name: str) -> Tensor:
        with self.as_default(), self.scopes.setting(name=self.name), super().control_dependencies(None):
            return build("Placeholder", dtype=dtype.base_dtype, shape=shape, name=name)

    def check_owns(self, element: Any) -> None:
        if element.graph is not self:
            self.outer.check_owns(element)

    def control_dependencies(self, control_inputs: Iterable[Any] | None) -> AbstractContextManager[None]:
        ops = None if control_inputs is None else [self._as_operation(item) for item in control_inputs]
        for op in ops or ():
            if op.graph is not self:
                raise ValueError(f"A dataset's function cannot wait for '{op.name}', which was made outside it")
        return super().control_dependencies(ops)

    def add_op(self, definition: OpDef, name: str, inputs: Sequence[Tensor], attrs: dict[str, Any]) -> Operation:
        if definition.name in _VARIABLES:
            raise ValueError(f"Variable '{name}' cannot be made inside a dataset's function; make it outside")
        return super().add_op(definition, name, [self.capture(x) for x in inputs], attrs)

    def capture(self, tensor: Tensor) -> Tensor:
        """The tensor of this graph that stands for one of this graph or of a graph around it."""
        if tensor.graph is self:
            return tensor
        if tensor not in self._inside:
            self.check_owns(tensor)
            source = _source(tensor)
            if is_dataset(tensor):
                for op in dataset_ops(tensor):
                    self._copy(op)
            elif source.op.type in _VARIABLES or source.dtype is resource and not source.op.inputs:
                self._inside[tensor] = self._copy(source.op)
            elif tensor.op.type == "Const":
                self._copy(tensor.op)
                tensor.graph.prevent_feeding(tensor)
            else:
                self._inside[tensor] = self.captures[tensor] = self.parameter(tensor.dtype, tensor.shape, "captured")
        return self._inside[tensor]

    def _copy(self, op: Operation) -> Tensor:
        if op.outputs[0] not in self._inside:
            inputs = [self.capture(x) for x in op.inputs]
            self.reserve_name(op.name)
            with super().control_dependencies(None):
                copy = self._ops.get(op.name) or super().add_op(op.definition, op.name, inputs, dict(op.attrs))
            copy._frame = op._frame
            copy.outputs[0].shape = op.outputs[0].shape
            self._inside[op.outputs[0]] = copy.outputs[0]
        return self._inside[op.outputs[0]]


class Function:
    """From `parameters` (an element's components, then the captured values) to `outputs`: tensors, or one `dataset`.

    What a call computes are its `results`, which are the outputs with each dataset replaced by its arguments. Ops with
    effects run, in the order in which they were made, even if no result needs them.
    """

    def __init__(self, name: str, parameters: Sequence[Tensor], outputs: Sequence[Tensor] | Tensor) -> None:
        self.name, self.parameters, self.outputs = name, tuple(parameters), outputs
        self.dataset = outputs if isinstance(outputs, Tensor) else None
        listed = [outputs] if isinstance(outputs, Tensor) else list(outputs)
        self.datasets = list(filter(is_dataset, listed))
        self.results = tuple(x for y in listed for x in (arguments_of(y, constants=False) if is_dataset(y) else [y]))
        graph = (self.parameters or listed)[0].graph
        effects = tuple(filter(_has_effect, graph.get_operations())) if self.parameters else ()
        self.ops = prune(Signature(self.results, effects, self.parameters))
        if graph.in_order:
            self.ops.sort(key=lambda op: op._id)
        self.random_ops = [op for op in self.ops if _is_random(op)]
        self.has_effects = any(map(_has_effect, self.ops))
        self.uses_state = any(map(_is_state, self.ops))
        self.calls_python = any(op.type.startswith("PyFunc") for op in self.ops)
        has_objects = any(x.dtype.numpy.hasobject for op in self.ops for x in (*op.inputs, *op.outputs))
        self.uses_host = has_objects or self.calls_python
        self.is_seeded = any(op.attrs["seed"] or op.attrs["seed2"] for op in self.random_ops)
        # Nothing can tell whether such a function has been called early, or twice.
        self.is_repeatable = not self.calls_python and all(
            op.type in _ONLY_READING for op in self.ops if _has_effect(op) or _is_state(op)
        )
        # A form is one plan. That cannot show an update to a later op that calls out, or run a loop step by step.
        updates = self.has_effects and any(op.type in _VARIABLES for op in self.ops)
        self.is_a_step = updates or any(op.type == "LoopCond" for op in self.ops)
        self.analyses: dict[Any, Any] = {}  # what `inlining.analyse` has found out

    def contents(self) -> object:
        """All that inlining it depends on, for the keys of stored plans."""
        return self.parameters, self.outputs, self.ops

    def with_nested(self) -> Iterator[Function]:
        """This function, and all that the datasets which it gives or reads would apply."""
        yield self
        for op in {*self.ops, *[op for dataset in self.datasets for op in dataset_ops(dataset)]}:
            for value in op.attrs.values():
                if isinstance(value, Function):
                    yield from value.with_nested()

    def __repr__(self) -> str:
        return f"<function {self.name}>"
