"""Pipeline, which is a dataset whose arguments have values, and Scope, which holds the state of one pass over it.

Opening a pipeline gives a stream of blocks, none of them empty. An error is yielded as an item of the stream and is not
raised, because an iterator continues after an element that fails.
"""

from __future__ import annotations

import os
import random
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from graphjit import errors
from graphjit.compiler import prim
from graphjit.compiler.ir.dtypes import UINT64
from graphjit.compiler.ir.sources import own_slot
from graphjit.compiler.lowering import Lowering
from graphjit.compiler.lowering.pruning import Signature
from graphjit.compiler.state.observations import Observations
from graphjit.compiler.state.session_state import State
from graphjit.errors import OpError
from graphjit.graph import SCALAR, Graph, Operation, Tensor, TensorShape, attr, build, variant
from graphjit.ops.data.blocks import Block, Recipe, Rows, Table, Zipped, element_bytes, join
from graphjit.ops.data.functions import DatasetDef, Function, arguments_of, dataset_ops, is_used_as_value
from graphjit.ops.data.siblings import Siblings, Uneven, evenly
from graphjit.util import deadline

Item: TypeAlias = "Block | OpError"
Stream: TypeAlias = "Iterator[Item]"

ELEMENT_ATTRS: dict[str, Any] = {"output_types": attr.Types(), "output_shapes": attr.Shapes()}
PIECE_BYTES = 1 << 22  # of values that are computed ahead of their use
SMALL_BYTES = 1 << 12  # of an element that is quicker to copy along with others than to handle alone
# The rewrites of TensorFlow's optimizer that a program can notice, in what an error costs and in a shuffle's order.
FUSIONS = frozenset(["map_and_batch_fusion", "shuffle_and_repeat_fusion"])
SLOPPY = "make_sloppy"  # one more, which is off by default: parallel calls may give their elements out of order


def resource(state: State, name: str, make: Callable[[], Any]) -> Any:
    """The Session's one object of that name. When the Session closes, it is closed and dropped."""
    found = state.resources.get(name)
    if found is None:
        found = state.resources.setdefault(name, new := make())
        if found is new:
            state.closers.append(lambda: state.resources.pop(name).close())
    return found


class FunctionStep:
    """Runs a function's own graph as a step, on one element at a time."""

    def __init__(self, function: Function, session_state: State) -> None:
        self._state = session_state if function.uses_state else State()
        self._dtypes = [tensor.dtype.numpy for tensor in function.results]
        signature = Signature(function.results, (), function.parameters)
        self._run = session_state.services.runner(signature, self._state, function.ops)
        storage = self._state.storage
        self._seeds = [storage(own_slot(op, "seeds", np.zeros(2, UINT64))) for op in function.random_ops]
        self._counters = [storage(own_slot(op, "counter", np.zeros((), UINT64))) for op in function.random_ops]
        self._drawing = threading.RLock()

    def run(self, arrays: list[np.ndarray]) -> list[np.ndarray]:
        results = self._run([np.asarray(x, order="C") for x in arrays])
        return [np.asarray(result, dtype) for result, dtype in zip(results, self._dtypes)]

    def draw(
        self, arrays: list[np.ndarray], seeds: np.ndarray, firsts: np.ndarray
    ) -> tuple[list[np.ndarray], np.ndarray]:
        """Runs with the random ops at these places of their streams, and also gives where they go on."""
        with self._drawing:
            for slot, value in zip([*self._seeds, *self._counters], [*seeds, *firsts]):
                slot.assign(value)
            return self.run(arrays), np.array([slot.value() for slot in self._counters], UINT64)


