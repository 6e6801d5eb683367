"""What libraries that were built on TensorFlow 1 lean on, tested without those libraries."""

import collections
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
        assert tpu_estimator.TPUEstimator is tf.contrib.tpu.TPUEstimator and head._Head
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
