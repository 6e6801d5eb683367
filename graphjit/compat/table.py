"""Where TensorFlow's paths lead in graphjit. A path is a dotted name without the leading `tensorflow`.

Most paths need no line here: `tensorflow.x.y` is `graphjit.x.y` if that exists, and a name that TensorFlow also
exports under another public path (`python.ops.math_ops.add` is `tf.add`) is found through that path.
"""

# Top-level packages that are not TensorFlow namespaces.
INTERNAL = {
    "api",
    "autodiff",
    "bench",
    "compiler",
    "formats",
    "graph",
    "kernels",
    "ops",
    "runtime",
    "util",
    "variables",
}

# Paths that are another of graphjit's modules.
ALIASES = {
    "compat.v1": "graphjit",
    "contrib.framework.nest": "graphjit.util.nest",
    "contrib.keras": "graphjit.keras",
    "contrib.learn.datasets.mnist": "graphjit.examples.tutorials.mnist.input_data",
    "contrib.learn.python.learn.datasets.mnist": "graphjit.examples.tutorials.mnist.input_data",
    "python.framework.dtypes": "graphjit.graph.dtypes",
    "python.framework.errors": "graphjit.errors",
    "python.framework.errors_impl": "graphjit.errors",
    "python.keras": "graphjit.keras",
    "python.util.compat": "graphjit.compat",
    "python.util.nest": "graphjit.util.nest",
}

# For the names that TensorFlow has at a path and nowhere in its public API: the modules that define them here.
DEFINED_IN = {
    "contrib.framework": ["graphjit.graph.scopes"],
    "contrib.learn.python.learn.datasets.base": ["graphjit.examples.tutorials.mnist.input_data"],
    "python.framework.common_shapes": ["graphjit.graph.shapes"],
    "python.framework.constant_op": ["graphjit.graph.conversion"],
    "python.framework.ops": ["graphjit.graph"],
    "python.framework.tensor_shape": ["graphjit.graph.shapes", "graphjit.python.shapes"],
    "python.framework.tensor_util": ["graphjit.graph.static"],
    "python.ops.control_flow_ops": ["graphjit.ops.control"],
    "python.ops.init_ops": ["graphjit.variables.initializers"],
    "python.ops.resource_variable_ops": ["graphjit.variables"],
    "python.ops.variables": ["graphjit.variables"],
    "python.training.moving_averages": ["graphjit.train.averages"],
    "python.training.slot_creator": ["graphjit.train.slots"],
}
