"""Lets shape rules see through arithmetic on constants, by running an op's own lowering on them."""

from __future__ import annotations

import numpy as np

from graphjit import errors
from graphjit.compiler import prim
from graphjit.compiler.lowering import Lowering
from graphjit.compiler.nodes import Observations
from graphjit.compiler.state import State
from graphjit.graph import OpDef, Operation, constant_value


class Foldable(OpDef):
    """A pure op with one output. An op that would fail has no constant value, and fails when it is run."""

    folds_for_shapes_only = True

    def constant(self, op: Operation) -> np.ndarray | None:
        values = []
        for tensor in op.inputs:
            value = constant_value(tensor)
            if value is None:
                return None
            values.append(value)
        ctx = Lowering(State(), Observations(), {}, dry=True)
        ctx.op = ctx.program.origin = op
        try:
            result = self.lower(ctx, *self.group([ctx.constant(value) for value in values], op.attrs))
        except errors.OpError:
            return None
        return None if ctx.program.effects else prim.constant_value(result)
