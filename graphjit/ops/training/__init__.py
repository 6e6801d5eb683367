"""The ops that update a variable and its slots in one step, under TF's names: `apply_adam`, `sparse_apply_ftrl`..."""

from graphjit.ops.training import rules
from graphjit.ops.training.forms import WRAPPERS, Rule

globals().update(WRAPPERS)
