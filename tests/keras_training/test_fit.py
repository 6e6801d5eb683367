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


def halved(x, y):
    return x / 2, y


DATASETS = {
    "views": lambda rows: rows.batch(4),
    "shuffled and mapped": lambda rows: rows.shuffle(10, seed=1).map(halved).batch(4),
    "other dtypes": lambda rows: rows.map(lambda x, y: (tf.cast(x * 9, tf.int32), tf.cast(y, tf.float64))).batch(4),
}


@pytest.mark.parametrize("name", DATASETS)
def test_a_datasets_batch_is_part_of_the_steps_plan(model, data, name):
    dataset, session = DATASETS[name](tf.data.Dataset.from_tensor_slices(data)).repeat(), tf.keras.backend.get_session()
    start, element = model.get_weights(), dataset.make_one_shot_iterator().get_next()
    for _ in range(5):
        model.train_on_batch(*session.run(element))
    expected, runs = model.get_weights(), []
    model.set_weights(start)
    counter = tf.keras.callbacks.LambdaCallback(on_batch_end=lambda batch, logs: runs.append(session.stats.runs))
    model.fit(dataset, steps_per_epoch=5, verbose=0, callbacks=[counter])
    assert np.diff(runs).tolist() == [1] * 4
    for found, wanted in zip(model.get_weights(), expected):
        np.testing.assert_allclose(found, wanted, rtol=1e-5, atol=1e-6)
    iterator = dataset.make_one_shot_iterator()
    session.run(iterator.get_next())
    plans = session.stats.plans
    model.fit(iterator, steps_per_epoch=5, verbose=0)
    assert session.stats.plans == plans


def test_a_datasets_vectors_become_columns_within_the_step():
    model = tf.keras.Sequential([tf.keras.layers.Dense(1, input_shape=[1], kernel_initializer="ones")])
    iterator = tf.data.Dataset.range(4).batch(2).make_one_shot_iterator()
    session = tf.keras.backend.get_session()
    model.predict_on_batch(iterator)
    runs = session.stats.runs
    assert model.predict_on_batch(iterator).tolist() == [[2], [3]]
    assert session.stats.runs == runs + 1
    with pytest.raises(tf.errors.OutOfRangeError):
        model.predict_on_batch(iterator)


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
