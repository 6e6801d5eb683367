"""`Abort`. TensorFlow ends the process; a graph from a file may not do that here, so the run fails instead."""

from __future__ import annotations

import numpy as np

from graphjit import errors
from graphjit.compiler import prim
from graphjit.compiler.lowering import Lowering
from graphjit.graph import OpDef, attr, op


@op("Abort", error_msg=attr.String(default=""), exit_without_error=attr.Bool(False))
class Abort(OpDef):
    stateful = calls_out = True

    def lower(self, ctx: Lowering) -> None:
        cause = f"the graph asks to end the process: {ctx.attr('error_msg')}"

        def abort() -> list[np.ndarray]:
            raise errors.AbortedError(None, None, cause)

        prim.host(ctx.program, abort, [], [], stateful=True)
