"""What libraries that were built on TensorFlow 1 lean on, tested without those libraries."""

import collections
import pickle
import threading
import time

import numpy as np
import pytest

import graphjit as tf
from graphjit.python.feature_column import feature_column as older
from graphjit.python.feature_column import feature_column_v2 as newer


def test_a_stand_in_for_an_op_learns_the_current_device():
    class Probe:
        device = None

        def _set_device(self, device):
            self.device = device

    outside, inside = Probe(), Probe()
    tf.get_default_graph()._apply_device_functions(outside)
    with tf.device("/job:worker"), tf.device("/cpu:0"):
        tf.get_default_graph()._apply_device_functions(inside)
    assert outside.device is None
    assert (inside.device.job, inside.device.device_type) == ("worker", "CPU")


def test_join_waits_for_a_thread_that_is_about_to_start():
    order = []
    late = threading.Thread(target=lambda: (time.sleep(0.02), order.append("worked")))
    threading.Timer(0.02, late.start).start()
    tf.train.Coordinator().join([late])
    assert order == ["worked"]


def test_each_optimizer_derives_directly_from_optimizer():
    names = [name for name in dir(tf.train) if name.endswith("Optimizer") and name != "Optimizer"]
    assert {getattr(tf.train, name).__base__ for name in names} == {tf.train.Optimizer}


def test_the_estimator_package_has_tensorflows_modules(output):
    program = """
        import pytest, tensorflow_estimator
        import tensorflow as tf
        from tensorflow_estimator.python.estimator import model_fn, util
        from tensorflow_estimator.python.estimator.canned import head
        from tensorflow_estimator.python.estimator.tpu import tpu_estimator

        assert tensorflow_estimator.estimator is tf.estimator and model_fn.EstimatorSpec is tf.estimator.EstimatorSpec
        assert tpu_estimator.TPUEstimator is tf.contrib.tpu.TPUEstimator and head._regression_head
        with pytest.raises(ImportError):
            from tensorflow_estimator.python import nothing
    """
    assert output(program) == ""


class Scaled(newer.DenseColumn, collections.namedtuple("Scaled", "key")):
    """A column that has only the newer methods."""

    name = "scaled"
    variable_shape = tf.TensorShape([1])
    parse_example_spec = property(lambda self: {self.key: tf.FixedLenFeature([1], tf.float32)})

    def create_state(self, state_manager):
        state_manager.create_variable(self, "scale", [], tf.float32, initializer=tf.constant_initializer(3))

    def transform_feature(self, transformation_cache, state_manager):
        return transformation_cache.get(self.key, state_manager) + 1

    def get_dense_tensor(self, transformation_cache, state_manager):
        return transformation_cache.get(self, state_manager) * state_manager.get_variable(self, "scale")


def test_a_column_with_a_state_manager_serves_layers_and_functions():
    features, column = {"x": tf.constant([1.0, 2.0])}, Scaled("x")
    layer = tf.keras.layers.DenseFeatures([column], name="first")
    rows = [layer(features), layer(features), tf.feature_column.input_layer(features, [column])]
    assert [variable.name for variable in layer.trainable_weights] == ["first/scaled/scale:0"]
    assert list(tf.feature_column.make_parse_example_spec([column])) == ["x"]
    with tf.Session() as session:
        session.run(tf.global_variables_initializer())
        np.testing.assert_array_equal(session.run(rows), [[[6], [9]]] * 3)


def test_a_column_may_derive_from_both_families_in_either_order():
    for bases in ((older._DenseColumn, newer.DenseColumn), (newer.DenseColumn, older._DenseColumn)):
        assert issubclass(type("Both", bases, {}), older._FeatureColumn)
    numeric = tf.feature_column.numeric_column("x")
    assert isinstance(numeric, older._DenseColumn) and newer.is_feature_column_v2([numeric])
    assert not isinstance(numeric, newer.CategoricalColumn | Scaled)


def test_a_state_manager_names_what_it_lacks():
    with pytest.raises(ValueError, match="scale does not exist.*scaled"):
        newer._StateManagerImpl(None, True).get_variable(Scaled("x"), "scale")


def test_an_old_pb2_file_may_import_tensorflows_messages(output):
    program = """
        import tensorflow as tf
        from google.protobuf import descriptor as d, descriptor_pb2, message, reflection, wrappers_pb2
        from tensorflow.core.framework import tensor_pb2

        imports = ["tensorflow/core/framework/tensor.proto", "google/protobuf/wrappers.proto"]
        schema = descriptor_pb2.FileDescriptorProto(name="request.proto", package="old", dependency=imports)
        fields = schema.message_type.add(name="Request").field
        fields.add(name="input", number=1, type=11, label=1, type_name=".tensorflow.TensorProto")
        fields.add(name="version", number=2, type=11, label=1, type_name=".google.protobuf.Int64Value")
        files = [tensor_pb2.DESCRIPTOR, wrappers_pb2.DESCRIPTOR]
        d.FileDescriptor(name="request.proto", serialized_pb=schema.SerializeToString(), dependencies=files)
        _REQUEST = d.Descriptor(name="Request", full_name="old.Request")
        _REQUEST.fields_by_name["input"].message_type = tensor_pb2._TENSORPROTO
        Request = reflection.GeneratedProtocolMessageType("Request", (message.Message,), dict(DESCRIPTOR=_REQUEST))

        request = Request(version={"value": 3})
        request.input.CopyFrom(tf.make_tensor_proto([1, 2]))
        read = Request.FromString(request.SerializeToString())
        print(tf.make_ndarray(read.input), read.version.value)
    """
    assert output(program) == "[1 2] 3\n"