class Evaluator:
    """Computes recipes outside any step of the user's. There is one for each Session, and it keeps their plans."""

    def __init__(self, state: State) -> None:
        self.state = state
        self._runners: dict[Recipe, Callable[[list[np.ndarray]], list[Any]]] = {}
        self._steps: dict[Function, FunctionStep] = {}

    @staticmethod
    def of(state: State) -> Evaluator:
        return resource(state, ":datasets", lambda: Evaluator(state))

    def close(self) -> None:
        self._runners, self._steps = {}, {}

    def step(self, function: Function) -> FunctionStep:
        return self._steps.get(function) or self._steps.setdefault(function, FunctionStep(function, self.state))

    def run(self, recipe: Recipe, arrays: list[np.ndarray], dtypes: Sequence[np.dtype]) -> list[np.ndarray]:
        if recipe == Rows(len(arrays)):
            return arrays
        runner = self._runners.get(recipe) or self._runners.setdefault(recipe, self._runner(recipe, dtypes))
        return [np.asarray(result, dtype) for result, dtype in zip(runner(arrays), dtypes)]

    def _runner(self, recipe: Recipe, dtypes: Sequence[np.dtype]) -> Callable[[list[np.ndarray]], list[Any]]:
        function = getattr(recipe, "function", None)
        with Graph().as_default():
            attrs = {"output_types": dtypes, "output_shapes": [None] * len(dtypes)}
            iterator = build("IteratorV2", shared_name="", container="", name=".elements", **attrs)
            outputs = build("IteratorGetNext", iterator, name=function and function.name, **attrs)
        op = iterator.consumers()[0]
        signature = Signature(tuple(outputs), (op,), (), ((op, recipe),))
        return self.state.services.runner(signature, self.state if function and function.uses_state else State())

    def values(self, block: Block) -> list[np.ndarray]:
        """The block's components, with a first axis over its elements."""
        if isinstance(block, Table):
            return block.values()
        if isinstance(block, Zipped):
            return [array for part in block.parts for array in self.values(part)]
        return self.run(block.recipe(1), block.arrays(each=False), block.dtypes)


class Pass:
    """What lasts from one initialisation of an iterator to the next.

    Whatever is random and has no seed follows from the pass's `seed`, so that a checkpoint can repeat the pass.
    """

    def __init__(self, evaluator: Evaluator, seed: int | None = None) -> None:
        self.evaluator, self.seed = evaluator, int.from_bytes(os.urandom(16)) if seed is None else seed
        self.memory: dict[Any, Any] = {}  # how far random streams have got
        self.workers: set[Any] = set()  # each has `stop` and `wait`
        self.is_over = False

    def scope(self) -> Scope:
        return Scope(self, random.Random(self.seed))

    def end(self, wait: bool) -> None:
        self.is_over = True
        workers = list(self.workers)
        for worker in workers:
            worker.stop()
        for worker in workers if wait else ():
            worker.wait()


class Scope(NamedTuple):
    """Where in a pass a pipeline is being opened."""

    shared: Pass
    entropy: random.Random
    branch: tuple[int, ...] = ()  # which input of each zip and concatenate above it
    element: tuple[int, ...] = ()  # for which element of each flat_map and interleave above it
    grain: int = 1  # how many elements its consumer takes at a time
    reopened: bool = False  # whether it may be opened again in this pass
    cut_short: bool = False  # and also be left before its end, so that reading ahead would move its random streams on
    drops_errors: bool = False  # whether `ignore_errors` lies above it
    fusions: frozenset[str] = FUSIONS  # as in `instantiate`, for the datasets that functions give
    record: Callable[[bytes, float], None] | None = None  # takes a tag and a measurement, if statistics are wanted

    def for_thread(self) -> Scope:
        """For a stream that another thread reads, whose draws must not depend on how the threads take turns."""
        return self._replace(entropy=random.Random(self.entropy.getrandbits(128)))

    def values(self, block: Block) -> list[np.ndarray]:
        return self.shared.evaluator.values(block)

    def siblings(self, block: Block) -> Siblings:
        return block.siblings() if isinstance(block, Uneven) else Siblings.of(self.values(block))

    def elements(self, stream: Stream) -> Iterator[list[np.ndarray] | OpError]:
        """The components of each element."""
        for item in stream:
            if isinstance(item, OpError):
                yield item
                continue
            for piece in pieces(item):
                values = self.values(piece)
                yield from ([x[number, ...] for x in values] for number in range(piece.count))

    def join(self, blocks: Sequence[Block], copy_runs: bool) -> Block | None:
        return None if any(isinstance(x, Uneven) for x in blocks) else join(blocks, self.values, copy_runs)


