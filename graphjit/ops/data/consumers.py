"""The ops that take a whole dataset in one run: `reduce`, `get_single_element`, and the writer of record files."""

from __future__ import annotations

import contextlib
import itertools
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from graphjit.compiler import prim
from graphjit.compiler.ir.nodes import Node
from graphjit.compiler.ir.primitives import Prim
from graphjit.compiler.lowering import Lowering
from graphjit.compiler.state.observations import Observations
from graphjit.compiler.state.session_state import State
from graphjit.errors import OpError
from graphjit.formats import records
from graphjit.graph import Operation, Tensor, TensorShape, attr, op, resource
from graphjit.ops.data.calling import Caller
from graphjit.ops.data.functions import TakesDatasets, arguments_of, is_dataset
from graphjit.ops.data.pipelines import (
    ELEMENT_ATTRS,
    Evaluator,
    Pass,
    Pipeline,
    Scope,
    blamed,
    function_of,
    grouped,
    instantiate,
    invalid,
    scalar,
)
from graphjit.ops.data.scanning import STATE_ATTRS, STATE_INPUTS
from graphjit.ops.data.sources import compression_of
from graphjit.util import deadline


def element_shapes(op: Operation) -> Sequence[TensorShape]:
    """The shape rule of an op whose outputs are the components of one element."""
    if len(op.attrs["output_shapes"]) != len(op.outputs):
        raise ValueError("output_types and output_shapes differ in length")
    return op.attrs["output_shapes"]


def call_for_outputs(ctx: Lowering, function: Callable[..., Sequence[Any]], inputs: Sequence[Node]) -> list[Node]:
    """A host call of `function(state, *arrays)`, which gives the op's outputs in the ranks that the op declares."""
    op = ctx.op
    is_element = any(argument.is_list for argument in op.definition.output_args)
    ranks = [shape.rank for shape in op.attrs["output_shapes"]] if is_element else [0] * len(op.outputs)

    def call(run: Observations, *arrays: np.ndarray) -> Sequence[Any]:
        values = function(run.state, *arrays)
        if len(values) != len(ranks):
            raise invalid(op, f"an element has {len(values)} components, but was declared to have {len(ranks)}")
        for value, rank in zip(values, ranks):
            if rank not in (None, np.ndim(value)):
                raise invalid(op, f"a component has shape {list(value.shape)}, but was declared of rank {rank}")
        return values

    results = [(x.dtype.numpy, None if rank is None else [None] * rank) for x, rank in zip(op.outputs, ranks)]
    return prim.host(ctx.program, call, inputs, results, stateful=True, sees_run=True)


class Consumer(TakesDatasets):
    """Subclasses define `run`, which is a host call."""

    stateful = calls_out = True
    differentiable = False

    def extra_inputs(self, op: Operation) -> list[Tensor]:
        return [x for dataset in filter(is_dataset, op.inputs) for x in arguments_of(dataset, constants=True)]

    def lower(self, ctx: Lowering, *inputs: Any) -> list[Node]:
        op, tensors = ctx.op, self.extra_inputs(ctx.op)
        nodes = {x: ctx.values[x] if x.dtype is resource else ctx.value_of(x) for x in tensors}
        flat = (x for group in inputs for x in (group if isinstance(group, list) else [group]))
        nodes |= {tensor: x for tensor, x in zip(op.inputs, flat) if not is_dataset(tensor)}
        if not all(isinstance(node, Node) for node in nodes.values()):
            raise ctx.fail("one of its inputs is a variable's handle, or a dataset where there must be none")
        lasting = {tensor: node.prim is Prim.CONST for tensor, node in nodes.items()}

        def call(state: State, *arrays: np.ndarray) -> Sequence[Any]:
            copies = [(np.asarray if lasts else np.array)(x, order="C") for x, lasts in zip(arrays, lasting.values())]
            return self.run(op, state, dict(zip(lasting, copies)))

        return call_for_outputs(ctx, call, list(nodes.values()))

    def run(self, op: Operation, state: State, values: Mapping[Tensor, np.ndarray]) -> Sequence[Any]:
        """Gives the op's outputs. `values` has the inputs that are not datasets, and the datasets' arguments."""
        raise NotImplementedError


@contextlib.contextmanager
def _opened(op: Operation, state: State, values: Mapping[Tensor, np.ndarray]) -> Iterator[tuple[Any, ...]]:
    """The Scope of a pass, and then the op's inputs. TensorFlow does not optimize the datasets of these ops."""
    inputs = [instantiate(x, values, frozenset()) if is_dataset(x) else values[x] for x in op.inputs]
    shared = Pass(Evaluator.of(state.session))
    try:
        yield shared.scope(), *grouped(op, inputs)
    finally:
        shared.end(wait=False)


def _elements(op: Operation, scope: Scope, source: Pipeline) -> Iterator[list[np.ndarray]]:
    for element in scope.elements(source.open(scope)):
        if isinstance(element, OpError):
            raise blamed(element, op)
        deadline.check()
        yield element


@op("ReduceDataset", STATE_INPUTS, "components: output_types", use_inter_op_parallelism=attr.Bool(True), **STATE_ATTRS)
class Reduce(Consumer):
    def shape(self, op: Operation) -> Sequence[TensorShape]:
        return element_shapes(op)

    def run(self, op: Operation, state: State, values: Mapping[Tensor, np.ndarray]) -> list[np.ndarray]:
        with _opened(op, state, values) as (scope, source, total, captured):
            caller = Caller(function_of(op, "f"), captured, scope)
            for element in _elements(op, scope, source):
                total = caller.call(total + element)
        return total


@op("DatasetToSingleElement", "dataset: variant", "components: output_types", **ELEMENT_ATTRS)
class SingleElement(Consumer):
    def shape(self, op: Operation) -> Sequence[TensorShape]:
        return element_shapes(op)

    def run(self, op: Operation, state: State, values: Mapping[Tensor, np.ndarray]) -> list[np.ndarray]:
        with _opened(op, state, values) as (scope, source):
            found = list(itertools.islice(_elements(op, scope, source), 2))
        if len(found) != 1:
            raise invalid(op, "Dataset had more than one element." if found else "Dataset was empty.")
        return [np.array(x) for x in found[0]]


@op("ExperimentalDatasetToTFRecord", "input_dataset: variant, filename: string, compression_type: string")
class WriteRecords(Consumer):
    def run(self, op: Operation, state: State, values: Mapping[Tensor, np.ndarray]) -> list[np.ndarray]:
        with _opened(op, state, values) as (scope, source, name, compression):
            path, kind = os.fsdecode(scalar(op, name, "filename")), compression_of(op, compression)
            with records.RecordWriter(path, kind) as writer:
                for element in _elements(op, scope, source):
                    if len(element) != 1 or not isinstance(record := scalar(op, element[0], "a record"), bytes):
                        raise invalid(op, "each element must be one string")
                    writer.write(record)
        return []
