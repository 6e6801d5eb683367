"""The global step: the integer scalar variable that counts a graph's training steps."""

from __future__ import annotations

from typing import Any

from graphjit.graph import Graph, GraphKeys, Tensor, get_default_graph, int64
from graphjit.library import variables
from graphjit.library.variables.initializers import Zeros
from graphjit.ops import state

GLOBAL_STEP_READ_KEY = "global_step_read_op_cache"


def assert_global_step(global_step_tensor: Any) -> None:
    """Raises TypeError unless the argument is an integer scalar variable or tensor."""
    step = global_step_tensor
    if not isinstance(step, variables.Variable | Tensor):
        raise TypeError(f"A global step must be a variable or a tensor, not {step!r}")
    if not step.dtype.is_integer:
        raise TypeError(f"The global step {step.name} does not have integer type, but {step.dtype.name}")
    if step.shape.rank and step.shape.is_fully_defined():
        raise TypeError(f"The global step {step.name} is not scalar, but has shape {step.shape}")


def get_global_step(graph: Graph | None = None) -> Any:
    """The one member of the GLOBAL_STEP collection; if that is empty, the tensor "global_step:0"; or else None."""
    graph = graph or get_default_graph()
    steps = graph.get_collection(GraphKeys.GLOBAL_STEP)
    if len(steps) > 1:
        return None
    try:
        step = steps[0] if steps else graph.get_tensor_by_name("global_step:0")
    except KeyError:
        return None
    assert_global_step(step)
    return step


def create_global_step(graph: Graph | None = None) -> Any:
    """Makes the int64 variable "global_step", which starts at 0. Raises ValueError if the graph has a global step."""
    graph = graph or get_default_graph()
    if get_global_step(graph) is not None:
        raise ValueError('"global_step" already exists in this graph; use get_or_create_global_step')
    with graph.as_default(), graph.name_scope(None):
        return variables.get_variable(
            GraphKeys.GLOBAL_STEP,
            shape=[],
            dtype=int64,
            initializer=Zeros(),
            trainable=False,
            collections=[GraphKeys.GLOBAL_VARIABLES, GraphKeys.GLOBAL_STEP],
        )


def get_or_create_global_step(graph: Graph | None = None) -> Any:
    step = get_global_step(graph)
    return create_global_step(graph) if step is None else step


def step_before_run(step: Any) -> Any:
    """A tensor for the step as a run finds it. To fetch a ref variable itself gives it as the run leaves it."""
    graph, scope = step.graph, f"{step.op.name}/"
    for made in graph.get_collection(GLOBAL_STEP_READ_KEY):
        if made.name.startswith(scope):
            return made
    if graph.finalized:
        return step.value() if isinstance(step, variables.Variable) and step.dtype.is_ref else step
    with graph.as_default(), graph.name_scope(scope), graph.control_dependencies(None):
        graph.add_to_collection(GLOBAL_STEP_READ_KEY, read := step + 0)
    return read


def _get_global_step_read(graph: Graph | None = None) -> Any:
    reads = (graph or get_default_graph()).get_collection(GLOBAL_STEP_READ_KEY)
    if len(reads) > 1:
        raise RuntimeError(f"There are multiple items in collection {GLOBAL_STEP_READ_KEY}")
    return reads[0] if reads else None


def _get_or_create_global_step_read(graph: Graph | None = None) -> Any:
    step = get_global_step(graph)
    return None if step is None else step_before_run(step)


def _increment_global_step(increment: Any, graph: Graph | None = None) -> Any:
    if (step := get_global_step(graph)) is None:
        raise ValueError("There is no global step to increment; call tf.train.get_or_create_global_step first")
    with step.graph.name_scope(f"{step.op.name}/"), step.graph.control_dependencies([step_before_run(step)]):
        return state.assign_add(step, increment)


def global_step(sess: Any, global_step_tensor: Any) -> int:
    """The step's present value in a session."""
    return int(sess.run(global_step_tensor))