class Pipeline:
    """Its properties follow from its own arguments and from its inputs.

    `in_memory`: it never waits, and calls no code that could tell whether it has been read ahead. `steady`: it is in
    memory, and gives the same elements each time that it is opened. `seeded`: it draws from a seeded stream that goes
    on from one opening to the next. `uneven`: its stream may have Uneven blocks.
    """

    fusion = ""  # the one of FUSIONS that joins it to the transformation after it

    def __init__(
        self,
        stream: Callable[[Scope], Stream],
        *inputs: Pipeline,
        in_memory: bool = True,
        steady: bool = True,
        seeded: bool = False,
        uneven: bool = False,
    ) -> None:
        self._stream, self.uneven = stream, uneven
        self.in_memory: bool = in_memory and all(x.in_memory for x in inputs)
        self.steady: bool = steady and self.in_memory and all(x.steady for x in inputs)
        self.seeded: bool = seeded or any(x.seeded for x in inputs)

    def open(self, scope: Scope, grain: int = 1) -> Stream:
        stream = self.open_uneven(scope, grain)
        return evenly(stream) if self.uneven else stream

    def open_uneven(self, scope: Scope, grain: int = 1) -> Stream:
        """For a consumer that can take Uneven blocks."""
        return self._stream(scope if scope.grain == grain else scope._replace(grain=grain))

    def repeated(self, count: int) -> Pipeline | None:
        """What TensorFlow makes of this pipeline and a `repeat` right after it, if it fuses the two."""
        return None


class Stored(Pipeline):
    """Elements that exist already, such as those of a window."""

    def __init__(self, blocks: Sequence[Block]) -> None:
        super().__init__(lambda scope: iter(blocks), uneven=any(isinstance(x, Uneven) for x in blocks))
        self.count = sum(block.count for block in blocks)


def boxed(pipeline: Pipeline) -> np.ndarray:
    """The value of a variant scalar that holds a dataset."""
    return np.array(pipeline, object)


def as_pipeline(op: Operation, value: Pipeline | np.ndarray) -> Pipeline:
    pipeline = value.item() if isinstance(value, np.ndarray) and not value.ndim else value
    if not isinstance(pipeline, Pipeline):
        raise invalid(op, "it was given a value that is not a dataset, where it needs one")
    return pipeline


def single(components: Sequence[np.ndarray]) -> Table:
    """The block of one element."""
    return Table([x[None] for x in components])


class Reader:
    """Reads a stream by the element and not by the block."""

    def __init__(self, stream: Stream) -> None:
        self._stream = stream
        self._item: Item | None = None
        self._used = 0

    @property
    def is_ready(self) -> bool:
        """Whether the next `read` leaves the stream alone."""
        return self._item is not None

    def peek(self) -> Item | None:
        """The block that the next `read` takes from, if it leaves the stream alone."""
        return self._item

    def available(self) -> int | None:
        """How many elements the next `read` can give: 0 if it gives an error, and None at the end."""
        if self._item is None:
            self._item, self._used = next(self._stream, None), 0
        item = self._item
        return None if item is None else 0 if isinstance(item, OpError) else item.count - self._used

    def read(self, most: int) -> Item | None:
        self.available()
        item, start = self._item, self._used
        if item is None or isinstance(item, OpError):
            self._item = None
            return item
        self._used = stop = min(start + most, item.count)
        if stop == item.count:
            self._item = None
        return item.narrow(start, stop) if start or stop < item.count else item


