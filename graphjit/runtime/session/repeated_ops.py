"""For programs that add ops between runs: finds the earlier op that a new one repeats, whose plans then serve both."""

from __future__ import annotations

from collections.abc import Hashable
from typing import Any

import numpy as np

from graphjit.compiler.lowering.frames import ENTER, EXIT, MERGE, NEXT, SWITCH
from graphjit.compiler.lowering.pruning import Signature
from graphjit.graph import Operation, Tensor, TensorShape

_LARGEST_CONSTANT = 1 << 12  # bytes
_NEVER_SHARED = {"PlaceholderWithDefault", *ENTER, *EXIT, *MERGE, *NEXT, *SWITCH}


def _attr_key(value: Any) -> Hashable:
    if isinstance(value, np.ndarray) and value.nbytes <= _LARGEST_CONSTANT:
        return value.dtype, value.shape, tuple(value.flat) if value.dtype.hasobject else value.tobytes()
    if isinstance(value, tuple):
        return tuple(map(_attr_key, value))
    if isinstance(value, TensorShape):
        return str(value)
    return repr(value) if isinstance(value, float) else value  # repr tells -0.0 from 0.0


class RepeatedOps:
    """An op repeats another if one line of the program made both, from equal inputs and attrs, without state."""

    def __init__(self) -> None:
        self._settled: int | None = None  # the number of ops at the first run
        self._first: dict[Operation, Operation] = {}
        self._by_contents: dict[Hashable, Operation] = {}

    def _tensor(self, tensor: Tensor) -> Tensor:
        return self._first.get(tensor.op, tensor.op).outputs[tensor.value_index]

    def _find_first(self, op: Operation) -> Operation:
        definition = op.definition
        pure = not (definition.stateful or definition.writes_state) and (op.inputs or op.type in ("Const", "NoOp"))
        if not pure or op.control_flow_context is not None or op.type in _NEVER_SHARED:
            return op
        needs = tuple(map(self._tensor, op.inputs)), tuple(self._first.get(x, x) for x in op.control_inputs)
        attrs = tuple((name, _attr_key(value)) for name, value in op.attrs.items())
        try:
            return self._by_contents.setdefault((op.type, op.site, needs, attrs), op)
        except TypeError:  # an attr that is large, or has no hash
            return op

    def earliest(self, signature: Signature) -> Signature:
        roots = [*[tensor.op for tensor in signature.fetches], *signature.targets]
        if not roots:
            return signature
        settled = self._settled = roots[0].graph.version if self._settled is None else self._settled
        new, stack = set(), roots
        while stack:
            op = stack.pop()
            if op._id > settled and op not in new and op not in self._first:
                new.add(op)
                stack += [*[tensor.op for tensor in op.inputs], *op.control_inputs]
        for op in sorted(new, key=lambda op: op._id):
            self._first[op] = self._find_first(op)
        # Feeding a tensor must not feed the tensors that repeat it.
        if any(x.op._id > settled and not x.op.type.startswith("Placeholder") for x in signature.feeds):
            return signature
        targets = tuple(self._first.get(op, op) for op in signature.targets)
        return signature._replace(fetches=tuple(map(self._tensor, signature.fetches)), targets=targets)