def test_a_bounded_spec_keeps_and_checks_its_bounds():
    from graphjit.python.framework.tensor_spec import BoundedTensorSpec

    spec = BoundedTensorSpec([2], tf.int32, 0, [3, 4], "action")
    assert pickle.loads(pickle.dumps(spec)) == spec != BoundedTensorSpec([2], tf.int32, 0, 3)
    assert spec.maximum.dtype == np.int32 and not spec.maximum.flags.writeable
    assert BoundedTensorSpec.from_spec(tf.TensorSpec([], tf.uint8)).maximum == 255
    with pytest.raises(ValueError, match="minimum is not compatible"):
        BoundedTensorSpec([2], tf.int32, [0, 0, 0], 1)


def test_the_second_forms_of_cond_and_while_keep_their_structures():
    from graphjit.python.ops import cond_v2, while_v2

    last = while_v2.while_loop(lambda i: i < 9, lambda i: i + 2, [0], maximum_iterations=3)
    chosen = cond_v2.cond_v2(last[0] > 5, lambda: [last[0]], lambda: [-last[0]])
    with tf.Session() as session:
        assert session.run([last, chosen]) == [[6], [6]]


def test_a_fetch_handler_lists_what_a_run_needs():
    from graphjit.python.client.session import _FetchHandler

    x, fed, step = tf.constant(1), tf.constant(2), tf.no_op()
    handler = _FetchHandler(x.graph, {"a": [x, fed], "b": step}, {fed: 3})
    assert (handler.fetches(), handler.targets()) == ([x], [step])


def test_a_summary_of_a_librarys_own_reaches_an_event_file(tmp_path):
    from graphjit.python.ops import summary_op_util
    from graphjit.python.summary.writer.event_file_writer import EventFileWriter

    summary = tf.constant(b"")
    summary_op_util.collect(summary, None, [tf.GraphKeys.SUMMARIES])
    assert tf.get_collection(tf.GraphKeys.SUMMARIES) == [summary]
    writer = EventFileWriter(tmp_path)
    writer.add_event(tf.Event(step=7))
    writer.close()
    assert [event.step for event in tf.train.summary_iterator(str(next(tmp_path.iterdir())))] == [0, 7]


def test_the_op_registry_lists_its_types_and_takes_no_others():
    from graphjit.core.framework.op_def_pb2 import OpList
    from graphjit.python import pywrap_tensorflow
    from graphjit.python.framework import op_def_registry

    listed = OpList.FromString(pywrap_tensorflow.TF_GetBuffer(pywrap_tensorflow.TF_GetAllOpList()))
    assert "MatMul" in {op.name for op in listed.op}
    with pytest.raises(NotImplementedError, match="Unheard"):
        op_def_registry.register_op_list(OpList(op=[{"name": "Unheard"}]))


def test_hidden_gpus_stay_physical(output):
    program = """
        import tensorflow as tf
        config = tf.config.experimental
        gpus = config.list_physical_devices("GPU")
        config.set_memory_growth(gpus[0], True)
        config.set_visible_devices([], "GPU")
        assert config.get_memory_growth(gpus[0]) and gpus == config.list_physical_devices("GPU")
        print(config.get_visible_devices("GPU"))
    """
    assert output(program, GRAPHJIT_DEVICE="cudasim") == "[]\n"


def test_an_audio_summary_is_in_its_plugins_layout(tmp_path):
    plugin = pytest.importorskip("tensorboard.plugins.audio.plugin_data_pb2").AudioPluginData
    writer = tf.compat.v2.summary.create_file_writer(str(tmp_path))
    with writer.as_default():
        written = tf.compat.v2.summary.audio("tone", np.zeros([4, 8, 1], "f"), 8000, step=1, max_outputs=2)
    with tf.Session() as session:
        for step in (writer.init(), written, writer.flush()):
            session.run(step)
    (value,) = list(tf.train.summary_iterator(str(next(tmp_path.iterdir()))))[-1].summary.value
    assert [(file[:4], label) for file, label in tf.make_ndarray(value.tensor)] == [(b"RIFF", b"")] * 2
    assert plugin.FromString(value.metadata.plugin_data.content).encoding == plugin.WAV


def test_modules_pickle_by_name_for_the_functions_that_use_them(output):
    program = """
        import pickle, numpy, tensorflow as tf
        from tensorflow.python.ops import math_ops

        modules = [numpy, tf, tf.nn, tf.compat, math_ops]
        print(pickle.loads(pickle.dumps(modules)) == modules)
    """
    assert output(program) == "True\n"


def test_autographs_decorator_runs_plain_python_and_explains_a_branch_on_a_tensor():
    @tf.autograph.to_graph
    def doubled(x, wanted):
        return x * 2 if wanted else x

    with tf.Session() as session:
        assert session.run(doubled(tf.constant(2), True)) == 4
    with pytest.raises(TypeError, match="no AutoGraph"):
        doubled(tf.constant(2), tf.constant(True))
