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
    "control_flow",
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
    "contrib.data": "graphjit.data.experimental",
    "contrib.framework.nest": "graphjit.util.nest",
    "contrib.keras": "graphjit.keras",
    "contrib.learn.datasets.mnist": "graphjit.examples.tutorials.mnist.input_data",
    "contrib.learn.python.learn.datasets.mnist": "graphjit.examples.tutorials.mnist.input_data",
    "python.framework.dtypes": "graphjit.graph.dtypes",
    "python.framework.errors": "graphjit.errors",
    "python.framework.errors_impl": "graphjit.errors",
    "python.keras": "graphjit.keras",
    "python.platform.app": "graphjit.app",
    "python.platform.flags": "graphjit.flags",
    "python.saved_model.constants": "graphjit.saved_model.constants",
    "python.saved_model.signature_constants": "graphjit.saved_model.signature_constants",
    "python.saved_model.tag_constants": "graphjit.saved_model.tag_constants",
    "python.util.compat": "graphjit.compat",
    "python.util.nest": "graphjit.util.nest",
}

# TensorFlow's generated modules. Each is the one module that has all the message classes.
ALIASES |= {
    f"{package}.{name}_pb2": "graphjit.formats.protos"
    for package, names in {
        "core.example": "example feature",
        "core.framework": "attr_value device_attributes function graph node_def op_def step_stats summary tensor"
        " tensor_shape tensor_slice types variable versions",
        "core.protobuf": "config control_flow meta_graph queue_runner rewriter_config saved_model saver tensor_bundle",
        "core.util": "event",
        "python.training": "checkpoint_state",
    }.items()
    for name in names.split()
}

# The message classes of each public namespace. They are taken from graphjit.formats.protos when first asked for.
MESSAGES = {
    "": "AttrValue ConfigProto Event GPUOptions GraphDef GraphOptions HistogramProto LogMessage MetaGraphDef"
    " NameAttrList NodeDef OptimizerOptions RunMetadata RunOptions SessionLog Summary SummaryMetadata TensorInfo",
    "summary": "Event SessionLog Summary SummaryDescription TaggedRunMetadata",
    "train": "BytesList ClusterDef Example Feature FeatureList FeatureLists Features FloatList Int64List JobDef"
    " SaverDef SequenceExample",
}

# For the names that TensorFlow has at a path and nowhere in its public API: the modules that define them here.
DEFINED_IN = {
    "contrib.factorization.python.ops.clustering_ops": ["graphjit.contrib.factorization"],
    "contrib.framework": ["graphjit.graph.scopes", "graphjit.control_flow", "graphjit.train.checkpoints"],
    "contrib.learn.python.learn.datasets.base": ["graphjit.examples.tutorials.mnist.input_data"],
    "python.framework.common_shapes": ["graphjit.graph.shapes"],
    "python.framework.constant_op": ["graphjit.graph.conversion"],
    "python.framework.meta_graph": ["graphjit.formats.meta_graph"],
    "python.framework.ops": ["graphjit.graph", "graphjit.graph.scopes", "graphjit.formats.collection_defs"],
    "python.framework.smart_cond": ["graphjit.control_flow"],
    "python.framework.tensor_shape": ["graphjit.graph.shapes", "graphjit.python.shapes"],
    "python.framework.tensor_util": ["graphjit.graph.static"],
    "python.lib.io.file_io": ["graphjit.io.handles"],
    "python.ops.confusion_matrix": ["graphjit.losses.alignment"],
    "python.ops.control_flow_ops": ["graphjit.ops.control", "graphjit.control_flow"],
    "python.ops.distributions.special_math": ["graphjit.distributions.special_math"],
    "python.ops.distributions.util": ["graphjit.contrib.distributions.functions", "graphjit.distributions.parameters"],
    "python.ops.gen_math_ops": ["graphjit.ops.math.floats"],
    "python.ops.init_ops": ["graphjit.variables.initializers"],
    "python.ops.io_ops": ["graphjit.ops.persistence"],
    "python.ops.metrics_impl": ["graphjit.metrics.streaming"],
    "python.ops.resource_variable_ops": ["graphjit.variables"],
    "python.ops.variables": ["graphjit.variables"],
    "python.ops.weights_broadcast_ops": ["graphjit.losses.alignment"],
    "python.saved_model.loader_impl": ["graphjit.saved_model.loader"],
    "python.training.checkpoint_utils": ["graphjit.train.checkpoints"],
    "python.training.moving_averages": ["graphjit.train.averages"],
    "python.training.slot_creator": ["graphjit.train.slots"],
}
