"""Calls, branches and loops whose parts are functions. They become the ops that `cond` and `while_loop` make."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

from graphjit.graph import UNKNOWN, DType, Tensor, TensorShape, constant, dtypes, get_default_graph
from graphjit.library.control_flow import conditionals, map_fn
from graphjit.library.control_flow.contexts import Loop, LoopVariable, inside
from graphjit.library.graph_files.calls import results_of, symbolic_gradient
from graphjit.library.graph_files.rewrites import Built, Function, rewrite
from graphjit.ops import array, control, math


@rewrite("PartitionedCall StatefulPartitionedCall")
def partitioned_call(
    *inputs: Tensor, f: Function, config: str = "", config_proto: str = "", executor_type: str = ""
) -> Built:
    inlined = f.inline(inputs)
    return Built(inlined.results, inlined.effects)


@rewrite("RemoteCall")
def remote_call(target: Tensor, *inputs: Tensor, f: Function) -> Built:
    return partitioned_call(*inputs, f=f)


@rewrite("SymbolicGradient")
def gradient(*inputs: Tensor, f: Function) -> list[Tensor]:
    count = len(f.parameter_dtypes())
    return symbolic_gradient(f, inputs[:count], inputs[count:])


@rewrite("ToBool")
def truth(x: Tensor) -> Tensor:
    """A scalar is true unless it is zero or an empty string, and any other tensor unless it has no elements."""
    dtype = x.dtype.base_dtype
    own = x if dtype is dtypes.bool else math.not_equal(x, array.zeros([], dtype))
    if x.shape.rank is not None:
        return array.size(x) > 0 if x.shape.rank else own
    return array.where(math.equal(array.rank(x), 0), math.reduce_any(own), array.size(x) > 0)


def _choose(choice: Callable[..., Any], functions: Sequence[Function], inputs: Sequence[Tensor], shapes: Any) -> Built:
    has_effects = False

    def branch(function: Function) -> list[Any]:
        nonlocal has_effects
        built = results_of(function, inputs, function.function.name.lstrip("_"))
        has_effects |= bool(built.effects)
        return [*built.tensors, control.group(*built.effects)]

    *results, done = choice([functools.partial(branch, function) for function in functions])
    for tensor, shape in zip(results, shapes):
        if tensor.shape.is_compatible_with(shape):
            tensor.set_shape(shape)
    return Built(results, [done.op] if has_effects else [])


@rewrite("If StatelessIf")
def branch_if(
    cond: Tensor, *inputs: Tensor, then_branch: Function, else_branch: Function, output_shapes: Any = ()
) -> Built:
    def choice(branches: list[Any]) -> Any:
        return conditionals.cond(truth(cond), branches[0], branches[1], strict=True)

    return _choose(choice, [then_branch, else_branch], inputs, output_shapes)


@rewrite("Case StatelessCase")
def branch_case(index: Tensor, *inputs: Tensor, branches: Sequence[Function], output_shapes: Any = ()) -> Built:
    return _choose(functools.partial(conditionals.switch_case, index), branches, inputs, output_shapes)


@rewrite("DeviceIndex")
def device_index(*, device_names: Sequence[str]) -> Tensor:
    """Picks the CPU's implementation of a layer that has one for each kind of device."""
    return constant(device_names.index("CPU") if "CPU" in device_names else len(device_names))


@rewrite("FakeParam")
def fake_param(*, dtype: DType, shape: TensorShape) -> Tensor:
    """What a branch gives for a value that only the other one computes."""
    return array.zeros([size or 0 for size in shape.sizes or ()], dtype)


def _loop(
    test: Callable[[list[Tensor]], Built],
    step: Callable[[list[Tensor]], Built],
    initial: Sequence[Tensor],
    unchanged: set[int],
    shapes: Sequence[TensorShape] = (),
    parallel_iterations: int = 10,
) -> Built:
    """Values that `step` leaves `unchanged` are loop invariants, which lets a variable's gradient out of the loop."""
    graph = get_default_graph()
    loop = Loop(graph, graph.scopes.control_flow_context, graph.unique_name("while_context"), parallel_iterations)
    done = LoopVariable.start(loop, constant(True, name="done"), TensorShape([]))
    variables = {
        k: LoopVariable.start(
            loop, x, shapes[k] if k < len(shapes) and shapes[k].is_compatible_with(x.shape) else UNKNOWN
        )
        for k, x in enumerate(initial)
        if k not in unchanged
    }
    with inside(graph, loop):
        holds = test([variables[k].merged if k in variables else x for k, x in enumerate(initial)])
        if len(holds.tensors) != 1:
            raise ValueError(f"the condition of a loop must give a single value, but gives {len(holds.tensors)}")
        loop.set_condition(truth(holds.tensors[0]))
        flag = done.open()
        following = step([variables[k].open() if k in variables else x for k, x in enumerate(initial)])
        if [x.dtype.base_dtype for x in following.tensors] != [x.dtype.base_dtype for x in initial]:
            raise ValueError(f"the body of a loop got {len(initial)} values, and must give as many, of the same dtypes")
        with graph.control_dependencies(following.effects):
            flag = array.identity(flag)
    finals = [variables[k].close(following.tensors[k]) if k in variables else x for k, x in enumerate(initial)]
    end = done.close(flag).op
    return Built(finals, [end] if holds.effects or following.effects else [])


@rewrite("While StatelessWhile")
def loop_while(
    *inputs: Tensor, cond: Function, body: Function, output_shapes: Any = (), parallel_iterations: int = 10
) -> Built:
    test, step = functools.partial(results_of, cond, scope="cond"), functools.partial(results_of, body, scope="body")
    return _loop(test, step, inputs, body.unchanged(), output_shapes, max(parallel_iterations, 1))


@rewrite("For")
def loop_for(start: Tensor, limit: Tensor, delta: Tensor, *inputs: Tensor, body: Function) -> Built:
    def step(values: list[Tensor]) -> Built:
        built = results_of(body, values, "body")
        return built._replace(tensors=[values[0] + delta, *built.tensors])

    for name, bound in {"start": start, "limit": limit, "delta": delta}.items():
        if bound.shape.rank:
            raise ValueError(f"{name} must be a scalar, but has shape {bound.shape}")
    direction = math.sign(delta)
    ends = math.logical_or(math.equal(start, limit), math.equal(math.sign(limit - start), direction))
    with get_default_graph().control_dependencies(
        [control.Assert(ends, ["Invalid start/limit/delta:", start, limit, delta])]
    ):
        first = array.identity(start)
    built = _loop(
        lambda values: Built([(limit - values[0]) * direction > 0]), step, [first, *inputs], set(), [start.shape]
    )
    return built._replace(tensors=built.tensors[1:])


@rewrite("MapDefun")
def map_defun(
    *inputs: Tensor,
    f: Function,
    Targuments: Sequence[DType],
    output_types: Sequence[DType],
    output_shapes: Any = (),
    max_intra_op_parallelism: int = 1,
) -> list[Tensor]:
    rows, captured = list(inputs[: len(Targuments)]), inputs[len(Targuments) :]
    return map_fn(lambda row: results_of(f, [*row, *captured], "f").tensors, rows, list(output_types))
