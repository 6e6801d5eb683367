"""Simplifies a frozen graph's file for serving."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Sequence

from graphjit.formats import protos
from graphjit.formats.messages import read_message, write_message
from graphjit.library.tools import optimize_for_inference_lib
from graphjit.library.tools.arguments import SWITCH, exit_status, names


def _optimize(given: argparse.Namespace) -> None:
    graph_def, dtypes = read_message(protos.GraphDef, given.input, "node"), list(map(int, given.placeholder_type_enum))
    ends = given.input_names, given.output_names
    result = optimize_for_inference_lib.optimize_for_inference(graph_def, *ends, dtypes if dtypes[1:] else dtypes[0])
    write_message(result, given.output, as_text=not given.frozen_graph)


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="optimize_for_inference", description=__doc__)
    parser.add_argument("--input", required=True, metavar="FILE")
    parser.add_argument("--output", required=True, metavar="FILE")
    parser.add_argument("--input_names", type=names, default=[])
    parser.add_argument("--output_names", type=names, required=True)
    parser.add_argument("--placeholder_type_enum", type=names, default=["1"], help="the inputs' dtypes; 1 is float32")
    parser.add_argument("--frozen_graph", default=True, **SWITCH, help="write binary, and not text")
    parser.add_argument("--toco_compatible", default=False, **SWITCH, help="has no effect")
    given = parser.parse_args(arguments)
    return exit_status(lambda: _optimize(given))


if __name__ == "__main__":
    sys.exit(main())
