"""The debugger's prompt. It decides which runs are watched, and holds the values of the last of them."""

from __future__ import annotations

import argparse
import cmd
import re
import shlex
import sys
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, NoReturn

import numpy as np

from graphjit.graph import Graph, Tensor

Filter = Callable[[Any, np.ndarray], Any]


class Datum(NamedTuple):
    """Tells a filter which tensor it is looking at."""

    tensor_name: str
    node_name: str
    output_slot: int


def has_inf_or_nan(datum: Any, tensor: Any) -> bool:
    array = np.asarray(tensor)
    return array.dtype.kind in "fc" and not np.isfinite(array).all()


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise ValueError(message)


def _parsed(line: str, arguments: Mapping[str, Mapping[str, Any]]) -> argparse.Namespace:
    """`arguments` leads from an argument's spellings to its settings."""
    parser = _Parser(add_help=False)
    for spellings, settings in arguments.items():
        parser.add_argument(*spellings.split(), **settings)
    return parser.parse_args(shlex.split(line))


class Console(cmd.Cmd):
    prompt = "tfdbg> "

    def __init__(self) -> None:
        super().__init__()
        self.filters: dict[str, Filter] = {"has_inf_or_nan": has_inf_or_nan}
        self._graph = Graph()
        self._values: dict[Tensor, np.ndarray] = {}
        self._runs = 0
        self._stop_at: float = 0  # the number of the next run to be watched, once the user has been asked
        self._awaited = ""  # the filter that a tensor must pass for the program to stop

    def before_run(self, graph: Graph) -> bool:
        """Whether the coming run is to be watched."""
        self._graph, self._values = graph, {}
        if not self._stop_at:
            self.cmdloop("The program is about to start its first run. Type `run`, or `help`.")
        self._runs += 1
        return self._runs >= self._stop_at

    def after_run(self, values: Mapping[Tensor, Any]) -> None:
        self._values = {tensor: np.asarray(value) for tensor, value in values.items()}
        listed = self._passing(self._awaited) if self._awaited else list(self._values)
        if listed or not self._awaited:
            title = f"Run {self._runs} has {len(listed)} tensors" + f" that pass {self._awaited}" * bool(self._awaited)
            self.cmdloop("\n".join([f"{title}:", *map(self._summary, listed)]))

    def _filter(self, name: str) -> Filter:
        if name not in self.filters:
            raise ValueError(f"there is no tensor filter named '{name}', only {', '.join(self.filters)}")
        return self.filters[name]

    def _passing(self, name: str) -> list[Tensor]:
        passes = self._filter(name)
        return [x for x, value in self._values.items() if passes(Datum(x.name, x.op.name, x.value_index), value)]

    def _summary(self, tensor: Tensor) -> str:
        return f"  {tensor.name}  {tensor.op.type}  {tensor.dtype.name}{list(self._values[tensor].shape)}"

    def onecmd(self, line: str) -> bool:
        try:
            return super().onecmd(line)
        except (LookupError, ValueError, re.error) as error:
            print(f"Error: {error}")
            return False

    def emptyline(self) -> bool:
        return False

    def do_run(self, line: str) -> bool:
        """run [-t TIMES] [-f FILTER]: goes on for one run, for several, or until a tensor passes the filter."""
        given = _parsed(line, {"-t --times": {"type": int, "default": 1}, "-f --till_filter_pass": {"default": ""}})
        if given.till_filter_pass:
            self._filter(given.till_filter_pass)
        self._stop_at, self._awaited = self._runs + max(given.times, 1), given.till_filter_pass
        return True

    def do_list_tensors(self, line: str) -> None:
        """lt [-n PATTERN] [-f FILTER]: lists the tensors of the last run, in the order in which they were made."""
        given = _parsed(line, {"-n --node_name_filter": {"default": ""}, "-f --tensor_filter": {}})
        for tensor in self._passing(given.tensor_filter) if given.tensor_filter else self._values:
            if re.match(given.node_name_filter, tensor.op.name):
                print(self._summary(tensor))

    def do_print_tensor(self, line: str) -> None:
        """pt NAME [-a]: prints a tensor of the last run, and with -a all of its elements."""
        given = _parsed(line, {"name": {}, "-a --all": {"action": "store_true"}})
        tensor = self._graph.get_tensor_by_name(given.name if ":" in given.name else f"{given.name}:0")
        if tensor not in self._values:
            raise ValueError(f"the last run has no value for {tensor.name}")
        print(self._summary(tensor).strip())
        print(np.array2string(self._values[tensor], threshold=sys.maxsize if given.all else None))

    def do_node_info(self, line: str) -> None:
        """ni NAME: shows an op's type, its inputs, and the line that made it."""
        op = self._graph.get_operation_by_name(_parsed(line, {"name": {}}).name.partition(":")[0])
        print(f"{op.name} = {op.type}({', '.join(x.name for x in op.inputs)})")
        print('  made at File "{}", line {}'.format(*op.site))

    def do_exit(self, line: str) -> NoReturn:
        """exit: ends the program."""
        sys.exit("The program was ended in the debugger")

    def do_EOF(self, line: str) -> bool:
        """At the end of the input, the program runs on without the debugger."""
        self._stop_at, self._awaited = float("inf"), ""
        return True

    do_r, do_lt, do_pt, do_ni, do_quit = do_run, do_list_tensors, do_print_tensor, do_node_info, do_exit
