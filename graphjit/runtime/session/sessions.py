"""Session and InteractiveSession. A run that has been seen before is a look-up, then one native call."""

from __future__ import annotations

import collections
import contextlib
import functools
import itertools
import os
import warnings
import weakref
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from types import TracebackType
from typing import Any, Self

from graphjit import errors
from graphjit.compiler.lowering.drawn_inputs import InputSource
from graphjit.compiler.lowering.pruning import Signature
from graphjit.compiler.state.session_state import State
from graphjit.graph import Graph, Operation, default_session, get_default_graph, graph_stack, session_stack
from graphjit.kernels import system
from graphjit.runtime.cpu import plans
from graphjit.runtime.devices import DEFAULTS, Device, Placer, accelerator
from graphjit.runtime.environment import Environment, Stats
from graphjit.runtime.execution import fingerprints
from graphjit.runtime.execution.partial import PartialRun, PartialStep
from graphjit.runtime.execution.steps import Services, Step
from graphjit.runtime.explain.report import Explanation
from graphjit.runtime.session.connections import ConnectedCall
from graphjit.runtime.session.feeds import Feeds, flat_keys, flat_pairs, is_compound
from graphjit.runtime.session.fetches import Fetches, structure_key
from graphjit.runtime.session.options import Options
from graphjit.runtime.session.repeated_ops import RepeatedOps

_MOST_ON_TRIAL = 16
# Programs filter this warning by its first sentence.
_STILL_ACTIVE = "An interactive session is already active. It keeps its variables in memory until you close it."


def thread_count(config: Any = None) -> int:
    chosen = getattr(config, "intra_op_parallelism_threads", 0)
    if chosen > 0:
        return chosen
    text = os.environ.get("GRAPHJIT_THREADS")
    if not text:
        return system.usable_cores()
    if not text.strip().isdecimal() or int(text) < 1:
        raise ValueError(f"GRAPHJIT_THREADS must be a positive integer, not {text!r}")
    return int(text)


def _close(reference: Callable[[], State | None]) -> None:
    """The reference is weak because a state can lead back to its Session, through a generator of the user's."""
    if (state := reference()) is not None:
        state.close()


def _keys_and_values(feed_dict: Any) -> tuple[list[Any], list[Any]]:
    if feed_dict is not None and not hasattr(feed_dict, "items") and feed_dict not in ([], ()):
        raise TypeError(f"feed_dict must be a dict, but got {type(feed_dict)}")
    pairs = list(flat_pairs(feed_dict.items())) if feed_dict else []
    return [key for key, _ in pairs], [value for _, value in pairs]


def _add_partition_graph(step: Step, options: Any = None, run_metadata: Any = None) -> None:
    if run_metadata is not None and getattr(options, "output_partition_graphs", False):  # there is one device
        run_metadata.partition_graphs.add().node.extend(op.node_def for op in step.ops)


class _Call:
    """One way of spelling a step: the structure of its fetches and the order of its feeds."""

    def __init__(self, graph: Graph, fetches: Fetches, feeds: Feeds, step: Step) -> None:
        self.graph, self.runs = graph, 0
        self.build, self.feeds, self.step = fetches.build, feeds, step
        self.stats = step.environment.stats
        self.connected: dict[tuple, ConnectedCall | None] = {}

    def run(self, values: Sequence[Any]) -> Any:
        self.stats.runs += 1
        self.runs += 1
        self.graph.just_ran = True
        return self.build(self.step.run(self.feeds.unchecked(values), self.feeds.check_shapes))


class _CallWithInputs(_Call):
    """A step that reads iterators. What it draws is used up even if it then fails, as in TensorFlow."""

    def __init__(
        self, graph: Graph, fetches: Fetches, feeds: Feeds, step: Step, sources: dict[Operation, InputSource]
    ) -> None:
        super().__init__(graph, fetches, feeds, step)
        self._draws = [(op, source.draw) for op, source in sources.items()]

    def run(self, values: Sequence[Any]) -> Any:
        self.stats.runs += 1
        self.runs += 1
        self.graph.just_ran = True
        feeds = self.feeds.checked(values) if values else []
        recipes: tuple = ()
        for op, draw in self._draws:
            drawn = draw(feeds)
            recipes += ((op, drawn[0]),)
            feeds += drawn[1:]
        return self.build(self.step.with_inputs(recipes).run(feeds))


