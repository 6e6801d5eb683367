"""Profiler, which gathers the figures of a graph's ops, and the functions that make one report with it.

A kernel does the work of several ops, and its time goes to the op that names it in a trace.
"""

from __future__ import annotations

import collections
import os
import sys
from collections.abc import Iterator
from typing import Any, NoReturn

from graphjit import errors
from graphjit.formats import protos
from graphjit.formats.file_io import write_string_to_file
from graphjit.graph import Graph, GraphKeys, Operation, TensorShape, get_default_graph
from graphjit.library.profiler import views
from graphjit.library.profiler.flops import float_operations
from graphjit.library.profiler.options import TRAINABLE_VARIABLES, Options, ProfileOptionBuilder
from graphjit.library.timeline import Timeline

ALL_ADVICE: dict[str, Any] = {"ExpensiveOperationChecker": {}}


def _parameters(op: Operation) -> int:
    shape = op.attrs.get("shape")
    return shape.num_elements() or 0 if isinstance(shape, TensorShape) else 0


def _source_line(op: Operation) -> str:
    path, number = op.site
    return f"{os.path.basename(path)}:{number}"


class Profiler:
    """Reports on a graph, and on the runs whose RunMetadata it is given. `op_log` adds types and counts to ops."""

    def __init__(self, graph: Graph | None = None, op_log: Any = None) -> None:
        self._graph = graph or get_default_graph()
        self._logged = {entry.name: entry for entry in (op_log.log_entries if op_log else ())}
        self._steps: dict[int, Any] = {}

    def add_step(self, step: int, run_meta: Any) -> None:
        self._steps.setdefault(int(step), protos.StepStats()).MergeFromString(run_meta.step_stats.SerializeToString())

    def _chosen_steps(self, options: Options) -> dict[int, Any]:
        wanted = options.get("step", -1)
        return {step: stats for step, stats in self._steps.items() if wanted < 0 or step == wanted}

    def _entries(self, options: Options) -> Iterator[views.Entry]:
        steps, uncounted = self._chosen_steps(options), 0
        times: dict[str, list[int]] = collections.defaultdict(list)
        for node in (node for stats in steps.values() for device in stats.dev_stats for node in device.node_stats):
            times[node.node_name].append(node.all_end_rel_micros)
        trainable = {variable.op for variable in self._graph.get_collection(GraphKeys.TRAINABLE_VARIABLES)}
        for op in self._graph.get_operations():
            logged, flops = self._logged.get(op.name, protos.OpLogEntry()), float_operations(op)
            uncounted += flops is None and not logged.float_ops
            figures = collections.Counter(params=_parameters(op), float_ops=logged.float_ops or flops or 0)
            if op.name in times:
                figures.update(micros=sum(times[op.name]) // len(steps), runs=len(times[op.name]) // len(steps))
            yield views.Entry(op, [op.type, *logged.types, *[TRAINABLE_VARIABLES] * (op in trainable)], figures)
        if uncounted and "float_ops" in options.get("select", ()):
            print(f"{uncounted} ops no flops stats due to incomplete shapes; give every size.", file=sys.stderr)

    def _accounted(self, options: Options) -> list[views.Entry]:
        return views.accounted(self._entries(options), options)

    def _report(self, tree: views.Node, options: Options) -> views.Node:
        shown = views.pruned(tree, options)
        kind, _, path = options.get("output", "stdout").partition(":outfile=")
        if kind in ("stdout", ""):
            print(views.as_text(shown, options))
        elif kind == "file":
            write_string_to_file(path, views.as_text(shown, options))
        elif kind == "timeline":
            for step, stats in self._chosen_steps(options).items():
                write_string_to_file(f"{path}_{step}", Timeline(stats).generate_chrome_trace_format())
        elif kind != "none":
            raise NotImplementedError(f"A profile's output can be stdout, none, file or timeline, not '{kind}'")
        return shown

    def profile_name_scope(self, options: Options) -> Any:
        """A GraphNodeProto: the tree of name scopes."""
        return views.as_graph_node(self._report(views.by_scope(self._accounted(options)), options))

    def profile_graph(self, options: Options) -> Any:
        """A GraphNodeProto whose children are the ops."""
        return views.as_graph_node(self._report(views.grouped(self._accounted(options), lambda op: op.name), options))

    def profile_operations(self, options: Options) -> Any:
        """A MultiGraphNodeProto: the op types in a chain, from the costliest down."""
        shown = self._report(views.grouped(self._accounted(options), lambda op: op.type), options)
        return views.as_multi_graph_node(views.chained(shown))

    def profile_python(self, options: Options) -> Any:
        """A MultiGraphNodeProto whose children are the program's lines that made ops."""
        return views.as_multi_graph_node(self._report(views.grouped(self._accounted(options), _source_line), options))

    def advise(self, options: Any = None) -> Any:
        """Names the three op types that took longest."""
        timed = ProfileOptionBuilder.time_and_memory()
        kinds = views.pruned(views.grouped(self._accounted(timed), lambda op: op.type), timed).children[:3]
        reports = [f"top {k} operation type: {x.name}, {x.total['micros']}us" for k, x in enumerate(kinds, 1)]
        print("ExpensiveOperationChecker:", *reports, sep="\n")
        return protos.AdviceProto(checkers={"ExpensiveOperationChecker": protos.AdviceProto.Checker(reports=reports)})

    def serialize_to_string(self) -> NoReturn:
        raise NotImplementedError("graphjit writes no files for the tfprof program; use with_timeline_output")


def _profiler(graph: Graph | None, run_meta: Any, op_log: Any = None) -> Profiler:
    profiler = Profiler(graph, op_log)
    if run_meta is not None:
        profiler.add_step(0, run_meta)
    return profiler


def profile(
    graph: Graph | None = None, run_meta: Any = None, op_log: Any = None, cmd: str = "scope", options: Any = 0
) -> Any:
    """Prints and returns a report by "scope", "op", "graph" or "code"; by default, of the trainable parameters."""
    profiler = _profiler(graph, run_meta, op_log)
    commands = {
        "scope": profiler.profile_name_scope, "op": profiler.profile_operations, "graph": profiler.profile_graph,
        "code": profiler.profile_python,
    }  # fmt: skip
    if cmd not in commands:
        raise errors.InvalidArgumentError(None, None, f"unknown cmd: {cmd}; it must be one of {', '.join(commands)}")
    return commands[cmd](options or ProfileOptionBuilder.trainable_variables_parameter())


def advise(graph: Graph | None = None, run_meta: Any = None, options: Any = 0) -> Any:
    return _profiler(graph, run_meta).advise(options)


def write_op_log(
    graph: Graph | None, log_dir: str, op_log: Any = None, run_meta: Any = None, add_trace: bool = True
) -> None:
    """Writes each op's count of operations and its extra types, as an OpLogProto named tfprof_log."""
    log = protos.OpLogProto()
    for op, types, figures in Profiler(graph, op_log)._entries({}):
        if figures["float_ops"] or types[1:]:
            log.log_entries.add(name=op.name, float_ops=figures["float_ops"], types=types[1:])
    write_string_to_file(os.path.join(log_dir, "tfprof_log"), log.SerializeToString())
