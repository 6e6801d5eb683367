"""What a step of `fit` costs, and the data that TensorFlow's recorded results do not cover."""

import numpy as np
import pytest
import scipy.sparse

import graphjit as tf
from graphjit.library.keras.optimizers import legacy


def test_a_batch_is_one_run_on_views(model, data, monkeypatch):
    model.fit(*data, 5, verbose=0)
    session, fed = tf.keras.backend.get_session(), []
    run = session.run

    def spy(fetches, feeds, *options):
        fed.extend([feeds[model.input]] if model.input in feeds else [])
        return run(fetches, feeds, *options)

    monkeypatch.setattr(session, "run", spy)
    before = session.stats.runs
    model.fit(*data, 2, verbose=0, shuffle=False)
    assert session.stats.runs - before == 5 + 1  # the last resets the metrics
    assert len(fed) == 5 and all(batch.base is data[0] for batch in fed)


def test_other_kinds_of_arrays_give_the_same_loss(model, data):
    x, y = data
    expected = model.evaluate(x, y, 4, verbose=0)
    for other in (x.tolist(), scipy.sparse.coo_matrix(x), np.asfortranarray(x), x.astype(np.float64)):
        np.testing.assert_allclose(model.evaluate(other, y, 4, verbose=0), expected, rtol=1e-6)


def test_weights_may_come_and_go_without_new_ops(model, data):
    def both():
        return model.test_on_batch(*data, sample_weight=np.full(10, 2.0))[0], model.test_on_batch(*data)[0]

    doubled, plain = both()
    version = tf.get_default_graph().version
    assert doubled == pytest.approx(2 * plain) and both() == (doubled, plain)
    assert tf.get_default_graph().version == version


def test_a_layer_added_after_compile_needs_another(model, data):
    model.add(tf.keras.layers.Activation("relu"))
    assert (model.predict(data[0]) >= 0).all()
    with pytest.raises(RuntimeError, match="must compile"):
        model.fit(*data)


def test_a_subclass_still_works_after_data_that_its_layers_refuse(data):
    class Wrapper(tf.keras.Model):
        def __init__(self):
            super().__init__()
            self.dense = tf.keras.layers.Dense(2)

        def call(self, inputs):
            return self.dense(inputs)

    model, (x, y) = Wrapper(), data
    expected = model.predict(x)
    with pytest.raises(tf.errors.InvalidArgumentError, match="cannot multiply"):
        model.predict(y)
    np.testing.assert_array_equal(model.predict(x), expected)


def test_compiling_adds_no_weights_to_the_model(model):
    model.compile("sgd", "mse", [tf.keras.metrics.MeanAbsoluteError()], [tf.keras.backend.variable(0.5)])
    model.layers[0].trainable = False
    assert len(model.weights) == 2 and not model.trainable_weights


def test_the_bar_ends_with_the_epochs_figures(model, data, capsys):
    history = model.fit(*data, 4).history
    last = capsys.readouterr().out.split("\r")[-1].rstrip(" \n")
    assert last.startswith(f"10/10 [{'=' * 30}] - ")
    assert last.endswith(" - ".join(f"{name}: {values[0]:.4f}" for name, values in history.items()))


def test_the_older_nadam_agrees_with_the_newer(model, data):
    start, results = model.get_weights(), []
    for optimizer in (legacy.Nadam(0.1), tf.keras.optimizers.Nadam(0.1)):
        model.set_weights(start)
        model.compile(optimizer, "mse")
        model.fit(*data, 4, verbose=0, shuffle=False)
        results.append(model.get_weights()[0])
    np.testing.assert_allclose(*results, atol=1e-5)