class BaseSession:
    """Runs a graph, and holds the values of its variables. Any number of threads may share one."""

    _places_only_needed_ops = False

    def __init__(self, target: str = "", graph: Graph | None = None, config: Any = None) -> None:
        if graph is not None and not isinstance(graph, Graph):
            raise TypeError(f"graph must be a tf.Graph, but got {type(graph)}")
        if not isinstance(target, (str, bytes, type(None))):
            raise TypeError(f"target must be a string, but got {type(target)}; pass a graph as graph=")
        if target:
            raise errors.UnimplementedError(None, None, f"graphjit runs in this process only, and not at {target!r}")
        if config is not None and not hasattr(config, "intra_op_parallelism_threads"):
            raise TypeError(f"config must be a tf.ConfigProto, but got {type(config)}")
        self._graph = get_default_graph() if graph is None else graph
        self._config = config = DEFAULTS if config is None else config
        self._placer = Placer(self._graph, config, self._places_only_needed_ops)
        self._options = Options(config)
        self._environment: Environment | None = Environment(thread_count(config), accelerator(config))
        self._environment.state.services = Services(self._environment)
        self._stats = self._environment.stats
        if not self._environment.interpret:
            plans.prepare()
            fingerprints.prepare()
        if self._environment.accelerator is not None:
            self._environment.state.closers.append(self._environment.accelerator.close)
        self._close_state = weakref.finalize(self, _close, weakref.ref(self._environment.state))
        self._steps: weakref.WeakValueDictionary[Signature, Step] = weakref.WeakValueDictionary()
        self._calls: dict[Any, _Call] = {}
        self._repeated, self._version = RepeatedOps(), 0
        self._on_trial: collections.deque[Any] = collections.deque()
        self._partial_steps: dict[Signature, PartialStep] = {}
        self._partial_runs: dict[str, PartialRun] = {}
        self._partial_numbers = itertools.count()

    @property
    def graph(self) -> Graph:
        return self._graph

    @property
    def graph_def(self) -> Any:
        infer_shapes = getattr(getattr(self._config, "graph_options", None), "infer_shapes", False)
        return self._graph.as_graph_def(add_shapes=infer_shapes)

    @property
    def sess_str(self) -> bytes:
        return b""

    @property
    def stats(self) -> Stats:
        return self._stats

    @property
    def _closed(self) -> bool:
        return self._environment is None

    def list_devices(self) -> list[Device]:
        return list(self._placer.devices)

    def as_default(self) -> AbstractContextManager[Any]:
        return default_session(self)

    def close(self) -> None:
        """Frees the variables and plans. A run that is under way finishes, or if it is long raises CancelledError."""
        environment, self._environment, self._calls = self._environment, None, {}
        self._close_state()
        self._partial_steps, self._partial_runs = {}, {}
        del environment  # not before, since only a weak reference leads the finalizer to the state

    def run(
        self, fetches: Any, feed_dict: Mapping[Any, Any] | None = None, options: Any = None, run_metadata: Any = None
    ) -> Any:
        if options is not None or run_metadata is not None or self._options.timeout:
            with self._options.applied(options, run_metadata):
                results = self._run_any(fetches, feed_dict)
            if run_metadata is not None:
                _add_partition_graph(self._call(fetches, _keys_and_values(feed_dict)[0]).step, options, run_metadata)
            return results
        kind = type(fetches)
        try:
            # A flat list or tuple is its own structure key. Any other container misses, and takes the longer way.
            key = (kind, *fetches) if kind is list or kind is tuple else fetches
            call = self._calls[(key, *feed_dict) if feed_dict else (key,)]
        except (KeyError, TypeError):
            call = None
        if call is None:
            return self._run_any(fetches, feed_dict)
        return call.run([*feed_dict.values()] if feed_dict else ())

    def _run_any(self, fetches: Any, feed_dict: Mapping[Any, Any] | None) -> Any:
        keys, values = _keys_and_values(feed_dict)
        return self._call(fetches, keys).run(values)

    def partial_run_setup(self, fetches: Any, feeds: Any = None) -> str:
        """Starts a run whose feeds and fetches `partial_run` will give and take, a few at a time."""
        environment = self._open_environment()
        fed = Feeds(self._graph, list(flat_keys(feeds if isinstance(feeds, list) else [feeds] * (feeds is not None))))
        flat = Fetches(self._graph, fetches, fed.tensors)
        if not flat.tensors and not flat.targets:
            raise errors.InvalidArgumentError(None, None, "Must specify at least one target to fetch or execute.")
        signature = Signature(flat.tensors, flat.targets, fed.tensors)
        if signature not in self._partial_steps:
            self._partial_steps[signature] = step = PartialStep(signature, environment)
            self._placer.place(step.ops)
        handle = f"partial run {next(self._partial_numbers)}"
        self._partial_runs[handle] = PartialRun(self._partial_steps[signature])
        return handle

    def partial_run(self, handle: str, fetches: Any, feed_dict: Mapping[Any, Any] | None = None) -> Any:
        self._open_environment()
        keys, values = _keys_and_values(feed_dict)
        feeds = Feeds(self._graph, keys)
        flat, fed = Fetches(self._graph, fetches, feeds.tensors), dict(zip(feeds.tensors, feeds.checked(values)))
        if flat.targets:
            raise RuntimeError("partial_run() requires empty target_list: fetch tensors, and not operations")
        if (run := self._partial_runs.get(handle)) is None:
            raise errors.InvalidArgumentError(None, None, "Must run 'setup' before performing partial runs!")
        try:
            with self._options.applied():
                return flat.build(run.advance(fed, flat.tensors))
        finally:
            if run.has_ended:
                self._partial_runs.pop(handle, None)

    def make_callable(
        self, fetches: Any, feed_list: Sequence[Any] | None = None, accept_options: bool = False
    ) -> Callable[..., Any]:
        """A function that takes one value for each of `feed_list`, and runs the step."""
        if feed_list is not None and not isinstance(feed_list, (list, tuple)):
            raise TypeError("feed_list must be a list or a tuple")
        keys = list(feed_list or ())
        call, is_flat = self._call(fetches, list(flat_keys(keys))), not any(map(is_compound, keys))

        def invoke(values: Sequence[Any]) -> Any:
            return call.run(values) if is_flat else self._run_any(fetches, dict(zip(keys, values)))

        def run(*values: Any, **options: Any) -> Any:
            if options.keys() - ({"options", "run_metadata"} if accept_options else set()):
                raise TypeError(f"unexpected keyword arguments: {', '.join(options)}")
            if len(values) != len(keys):
                raise TypeError(f"this callable takes {len(keys)} values, but got {len(values)}")
            self._open_environment()
            if options or self._options.timeout:
                with self._options.applied(**options):
                    results = invoke(values)
                _add_partition_graph(call.step, **options)
                return results
            return invoke(values)

        return run

    def _make_callable_from_options(self, callable_options: Any) -> Callable[..., list[Any]]:
        """Keras runs its steps through this. Each connection feeds one tensor with another's value."""
        fetches, connections = list(callable_options.fetch), list(callable_options.tensor_connection)
        feeds, sources = list(callable_options.feed), [each.from_tensor for each in connections]
        targets = [self._graph.get_operation_by_name(name.partition(":")[0]) for name in callable_options.target]
        step = self.make_callable([*fetches, *targets], [*feeds, *[each.to_tensor for each in connections]], True)
        options = callable_options.run_options if callable_options.run_options.ListFields() else None

        def run(*values: Any, run_metadata: Any = None) -> list[Any]:
            connected = self.run(sources, dict(zip(feeds, values))) if sources else ()
            settings = {} if options is run_metadata is None else {"options": options, "run_metadata": run_metadata}
            return step(*values, *connected, **settings)[: len(fetches)]

        return run

    def _connected(
        self, fetches: Any, feed_dict: Mapping[Any, Any], connections: Mapping[Any, Any]
    ) -> Callable[[], Any] | None:
        """A run that also gives these placeholders the values of these tensors, if one plan can do that."""
        keys, values = _keys_and_values(feed_dict)
        call, key = self._call(fetches, keys), tuple(connections.items())
        if key not in call.connected:
            call.connected[key] = ConnectedCall.of(call.step, call.feeds, call.build, connections)
        call.runs += 1
        connected = None if self._options.timeout else call.connected[key]
        return None if connected is None else functools.partial(connected.run, values)

    def explain(self, fetches: Any, feed_dict: Mapping[Any, Any] | None = None) -> Explanation:
        """What `run` would launch. It runs and compiles nothing, and placeholders need not be fed."""
        keys, values = _keys_and_values(feed_dict)
        call = self._call(fetches, keys)
        fed = call.feeds.checked(values)
        missing = [op.outputs[0] for op in call.step.ops if op.type == "Placeholder"]
        samples = {op: sample for op, source in call.step.input_sources().items() if (sample := source.sample(fed))}
        recipes = tuple((op, sample[0]) for op, sample in samples.items())
        signature = call.step.signature._replace(feeds=(*call.feeds.tensors, *missing), recipes=recipes)
        arrays = [array for sample in samples.values() for array in sample[1:]]
        return Step(signature, call.step.environment).explain([*fed, *[None] * len(missing), *arrays])

    def _open_environment(self) -> Environment:
        environment = self._environment
        if environment is None:
            raise RuntimeError("Attempted to use a closed Session.")
        return environment

    def _call(self, fetches: Any, keys: list[Any]) -> _Call:
        environment = self._open_environment()
        key = (structure_key(fetches), *keys)
        with contextlib.suppress(KeyError, TypeError):
            return self._calls[key]
        feeds = Feeds(self._graph, keys)
        flat = Fetches(self._graph, fetches, feeds.tensors)
        signature = self._repeated.earliest(Signature(flat.tensors, flat.targets, feeds.tensors))
        step = self._steps.get(signature) or self._steps.setdefault(signature, Step(signature, environment))
        self._placer.place(step.ops)
        sources = step.input_sources()
        parts = self._graph, flat, feeds, step
        call = self._calls[key] = _CallWithInputs(*parts, sources) if sources else _Call(*parts)
        if self._version != self._graph.version:
            self._version = self._graph.version
            self._put_on_trial(key)
        return call

    def _put_on_trial(self, key: Any) -> None:
        """A program that adds ops for each run never runs them again. Their plans would fill its memory."""
        self._on_trial.append(key)
        if len(self._on_trial) > _MOST_ON_TRIAL:
            oldest = self._on_trial.popleft()
            if (call := self._calls.get(oldest)) is not None and call.runs <= 1:
                self._calls.pop(oldest, None)


