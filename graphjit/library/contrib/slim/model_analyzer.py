"""Sizes of a model's variables and activations, printed in TensorFlow's format."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from graphjit.graph import Graph


def tensor_description(var: Any) -> str:
    """Such as "(float32 3x4)"."""
    return f"({var.dtype.name} {'x'.join(map(str, var.shape))})"


def _size(tensor: Any) -> int:
    return tensor.shape.num_elements() or 0


def _heading(text: str) -> None:
    print("-" * 9, text, "-" * 9, sep="\n")


def analyze_ops(graph: Graph, print_info: bool = False) -> int:
    """The number of elements in the outputs whose shapes are known."""
    sizes = {op: sum(map(_size, op.outputs)) for op in graph.get_operations()}
    if print_info:
        _heading("Operations: name -> (type shapes) [size]")
        for op, size in sizes.items():
            shapes = ", ".join(tensor_description(output) for output in op.outputs if output.shape.rank is not None)
            print(op.name, "\t->", shapes, f"[{size}]")
    return sum(sizes.values())


def analyze_vars(variables: Iterable[Any], print_info: bool = False) -> tuple[int, int]:
    """The variables' number of elements, and of bytes."""
    rows = [(variable, _size(variable), _size(variable) * variable.dtype.size) for variable in variables]
    elements, total_bytes = sum(row[1] for row in rows), sum(row[2] for row in rows)
    if print_info:
        _heading("Variables: name (type shape) [size]")
        for variable, size, nbytes in rows:
            print(variable.name, tensor_description(variable), f"[{size}, bytes: {nbytes}]")
        print(f"Total size of variables: {elements}\nTotal bytes of variables: {total_bytes}")
    return elements, total_bytes
