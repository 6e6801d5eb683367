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
    "distributed",
    "formats",
    "graph",
    "horovod",
    "kernels",
    "ops",
    "recurrent",
    "runtime",
    "util",
    "variables",
}

# Paths that are another of graphjit's modules.
ALIASES = {
    "compat.v1": "graphjit",
    "contrib.data": "graphjit.library.data.experimental",
    "contrib.framework.nest": "graphjit.util.nest",
    "contrib.framework.python.framework.checkpoint_utils": "graphjit.library.train.checkpoints",
    "contrib.framework.python.ops.arg_scope": "graphjit.library.contrib.framework.arguments",
    "contrib.framework.python.ops.variables": "graphjit.library.contrib.framework",
    "contrib.keras": "graphjit.library.keras",
    "contrib.keras.api.keras": "graphjit.library.keras",
    "contrib.layers.python.layers": "graphjit.library.contrib.layers",
    "contrib.layers.python.layers.layers": "graphjit.library.contrib.layers",
    "contrib.learn.datasets.mnist": "graphjit.examples.tutorials.mnist.input_data",
    "contrib.learn.python.learn": "graphjit.library.contrib.learn",
    "contrib.learn.python.learn.datasets.mnist": "graphjit.examples.tutorials.mnist.input_data",
    "contrib.losses.python.losses.loss_ops": "graphjit.library.contrib.losses",
    "contrib.metrics.python.ops.metric_ops": "graphjit.library.contrib.metrics",
    "contrib.slim.python.slim": "graphjit.library.contrib.slim",
    "contrib.training.python.training.hparam": "graphjit.library.contrib.training.hparam",
    "contrib.training.python.training.training": "graphjit.library.contrib.training.gradients",
    "python.framework.dtypes": "graphjit.graph.dtypes",
    "python.framework.errors": "graphjit.errors",
    "python.framework.errors_impl": "graphjit.errors",
    "python.keras": "graphjit.library.keras",
    "python.ops.rnn": "graphjit.library.recurrent",
    "python.ops.rnn_cell": "graphjit.library.recurrent",
    "python.ops.rnn_cell_impl": "graphjit.library.recurrent",
    "python.platform.app": "graphjit.library.app",
    "python.platform.flags": "graphjit.library.flags",
    "python.saved_model.constants": "graphjit.library.saved_model.constants",
    "python.saved_model.signature_constants": "graphjit.library.saved_model.signature_constants",
    "python.saved_model.tag_constants": "graphjit.library.saved_model.tag_constants",
    "python.util.compat": "graphjit.compat",
    "python.util.nest": "graphjit.util.nest",
}

# The libraries that are public namespaces.
ALIASES |= {
    name: f"graphjit.library.{name}"
    for name in (
        "config",
        "contrib",
        "data",
        "distributions",
        "estimator",
        "image",
        "io",
        "keras",
        "layers",
        "linalg",
        "losses",
        "metrics",
        "saved_model",
        "summary",
        "train",
        "app",
        "flags",
        "gfile",
        "graph_util",
    )
}

# TensorFlow's files for these libraries. Each is the whole library here, private names included.
ALIASES |= {
    f"contrib.{library}.python.ops.{name}": f"graphjit.library.contrib.{library}"
    for library, names in {
        "crf": "crf",
        "legacy_seq2seq": "seq2seq",
        "rnn": "core_rnn_cell fused_rnn_cell gru_ops lstm_ops rnn rnn_cell",
        "seq2seq": "attention_wrapper basic_decoder beam_search_decoder beam_search_ops decoder helper loss",
    }.items()
    for name in names.split()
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
    "": ["graphjit.ops.strings", "graphjit.ops.queues"],  # public, but loaded only by the programs that use them
    "contrib.factorization.python.ops.clustering_ops": ["graphjit.library.contrib.factorization"],
    "contrib.framework": ["graphjit.graph.scopes", "graphjit.library.control_flow", "graphjit.library.train.checkpoints"],
    "contrib.framework.python.framework": ["graphjit.library.train.checkpoints"],
    "contrib.framework.python.ops": ["graphjit.library.contrib.framework", "graphjit.graph.scopes"],
    "contrib.learn.python.learn.estimators.model_fn": ["graphjit.library.contrib.learn.modes"],
    "io": ["graphjit.library.train.producers"],
    "python.framework.common_shapes": ["graphjit.graph.shapes"],
    "python.framework.constant_op": ["graphjit.graph.conversion"],
    "python.framework.meta_graph": ["graphjit.formats.meta_graph"],
    "python.framework.ops": ["graphjit.graph", "graphjit.graph.scopes", "graphjit.formats.collection_defs"],
    "python.framework.smart_cond": ["graphjit.library.control_flow"],
    "python.framework.tensor_shape": ["graphjit.graph.shapes", "graphjit.python.shapes"],
    "python.framework.tensor_util": ["graphjit.graph.static"],
    "python.lib.io.file_io": ["graphjit.library.io.handles"],
    "python.ops.confusion_matrix": ["graphjit.library.losses.alignment"],
    "python.ops.control_flow_ops": ["graphjit.ops.control", "graphjit.library.control_flow"],
    "python.ops.distributions.special_math": ["graphjit.library.distributions.special_math"],
    "python.ops.distributions.util": ["graphjit.library.contrib.distributions.functions", "graphjit.library.distributions.parameters"],
    "python.ops.gen_math_ops": ["graphjit.ops.math.floats"],
    "python.ops.init_ops": ["graphjit.library.variables.initializers"],
    "python.ops.io_ops": ["graphjit.ops.persistence"],
    "python.ops.metrics_impl": ["graphjit.library.metrics.streaming"],
    "python.ops.lookup_ops": ["graphjit.ops.lookup"],
    "python.ops.resource_variable_ops": ["graphjit.library.variables"],
    "python.ops.sparse_ops": ["graphjit.ops.sparse"],
    "python.ops.string_ops": ["graphjit.ops.strings"],
    "python.ops.variables": ["graphjit.library.variables"],
    "python.ops.weights_broadcast_ops": ["graphjit.library.losses.alignment"],
    "python.saved_model.loader_impl": ["graphjit.library.saved_model.loader"],
    "python.training.checkpoint_utils": ["graphjit.library.train.checkpoints"],
    "python.training.moving_averages": ["graphjit.library.train.averages"],
    "python.training.slot_creator": ["graphjit.library.train.slots"],
    "python.training.training_ops": ["graphjit.ops.training"],
    "train": ["graphjit.library.train.producers", "graphjit.library.train.batching"],
}