class Session(BaseSession):
    """Inside `with`, it is the default session and its graph the default graph; it closes at the end."""

    _scope: contextlib.ExitStack | None = None

    def __enter__(self) -> Self:
        if self._scope is not None:
            raise RuntimeError("A Session's `with` is not re-entrant; use `with session.as_default()`")
        self._scope = contextlib.ExitStack()
        self._scope.enter_context(self.graph.as_default())
        self._scope.enter_context(self.as_default())
        return self

    def __exit__(self, kind: type | None, error: BaseException | None, trace: TracebackType | None) -> None:
        scope, self._scope = self._scope, None
        try:
            if scope is not None:
                scope.close()
        finally:
            self.close()


class InteractiveSession(BaseSession):
    """The default session from its creation until `close`, so that `eval` and `run` need no argument."""

    _places_only_needed_ops = True  # so that one misplaced op does not spoil a notebook's whole graph
    _active_session_count = 0

    def __init__(self, target: str = "", graph: Graph | None = None, config: Any = None) -> None:
        super().__init__(target, graph, config)
        if InteractiveSession._active_session_count > 0:
            warnings.warn(_STILL_ACTIVE, stacklevel=2)
        InteractiveSession._active_session_count += 1
        self._pushed_graph = graph
        session_stack.push(self)
        if graph is not None:
            graph_stack.push(graph)

    def close(self) -> None:
        if not self._closed:
            InteractiveSession._active_session_count -= 1
            session_stack.pop(self)
            graph_stack.pop(self._pushed_graph)
        super().close()
