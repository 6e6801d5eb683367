"""The private names with which libraries look into a run, or into the loop that makes the runs."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from graphjit.graph import Graph, GraphKeys, Operation, Tensor, get_default_graph, int32
from graphjit.library.variables import AUTO_REUSE, get_variable, variable_scope
from graphjit.library.variables.initializers import Ones
from graphjit.runtime.session.fetches import Fetches


class _FetchHandler:
    """The tensors and the ops that a structure of fetches asks for."""

    def __init__(self, graph: Graph, fetches: Any, feeds: Mapping[Tensor, Any], feed_handles: Any = None) -> None:
        self._fetches, self._feeds = Fetches(graph, fetches, ()), feeds

    def fetches(self) -> list[Tensor]:
        return [tensor for tensor in self._fetches.tensors if tensor not in self._feeds]

    def targets(self) -> list[Operation]:
        return list(self._fetches.targets)


class _RoundRobinStrategy:
    """Gives each op the next parameter server."""

    def __init__(self, num_tasks: int) -> None:
        self._num_tasks, self._calls = num_tasks, 0

    def __call__(self, unused_op: Operation) -> int:
        self._calls += 1
        return (self._calls - 1) % self._num_tasks


def get_or_create_steps_per_run_variable() -> Any:
    key = "hook_steps_per_run"
    if found := get_default_graph().get_collection(key):
        return found[0]
    with variable_scope("hook", reuse=AUTO_REUSE):
        return get_variable(
            "steps_per_run", [], int32, Ones(), trainable=False, collections=[key, GraphKeys.LOCAL_VARIABLES],
            use_resource=True,
        )  # fmt: skip
