"""Assert and CheckNumerics. Both fuse like elementwise ops; the text of the error is made only when one fails."""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import Any

import numpy as np

from graphjit.compiler import prim
from graphjit.compiler.ir.nodes import Node
from graphjit.compiler.lowering import Lowering
from graphjit.graph import (
    ALL,
    FLOATS,
    OpDef,
    Operation,
    Tensor,
    TensorShape,
    attr,
    build,
    convert_n_to_tensor,
    convert_to_tensor,
    get_default_graph,
    int32,
    is_tensor,
    name_scope,
    op,
    string,
)
from graphjit.ops.control.ordering import group, with_dependencies

_ESCAPES = {ord(raw): "\\" + letter for raw, letter in zip("\n\r\t\"'\\", "nrt\"'\\")}


def element_text(value: Any) -> str:
    if isinstance(value, bytes):
        return "".join(_ESCAPES.get(byte) or (chr(byte) if 32 <= byte < 127 else f"\\{byte:03o}") for byte in value)
    if not isinstance(value, np.floating):
        return str(int(value))
    kind, short, exact = (np.float64, 15, 17) if value.dtype == np.float64 else (np.float32, 6, 9)
    text = f"{float(value):.{short}g}"
    return text if kind(text) == kind(value) else f"{float(value):.{exact}g}"


def summarized(array: np.ndarray, limit: int) -> str:
    """The first `limit` elements, or all if it is negative, with the brackets and dots that TF prints."""
    count = array.size if limit < 0 else min(limit, array.size)
    width = array.shape[-1] if array.ndim else 1
    blocks = [math.prod(array.shape[axis:]) for axis in range(1, array.ndim)]
    parts = []
    for position, value in enumerate(array.flat[:count]):
        opened = sum(position % block == 0 for block in blocks)
        parts += ["]" * opened * bool(position), "[" * opened, " " * bool(position % width), element_text(value)]
    if count and blocks:
        parts += ["..." * bool(count % width), "]" * len(blocks)]
    return "".join(parts) + "..." * (count < array.size)


@op("Assert", inputs="condition: bool, data: T", T=attr.Types(ALL), summarize=attr.Int(3))
class AssertOp(OpDef):
    stateful = True
    differentiable = False

    def shape(self, op: Operation) -> list[TensorShape]:
        if not op.attrs["T"]:
            raise ValueError("data must hold at least one value")
        return []

    def lower(self, ctx: Lowering, condition: Node, data: list[Node]) -> None:
        ctx.require(condition.rank == 0, "the condition must be a scalar, but has shape {}", condition.shape)
        limit = ctx.attr("summarize")

        def describe(*arrays: np.ndarray) -> str:
            return "assertion failed: " + " ".join(f"[{summarized(array, limit)}]" for array in arrays)

        prim.check(~condition, describe, *data)


def Assert(condition: Any, data: Iterable[Any], summarize: int | None = None, name: str | None = None) -> Operation:
    """An op that fails unless `condition` is true, and then shows `summarize` elements of each item of `data`."""
    items = list(data)
    with name_scope(name, "Assert", [condition, items]):
        # Seeds depend on the count of ops. TensorFlow converts the items twice, and for most types adds a branch.
        is_guarded = any(x.dtype not in (string, int32) for x in convert_n_to_tensor(items))
        check = build("Assert", condition, items, summarize=summarize)
        if is_guarded:
            check.graph.count_omitted(8 + len({check.inputs[0], *(x for x in items if is_tensor(x))}))
        return check


@op("CheckNumerics", inputs="tensor: T", outputs="output: T", T=attr.Type(FLOATS), message=attr.String())
class CheckNumerics(OpDef):
    def shape(self, op: Operation) -> TensorShape:
        return op.inputs[0].shape

    def gradient(self, op: Operation, grad: Any) -> list[Any]:
        return [check_numerics(grad, f"The gradient is not finite. {op.attrs['message']}")]

    def lower(self, ctx: Lowering, x: Node) -> Node:
        message = ctx.attr("message")

        def describe(values: np.ndarray) -> str:
            found = [word for word, test in (("Inf", np.isinf), ("NaN", np.isnan)) if test(values).any()]
            return f"{message} : Tensor had {' and '.join(found)} values"

        prim.check(~(prim.absolute(x) < math.inf), describe, x)
        return x


def check_numerics(tensor: Any, message: str, name: str | None = None) -> Tensor:
    """`tensor`, but the run fails with `message` if it holds NaN or an infinity."""
    return build("CheckNumerics", tensor, message=message, name=name)


def verify_tensor_all_finite(
    t: Any = None, msg: str | None = None, name: str | None = None, x: Any = None, message: str | None = None
) -> Tensor:
    """`check_numerics` as a control dependency, so that gradients go unchecked. `t` and `msg` are older names."""
    if (t is not None and x is not None) or (msg is not None and message is not None):
        raise ValueError("Give only one of t and x, and only one of msg and message")
    value, text = x if t is None else t, message if msg is None else msg
    with name_scope(name, "VerifyFinite", [value]):
        tensor = convert_to_tensor(value, name="x")
        return with_dependencies([build("CheckNumerics", tensor, message=text)], tensor)


def add_check_numerics_ops() -> Operation:
    """An op that computes and checks every floating point tensor that the default graph has so far."""
    tensors = [x for member in get_default_graph().get_operations() for x in member.outputs if x.dtype in FLOATS]
    if any(x.op.control_flow_context is not None for x in tensors):
        raise ValueError("add_check_numerics_ops cannot check a graph that has a cond or a loop")
    return group([check_numerics(x, x.name) for x in tensors])
