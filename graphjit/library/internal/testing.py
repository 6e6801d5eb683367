"""The helpers of `python.framework.test_util` and `gradient_checker_v2` that programs' own tests use.

graphjit only builds graphs, so the decorators that choose a mode run the test once, in a graph.
"""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable
from typing import Any

import numpy as np

from graphjit.graph import IndexedSlicesValue
from graphjit.library.testing import TestCase

TensorFlowTestCase = TestCase


def run_deprecated_v1(func: Any = None) -> Any:
    return run_deprecated_v1 if func is None else func


deprecated_graph_mode_only = enable_control_flow_v2 = with_control_flow_v2 = run_deprecated_v1


def run_v1_only(reason: str, func: Any = None) -> Any:
    return run_deprecated_v1(func)


disable_control_flow_v2 = disable_xla = run_v1_only


def run_in_graph_and_eager_modes(func: Any = None, config: Any = None, use_gpu: bool = True, **options: Any) -> Any:
    def decorate(test: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(test)
        def in_session(self: TestCase, *args: Any, **kwargs: Any) -> Any:
            with self.cached_session(config=config):
                return test(self, *args, **kwargs)

        return in_session

    return decorate if func is None else decorate(func)


def run_all_in_graph_and_eager_modes(cls: type) -> type:
    for name, test in list(vars(cls).items()):
        if name.startswith("test") and inspect.isfunction(test):
            setattr(cls, name, run_in_graph_and_eager_modes(test))
    return cls


def get_node_def_from_graph(node_name: str, graph_def: Any) -> Any:
    return next((node for node in graph_def.node if node.name == node_name), None)


def _to_numpy(a: Any) -> Any:
    if not isinstance(a, IndexedSlicesValue):
        return a
    dense = np.zeros(a.dense_shape, a.values.dtype)
    np.add.at(dense, a.indices, a.values)
    return dense
