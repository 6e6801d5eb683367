"""Branches and loops at the Graph level, in TensorFlow 1.14's dataflow form: Switch, Merge, Enter and the rest."""

from graphjit.library.control_flow.conditionals import (
    case,
    cond,
    smart_case,
    smart_cond,
    smart_constant_value,
    switch_case,
)
from graphjit.library.control_flow.contexts import Branch as CondContext
from graphjit.library.control_flow.contexts import Context as ControlFlowContext
from graphjit.library.control_flow.contexts import Loop as WhileContext
from graphjit.library.control_flow.functional import foldl, foldr, map_fn, scan
from graphjit.library.control_flow.loops import while_loop
from graphjit.library.control_flow.tensor_array import TensorArray
