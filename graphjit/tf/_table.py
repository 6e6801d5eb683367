"""Where the namespaces that have no file, such as `tensorflow.python.…`, find their contents.

A key is a dotted path without the leading `tensorflow`. A value names modules below `graphjit`, of which the first that
has a name wins. Most paths need no line here: a name that TensorFlow also exports publicly (`python.ops.math_ops.add`
is `tf.add`) is found through its public name.
"""

# These paths give the very module.
SAME_MODULES = {"python.platform.app": "tf.app", "python.platform.flags": "tf.flags"}

# These paths hold all that the modules define, private names included. The paths below them follow the submodules.
WHOLE_MODULES = {
    "contrib.cudnn_rnn.python.layers.cudnn_rnn": "library.contrib.cudnn_rnn.layers library.contrib.cudnn_rnn.functions",
    "contrib.cudnn_rnn.python.ops.cudnn_rnn_ops": (
        "library.contrib.cudnn_rnn.functions library.contrib.cudnn_rnn.saveables library.contrib.cudnn_rnn.cells"
    ),
    "contrib.framework.python.framework.checkpoint_utils": "library.train.checkpoints",
    "contrib.framework.python.ops": "tf.contrib.framework",
    "contrib.framework.python.ops.arg_scope": "library.contrib.framework.arguments",
    "contrib.framework.python.ops.audio_ops": "ops.speech.audio",
    "contrib.framework.python.ops.variables": "tf.contrib.framework",
    "contrib.keras": "tf.keras",
    "contrib.keras.api.keras": "tf.keras",
    "contrib.layers.python.layers": "tf.contrib.layers library.contrib.layers",
    "contrib.layers.python.layers.layers": "tf.contrib.layers",
    "contrib.learn.python.learn": "tf.contrib.learn",
    "contrib.losses.python.losses.loss_ops": "tf.contrib.losses library.contrib.losses",
    "contrib.memory_stats.python.ops.memory_stats_ops": "ops.memory_stats",
    "contrib.metrics.python.ops.metric_ops": "tf.contrib.metrics",
    "contrib.slim.encoders": "library.contrib.layers.encoders",
    "contrib.slim.initializers": "library.contrib.layers.initializers",
    "contrib.slim.nest": "util.nest",
    "contrib.slim.normalization": "library.contrib.layers.normalization",
    "contrib.slim.optimizers": "library.contrib.layers.optimizers",
    "contrib.slim.python.slim": "tf.contrib.slim library.contrib.slim",
    "contrib.slim.regularizers": "library.contrib.layers.regularizers",
    "contrib.slim.utils": "library.contrib.layers.utils",
    "contrib.tpu.python.tpu.error_handling": "library.tpu.context",
    "contrib.tpu.python.tpu.tpu": "library.tpu.hardware library.tpu.replicas",
    "contrib.tpu.python.tpu.tpu_config": "library.tpu.config",
    "contrib.tpu.python.tpu.tpu_context": "library.tpu.context",
    "contrib.tpu.python.tpu.tpu_estimator": "library.tpu.estimator",
    "contrib.tpu.python.tpu.tpu_function": "library.tpu.replicas",
    "contrib.tpu.python.tpu.util": "library.tpu.config",
    "contrib.training.python.training.evaluation": "library.contrib.training.evaluation library.train.evaluation",
    "contrib.training.python.training.hparam": "library.contrib.training.hparam",
    "contrib.training.python.training.training": "library.contrib.training.gradients",
    "python.client.device_lib": "library.device_lib",
    "python.client.timeline": "library.timeline",
    "python.estimator.estimator": "library.estimator.estimator",
    "python.estimator.export.export": "library.estimator.export",
    "python.estimator.export.export_output": "library.estimator.export",
    "python.estimator.model_fn": "library.estimator.model_fn",
    "python.estimator.run_config": "library.estimator.run_config",
    "python.estimator.util": "library.estimator.calling",
    "python.framework.dtypes": "graph.dtypes",
    "python.framework.errors": "errors",
    "python.framework.errors_impl": "errors",
    "python.keras": "tf.keras library.keras",
    "python.ops.gen_checkpoint_ops": "ops.persistence.remapping",
    "python.ops.nccl_ops": "library.nccl",
    "python.ops.rnn": "library.recurrent",
    "python.ops.rnn_cell": "library.recurrent",
    "python.ops.rnn_cell_impl": "library.recurrent",
    "python.ops.summary_op_util": "ops.summaries.wrappers",
    "python.ops.summary_ops_v2": "library.summary.recording library.contrib.summary",
    "python.pywrap_tensorflow": "library.train.checkpoints library.summary.events_writer",
    "python.saved_model.constants": "library.saved_model.constants",
    "python.saved_model.signature_constants": "library.saved_model.signature_constants",
    "python.saved_model.tag_constants": "library.saved_model.tag_constants",
    "python.tools.inspect_checkpoint": "library.inspect_checkpoint",
    "python.tpu.error_handling": "library.tpu.context",
    "python.tpu.tpu": "library.tpu.hardware library.tpu.replicas",
    "python.tpu.tpu_config": "library.tpu.config",
    "python.tpu.tpu_context": "library.tpu.context",
    "python.tpu.tpu_estimator": "library.tpu.estimator",
    "python.tpu.tpu_function": "library.tpu.replicas",
    "python.tpu.util": "library.tpu.config",
    "python.training.checkpoint_ops": "library.train.remapping",
    "python.training.evaluation": "library.train.evaluation",
    "python.training.saver": (
        "library.train.saver library.train.saver_ops library.train.saveables formats.checkpoint.state"
    ),
    "python.training.saving.saveable_object": "library.train.saveables",
    "python.training.saving.saveable_object_util": "library.train.saveables library.train.saver_ops",
    "python.training.warm_starting_util": "library.train.warm_starting",
    "python.util.compat": "compat",
    "python.util.nest": "util.nest",
}