def pieces(block: Block, most: int | None = None) -> Iterator[Block]:
    """The block, in parts of at most that many elements; by default, in parts that are small enough to compute."""
    most = most or max(PIECE_BYTES // element_bytes(block), 1)
    if block.count <= most:
        return iter([block])
    return (block.narrow(start, min(start + most, block.count)) for start in range(0, block.count, most))


def blamed(error: OpError, op: Operation) -> OpError:
    """The error with an op and the user's line, if it had none."""
    if error.op is not None:
        return error
    named = errors.at_op(type(error), op, error.message)
    named.__cause__ = error.__cause__
    return named


def invalid(op: Operation, cause: str) -> OpError:
    return errors.at_op(errors.InvalidArgumentError, op, cause)


def overdue() -> Stream:
    """The error of a run whose time is up, if it is. For loops that may go on for long without an element."""
    try:
        deadline.check()
    except errors.DeadlineExceededError as error:
        yield error


def scalar(op: Operation, array: np.ndarray, name: str, least: int | None = None) -> Any:
    if array.ndim:
        raise invalid(op, f"{name} must be a scalar, but has shape {list(array.shape)}")
    value = array.item()
    if least is not None and value < least:
        raise invalid(
            op, f"{name} must be {'greater than zero' if least == 1 else f'at least {least}'}, but got {value}."
        )
    return value


def function_of(op: Operation, name: str) -> Any:
    function = op.attrs[name]
    if function is None:
        cause = "its function is not in this process: a graph file cannot hold a Python generator. "
        raise errors.at_op(errors.UnimplementedError, op, cause + "Build the dataset again, or feed its tensors")
    return function


class DatasetOp(DatasetDef):
    """Subclasses define `pipeline`. A run only computes the op's arguments; an iterator's initializer then calls it."""

    differentiable = False
    external = False  # whether its elements come from files or from the user's code

    def shape(self, op: Operation) -> TensorShape:
        return SCALAR

    def extra_inputs(self, op: Operation) -> list[Tensor]:
        return arguments_of(op.outputs[0], constants=True) if is_used_as_value(op.outputs[0]) else []

    def lower(self, ctx: Lowering, *inputs: Any) -> Any:
        dataset, tensors = ctx.op.outputs[0], self.extra_inputs(ctx.op)
        # The op that wants a value may be newer than this step, which then has not kept the arguments.
        if not tensors or not all(tensor in ctx.values for tensor in tensors):
            return self

        def make(run: Observations, *arrays: np.ndarray) -> list[np.ndarray]:
            return [boxed(instantiate(dataset, {x: np.array(y, order="C") for x, y in zip(tensors, arrays)}))]

        return prim.host(ctx.program, make, list(map(ctx.value_of, tensors)), [(object, [])], sees_run=True)

    def pipeline(self, op: Operation, *args: Any, **kwargs: Any) -> Pipeline:
        """`(op, *inputs)`, with a Pipeline or an array for each. It checks them, and may keep them."""
        raise NotImplementedError


def instantiate(dataset: Tensor, arguments: Mapping[Tensor, np.ndarray], fusions: frozenset[str] = FUSIONS) -> Pipeline:
    """The pipeline for these values of `arguments_of(dataset)`.

    TensorFlow's optimizer applies the `fusions` that an OptimizeDataset op asks for, or else the given ones.
    """
    ops, made = dataset_ops(dataset), dict[Tensor, Any](arguments)
    for op in ops:
        if op.type == "OptimizeDataset":
            fusions = (FUSIONS | {SLOPPY}) & {
                name.decode(errors="replace") for name in input_values(op, made, 1)[0].flat
            }
    for op in ops:
        inputs = input_values(op, made)
        if isinstance(op.definition, DatasetOp):
            pipeline = op.definition.pipeline(op, *grouped(op, inputs))
            _inherit(pipeline, [value for x, value in zip(op.inputs, inputs) if x.dtype is variant])
            is_kept_apart = pipeline.fusion and pipeline.fusion not in fusions
            made[op.outputs[0]] = _limited(pipeline, fusions) if is_kept_apart else pipeline
        else:
            made[op.outputs[0]] = inputs[0]
    pipeline = as_pipeline(dataset.op, made[dataset])
    return pipeline if fusions == FUSIONS else _limited(pipeline, fusions)


def input_values(op: Operation, made: Mapping[Tensor, Any], start: int = 0) -> list[Any]:
    return [made[x] if x in made else np.asarray(x.op.attrs["value"], order="C") for x in op.inputs[start:]]


def _inherit(pipeline: Pipeline, inputs: Sequence[Any]) -> None:
    """A dataset that is a component or a captured value may be read wherever the elements go."""
    for value in inputs:
        inner = value.flat[0] if isinstance(value, np.ndarray) and value.size else value
        if isinstance(inner, Pipeline):
            pipeline.in_memory &= inner.in_memory
            pipeline.steady &= inner.steady
            pipeline.seeded |= inner.seeded


def _limited(pipeline: Pipeline, fusions: frozenset[str]) -> Pipeline:
    def stream(scope: Scope) -> Stream:
        return pipeline.open_uneven(scope._replace(fusions=fusions), scope.grain)

    return Pipeline(stream, pipeline, uneven=pipeline.uneven)


def grouped(op: Operation, inputs: Sequence[Any]) -> list[Any]:
    """One item for each declared input, with a Pipeline where the op takes a dataset, and elsewhere an array."""
    groups = []
    for argument, group in zip(op.definition.input_args, op.definition.group(inputs, op.attrs)):
        values = [
            as_pipeline(op, x) if argument.dtype is variant else boxed(x) if isinstance(x, Pipeline) else x
            for x in (group if argument.is_list else [group])
        ]
        groups.append(values if argument.is_list else values[0])
    return groups
