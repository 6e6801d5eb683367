"""What TensorFlow cannot record about tf.estimator and tf.keras: what is left out, and what graphjit adds."""

import numpy as np
import pytest

import graphjit as tf


@pytest.mark.parametrize(
    "reach",
    [
        lambda: tf.estimator.BoostedTreesRegressor,
        lambda: tf.contrib.boosted_trees.estimator_batch.estimator,
        lambda: tf.contrib.tensor_forest.python.tensor_forest.RandomForestGraphs,
        lambda: tf.train.Server,
    ],
)
def test_trees_and_servers_are_reported_as_left_out(reach):
    with pytest.raises(AttributeError, match="graphjit does not implement it"):
        reach()


def test_input_arrays_stay_out_of_the_graph(session):
    rows = np.arange(100_000.0).reshape(-1, 10)
    batch = tf.estimator.inputs.numpy_input_fn(rows, batch_size=2, shuffle=False)()
    assert session.graph.as_graph_def().ByteSize() < 20_000
    np.testing.assert_array_equal(session.run(batch), rows[:2])


def test_data_frames_become_dicts_of_columns(session):
    pandas = pytest.importorskip("pandas")
    frame = pandas.DataFrame({"n": [1, 2, 3], "word": ["a", "b", "c"]})
    features, labels = session.run(tf.estimator.inputs.pandas_input_fn(frame, frame[["n"]] * 2, 2, shuffle=False)())
    assert [features["n"].tolist(), features["word"].tolist(), labels["n"].tolist()] == [[1, 2], [b"a", b"b"], [2, 4]]


def test_a_model_without_an_input_shape_is_built_by_predict(session):
    model = tf.keras.Sequential([tf.keras.layers.Dense(1, kernel_initializer="ones")])
    with session.as_default():
        assert model.predict(np.ones((40, 3))).tolist() == [[3.0]] * 40


def test_a_recurrent_layer_drops_the_same_inputs_at_every_step(session):
    layer = tf.keras.layers.SimpleRNN(1, None, False, "ones", "zeros", dropout=0.5, return_sequences=True)
    y = layer(tf.ones([64, 3, 1]), training=True)
    session.run(tf.global_variables_initializer())
    assert {tuple(steps) for steps in session.run(y)[..., 0]} == {(0, 0, 0), (2, 2, 2)}
