"""`tf.contrib.eager`, as far as it works while a graph is being built."""

from graphjit.graph.specs import TensorSpec
from graphjit.library.autodiff import custom_gradient
from graphjit.library.autodiff.gradient_tape import GradientTape
from graphjit.library.config import experimental_list_devices as list_devices
from graphjit.library.functions.function import function
from graphjit.library.functions.py_function import py_function as py_func
from graphjit.library.internal.context import num_gpus
from graphjit.library.internal.eager import defun, gradients_function
from graphjit.library.internal.eager import implicit_grad as implicit_gradients
from graphjit.library.internal.eager import implicit_val_and_grad as implicit_value_and_gradients
from graphjit.library.internal.eager import val_and_grad_function as value_and_gradients_function
from graphjit.library.internal.testing import run_all_in_graph_and_eager_modes as run_all_tests_in_graph_and_eager_modes
from graphjit.library.internal.testing import run_in_graph_and_eager_modes as run_test_in_graph_and_eager_modes
from graphjit.library.modes import enable_eager_execution, executing_eagerly
from graphjit.library.modes import executing_eagerly as in_eager_mode
from graphjit.library.tracking.base import AutoTrackable as Checkpointable
from graphjit.library.tracking.checkpoint import Checkpoint
from graphjit.library.variables import ResourceVariable as Variable
from graphjit.library.variables import make_template
from graphjit.tf._namespace import publish

__all__ = [
    "Checkpoint", "Checkpointable", "GradientTape", "TensorSpec", "Variable", "custom_gradient", "defun",
    "enable_eager_execution", "executing_eagerly", "function", "gradients_function", "implicit_gradients",
    "implicit_value_and_gradients", "in_eager_mode", "list_devices", "make_template", "num_gpus", "py_func",
    "run_all_tests_in_graph_and_eager_modes", "run_test_in_graph_and_eager_modes", "value_and_gradients_function",
]  # fmt: skip

publish(__name__)