# TensorFlow splits these libraries into files differently, so each of its files is the whole library here.
WHOLE_MODULES |= {
    f"contrib.{library}.python.ops.{name}": f"tf.contrib.{library} library.contrib.{library}"
    for library, names in {
        "crf": "crf",
        "legacy_seq2seq": "seq2seq",
        "rnn": "core_rnn_cell fused_rnn_cell gru_ops lstm_ops rnn rnn_cell",
        "seq2seq": "attention_wrapper basic_decoder beam_search_decoder beam_search_ops decoder helper loss",
    }.items()
    for name in names.split()
}

# These paths take from the modules only the names that TensorFlow has there, and that have no public name.
DEFINED_IN = {
    "compat.v2": "library.v2.core",
    "compat.v2.initializers": "library.v2.initializers",
    "compat.v2.math": "library.v2.core",
    "compat.v2.summary": "library.summary.v2",
    "compat.v2.summary.experimental": "library.summary.recording",
    "compat.v2.test": "library.v2.testing",
    "contrib.cudnn_rnn.python.layers": "tf.contrib.cudnn_rnn",
    "contrib.factorization.python.ops.clustering_ops": "tf.contrib.factorization",
    "contrib.framework.python.framework": "library.train.checkpoints",
    "contrib.framework.python.ops": "graph.scopes",
    "contrib.learn.python.learn.estimators.model_fn": "library.contrib.learn.modes",
    "contrib.predictor.core_estimator_predictor": "library.contrib.predictor",
    "contrib.predictor.predictor": "library.contrib.predictor",
    "contrib.predictor.predictor_factories": "library.contrib.predictor",
    "contrib.predictor.saved_model_predictor": "library.contrib.predictor",
    "contrib.tensorboard.plugins.projector.projector_config_pb2": "formats.protos",
    "python.compat.compat": "library.internal.context",
    "python.data.util.nest": "library.internal.data_nest",
    "python.eager.context": "library.internal.context",
    "python.framework.common_shapes": "graph.shapes library.internal.framework",
    "python.framework.constant_op": "graph.conversion library.internal.framework",
    "python.framework.device": "library.internal.framework",
    "python.framework.meta_graph": "library.graph_files.meta_graph",
    "python.framework.op_def_registry": "library.internal.framework",
    "python.framework.ops": "graph graph.scopes library.graph_files.collection_defs library.internal.framework",
    "python.framework.smart_cond": "library.control_flow",
    "python.framework.sparse_tensor": "library.internal.framework",
    "python.framework.tensor_shape": "graph.shapes",
    "python.framework.tensor_util": "graph.static library.internal.framework",
    "python.framework.versions": "graph.version",
    "python.keras.utils.conv_utils": "library.internal.conv_utils library.internal.layer_utils",
    "python.keras.utils.generic_utils": "library.internal.layer_utils",
    "python.keras.utils.tf_utils": "library.internal.layer_utils",
    "python.layers.utils": "library.internal.layer_utils",
    "python.lib.io.file_io": "formats.file_io",
    "python.ops.array_ops": "library.internal.operations",
    "python.ops.confusion_matrix": "library.losses.alignment",
    "python.ops.control_flow_ops": "ops.control library.control_flow",
    "python.ops.control_flow_util": "library.internal.control_flow",
    "python.ops.ctc_ops": "library.ctc",
    "python.ops.distributions.special_math": "library.distributions.special_math",
    "python.ops.distributions.util": "library.contrib.distributions.functions library.distributions.parameters",
    "python.ops.gen_io_ops": "ops.persistence",
    "python.ops.gen_math_ops": "ops.math.floats",
    "python.ops.gradient_checker": "library.gradient_checker",
    "python.ops.gradient_checker_v2": "library.gradient_checker",
    "python.ops.gradients_impl": "library.internal.operations",
    "python.ops.gradients_util": "library.internal.operations",
    "python.ops.init_ops": "library.variables.initializers",
    "python.ops.io_ops": "ops.persistence",
    "python.ops.linalg_ops_impl": "ops.array.matrices",
    "python.ops.lookup_ops": "ops.lookup",
    "python.ops.math_ops": "library.internal.operations",
    "python.ops.metrics_impl": "library.metrics.streaming library.internal.operations",
    "python.ops.nn_ops": "library.internal.operations",
    "python.ops.resource_variable_ops": "library.variables library.internal.framework",
    "python.ops.resources": "library.internal.resources",
    "python.ops.sparse_ops": "ops.sparse",
    "python.ops.string_ops": "ops.strings",
    "python.ops.variables": "library.variables",
    "python.ops.weights_broadcast_ops": "library.losses.alignment",
    "python.platform.resource_loader": "library.internal.resources",
    "python.saved_model.loader_impl": "library.saved_model.loader",
    "python.tf2": "library.internal.context",
    "python.training.checkpoint_utils": "library.train.checkpoints",
    "python.training.moving_averages": "library.train.averages",
    "python.training.slot_creator": "library.train.slots",
    "python.training.training_ops": "ops.training",
    "python.util.all_util": "library.internal.decorators",
    "python.util.decorator_utils": "library.internal.decorators",
    "python.util.deprecation": "library.internal.deprecation",
    "python.util.dispatch": "library.internal.decorators",
    "python.util.function_utils": "library.internal.inspection",
    "python.util.lazy_loader": "library.internal.decorators",
    "python.util.tf_contextlib": "library.internal.decorators",
    "python.util.tf_decorator": "library.internal.decorators",
    "python.util.tf_export": "library.internal.decorators",
    "python.util.tf_inspect": "library.internal.inspection",
}

# TensorFlow's generated modules take their message classes from the one module that has them all.
DEFINED_IN |= {
    f"{package}.{name}_pb2": "formats.protos"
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

# The paths that `python -m` can run.
PROGRAMS = {"python.tools.inspect_checkpoint": "graphjit.library.inspect_checkpoint"}
