"""The session wrapper and the hook that add a run's inner tensors to its fetches, and hand them to the Console."""

from __future__ import annotations

import re
import threading
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from typing import Any, Self

from graphjit.compiler.lowering.pruning import Signature, prune
from graphjit.graph import Graph, Tensor, default_session
from graphjit.library.debugger.console import Console, Filter
from graphjit.library.train.hooks import SessionRunArgs, SessionRunContext, SessionRunHook, SessionRunValues
from graphjit.runtime.session.feeds import Feeds, flat_keys
from graphjit.runtime.session.fetches import Fetches


def _inner_tensors(graph: Graph, fetches: Any, feed_dict: Mapping[Any, Any] | None) -> list[Tensor]:
    """The values that the run computes once. A reference is none, and nor is what a branch or a loop holds."""
    fed = Feeds(graph, list(flat_keys(feed_dict or ()))).tensors
    flat = Fetches(graph, fetches, fed)
    ops = [op for op in prune(Signature(flat.tensors, flat.targets, fed)) if graph.is_fetchable(op)]
    tensors = [x for op in ops if op.control_flow_context is None and "Switch" not in op.type for x in op.outputs]
    values = [x for x in {*fed, *tensors} if not x.dtype.is_ref and x.dtype.name not in ("resource", "variant")]
    return sorted(values, key=lambda x: (x.op._id, x.value_index))


class _Debugging:
    def __init__(self, ui_type: str, thread_name_filter: str | None) -> None:
        if ui_type not in ("curses", "readline"):
            raise ValueError(f"Invalid ui_type: {ui_type!r}; expected 'curses' or 'readline'")
        self._console, self._threads = Console(), re.compile(thread_name_filter or "")

    def add_tensor_filter(self, filter_name: str, tensor_filter: Filter) -> None:
        """`tensor_filter(datum, array)` picks tensors for the commands `run -f` and `lt -f`."""
        self._console.filters[filter_name] = tensor_filter

    def _watched(self, graph: Graph, fetches: Any, feed_dict: Any) -> dict[Tensor, Tensor]:
        """The further fetches of a run, if any."""
        if not self._threads.match(threading.current_thread().name) or not self._console.before_run(graph):
            return {}
        return {tensor: tensor for tensor in _inner_tensors(graph, fetches, feed_dict)}

    def _show(self, values: dict[Tensor, Any]) -> None:
        if values:
            self._console.after_run(values)


class LocalCLIDebugWrapperSession(_Debugging):
    """Acts as `sess`. Values stay in memory, so `dump_root` has no effect."""

    def __init__(
        self, sess: Any, dump_root: str | None = None, log_usage: bool = True, ui_type: str = "curses",
        thread_name_filter: str | None = None,
    ) -> None:  # fmt: skip
        if not hasattr(sess, "run") or not hasattr(sess, "graph"):
            raise TypeError(f"Expected a Session or a MonitoredSession, but got {type(sess).__name__}")
        super().__init__(ui_type, thread_name_filter)
        self.session = sess

    def __getattr__(self, name: str) -> Any:
        return getattr(vars(self).get("session"), name)

    def run(self, fetches: Any, feed_dict: Any = None, options: Any = None, run_metadata: Any = None) -> Any:
        watched = self._watched(self.session.graph, fetches, feed_dict)
        results, values = self.session.run((fetches, watched), feed_dict, options, run_metadata)
        self._show(values)
        return results

    def make_callable(
        self, fetches: Any, feed_list: Sequence[Any] | None = None, accept_options: bool = False
    ) -> Callable[..., Any]:
        return lambda *values, **options: self.run(fetches, dict(zip(feed_list or (), values, strict=True)), **options)

    def as_default(self) -> AbstractContextManager[Self]:
        return default_session(self)

    def __enter__(self) -> Self:
        self.session.__enter__()
        self._as_default = self.as_default()
        return self._as_default.__enter__()

    def __exit__(self, *error: Any) -> Any:
        self._as_default.__exit__(None, None, None)
        return self.session.__exit__(*error)


class LocalCLIDebugHook(_Debugging, SessionRunHook):
    """The same for a monitored session or an estimator."""

    def __init__(
        self, ui_type: str = "curses", dump_root: str | None = None, thread_name_filter: str | None = None
    ) -> None:
        super().__init__(ui_type, thread_name_filter)

    def before_run(self, run_context: SessionRunContext) -> SessionRunArgs:
        fetches, feed_dict, _ = run_context.original_args
        return SessionRunArgs(self._watched(run_context.session.graph, fetches, feed_dict))

    def after_run(self, run_context: SessionRunContext, run_values: SessionRunValues) -> None:
        self._show(run_values.results)
