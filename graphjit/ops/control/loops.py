"""The ops that make a loop out of dataflow. The compiler knows them by type, and lowers a loop's ops itself.

A value goes Enter -> Merge -> Switch, and then either round through the body and NextIteration to the Merge, or out
through Exit. Loops are differentiated whole (library.autodiff), so these ops have no gradients of their own either.
"""

from __future__ import annotations

from typing import Any

from graphjit.graph import (
    ANY,
    SCALAR,
    UNKNOWN,
    OpDef,
    Operation,
    TensorShape,
    attr,
    build,
    constant_value,
    convert_to_tensor,
    op,
)
from graphjit.ops.control.branches import has_parts

_FRAME: dict[str, Any] = {
    "T": attr.Type(ANY),
    "frame_name": attr.String(),
    "is_constant": attr.Bool(False),
    "parallel_iterations": attr.Int(10),
}


class _LoopOp(OpDef):
    def lower(self, ctx: Any, x: Any) -> None:
        raise ctx.fail("it is not inside a loop")


@op("Enter", inputs="data: T", outputs="output: T", **_FRAME)
@op("RefEnter", inputs="data: Ref(T)", outputs="output: Ref(T)", **_FRAME)
class Enter(OpDef):
    keeps_refs = True
    folds_for_shapes_only = True

    def shape(self, op: Operation) -> TensorShape:
        return op.inputs[0].shape if op.attrs["is_constant"] else UNKNOWN

    def constant(self, op: Operation) -> Any:
        return constant_value(op.inputs[0]) if op.attrs["is_constant"] else None


@op("Exit", inputs="data: T", outputs="output: T", T=attr.Type(ANY))
@op("RefExit", inputs="data: Ref(T)", outputs="output: Ref(T)", T=attr.Type(ANY))
@op("NextIteration", inputs="data: T", outputs="output: T", T=attr.Type(ANY))
@op("RefNextIteration", inputs="data: Ref(T)", outputs="output: Ref(T)", T=attr.Type(ANY))
class Onward(_LoopOp):
    def shape(self, op: Operation) -> TensorShape:
        return op.inputs[0].shape


@op("LoopCond", inputs="input: bool", outputs="output: bool")
class LoopCond(_LoopOp):
    differentiable = False

    def shape(self, op: Operation) -> TensorShape:
        op.inputs[0].shape.assert_has_rank(0)
        return SCALAR


@op("ControlTrigger")
class ControlTrigger(OpDef):
    """A NoOp that runs even if its control inputs lie in a branch that is not taken."""


def _passed(op_type: str, data: Any, name: str | None, keeps_ref: bool = True, **attrs: Any) -> Any:
    if has_parts(data):
        return data._with_components([_passed(op_type, part, name, keeps_ref, **attrs) for part in data._components()])
    data = convert_to_tensor(data, as_ref=True)
    return build("Ref" * (keeps_ref and data.dtype.is_ref) + op_type, data, name=name, **attrs)


# These serve programs that wire a loop by hand, and have TensorFlow's names.
def _Enter(
    data: Any, frame_name: str, is_constant: bool = False, parallel_iterations: int = 10, use_ref: bool = True,
    use_input_shape: bool = True, name: str | None = None,
) -> Any:  # fmt: skip
    attrs = {"frame_name": frame_name, "is_constant": is_constant, "parallel_iterations": parallel_iterations}
    entered = _passed("Enter", data, name, use_ref, **attrs)
    if use_input_shape and not has_parts(data):
        entered.set_shape(entered.op.inputs[0].shape)
    return entered


def _Identity(data: Any, name: str | None = None) -> Any:
    return _passed("Identity", data, name)


def _NextIteration(data: Any, name: str | None = None) -> Any:
    return _passed("NextIteration", data, name)


def exit(data: Any, name: str | None = None) -> Any:
    return _passed("Exit", data, name)
