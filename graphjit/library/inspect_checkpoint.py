"""Prints what a checkpoint holds: `python -m graphjit.python.tools.inspect_checkpoint --file_name PREFIX`."""

from __future__ import annotations

import argparse
import ast
import math
import re
import sys
from collections.abc import Sequence
from typing import Any

import numpy as np

from graphjit import errors
from graphjit.formats.files import Path
from graphjit.library.train.checkpoints import CheckpointReader


def _show(file_name: Path, tensor_name: str | None, all_tensors: bool, all_tensor_names: bool, exclude: str) -> None:
    reader = CheckpointReader(file_name)
    shapes = reader.get_variable_to_shape_map()
    everything = all_tensors or all_tensor_names
    names = sorted(shapes) if everything else [tensor_name] if tensor_name else []
    for name in names:
        print("tensor_name: ", name)
        if all_tensors or not everything:
            print(reader.get_tensor(name))
    if not everything and not tensor_name:
        print(reader.debug_string().decode())
    total = sum(map(math.prod, shapes.values()))
    if exclude:
        left_out = [math.prod(shape) for name, shape in shapes.items() if re.search(exclude, name)]
        print(f"# Excluding {len(left_out)} tensors ({sum(left_out)} params) that match {exclude} when counting.")
        total -= sum(left_out)
    print(f"# Total number of params: {total}")


def print_tensors_in_checkpoint_file(
    file_name: Path,
    tensor_name: str | None,
    all_tensors: bool,
    all_tensor_names: bool = False,
    count_exclude_pattern: str = "",
) -> None:
    """Prints every value, every name, one value, or else the dtypes and shapes. A failure is printed, not raised."""
    try:
        _show(file_name, tensor_name, all_tensors, all_tensor_names, count_exclude_pattern)
    except errors.OpError as error:
        print(error)


def _truth(text: str) -> bool:
    if text.lower() not in ("true", "false", "1", "0"):
        raise argparse.ArgumentTypeError(f"expected true or false, not {text!r}")
    return text.lower() in ("true", "1")


def _print_option(text: str) -> tuple[str, Any]:
    key, _, value = text.partition("=")
    try:
        option: dict[str, Any] = {
            key: value if isinstance(dict(np.get_printoptions())[key], str) else ast.literal_eval(value)
        }
        with np.printoptions(**option):
            return key, option[key]
    except (KeyError, SyntaxError, TypeError, ValueError):
        raise argparse.ArgumentTypeError(f"{text!r} is not NAME=VALUE for numpy.set_printoptions") from None


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="inspect_checkpoint", description="Prints what a checkpoint holds.")
    switch: dict[str, Any] = {"nargs": "?", "const": True, "default": False, "type": _truth, "metavar": "BOOL"}
    parser.add_argument("--file_name", required=True, metavar="PREFIX", help="the files' name, without .index")
    parser.add_argument("--tensor_name", metavar="NAME", help="print this tensor's value")
    parser.add_argument("--all_tensors", **switch, help="print every value")
    parser.add_argument("--all_tensor_names", **switch, help="print every name")
    parser.add_argument("--count_exclude_pattern", default="", metavar="REGEX", help="names to leave out of the total")
    parser.add_argument(
        "--printoptions", nargs="*", default=[], type=_print_option, metavar="NAME=VALUE", help="NumPy's print options"
    )
    given = parser.parse_args(arguments)
    try:
        with np.printoptions(**dict(given.printoptions)):
            choices = given.tensor_name, given.all_tensors, given.all_tensor_names
            _show(given.file_name, *choices, given.count_exclude_pattern)
    except (errors.OpError, re.error) as error:
        print(error, file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
