"""Loop variables that start as a reference to a variable.

The condition and the body get the reference, so that they can assign to it. The loop still carries a value, for the
sake of order, and that value takes the reference's place if the body goes on with something else.
"""

from __future__ import annotations

from graphjit.graph import Operation, Tensor, build, control_dependencies


def with_refs(initial: list[Tensor], carried: list[Tensor]) -> list[Tensor]:
    """The carried values, but a reference for each that has started as one."""

    def ref(first: Tensor, value: Tensor) -> Tensor:
        with control_dependencies([value]):
            return build("RefIdentity", first)

    return [ref(first, value) if first.dtype.is_ref else value for first, value in zip(initial, carried)]


def _variable_behind(tensor: Tensor) -> Tensor:
    while tensor.dtype.is_ref and tensor.op.inputs:
        tensor = tensor.op.inputs[0]
    return tensor


def _takes_as_ref(op: Operation, tensor: Tensor) -> bool:
    return any(op.inputs[position] is tensor for position in op.definition.ref_inputs(op))


def _is_assigned(ref: Tensor) -> bool:
    users = [op for op in ref.consumers() if _takes_as_ref(op, ref)]
    return any(op.definition.writes_state or any(map(_is_assigned, op.outputs)) for op in users)


def settle(first: Tensor, returned: Tensor, given: list[tuple[Tensor, Tensor]]) -> bool:
    """Whether the loop variable stays a reference. `given` pairs each reference to it in the loop with its value."""
    if not first.dtype.is_ref:
        return False
    if _variable_behind(returned) is _variable_behind(first):
        return True
    if any(_is_assigned(ref) for ref, _ in given):  # it comes back through a cond, whose results are values
        return False
    for ref, value in given:
        for op in ref.consumers():
            if _takes_as_ref(op, ref):
                raise TypeError(
                    f"{first.name} enters the loop as a reference to a variable, but the body returns {returned.name}"
                    " for it. To carry its value, pass tf.identity of it"
                )
            op._update_input(op.inputs.index(ref), value)
    return False
