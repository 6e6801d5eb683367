"""Graphs of layers, their configs and clones, checkpoints, SavedModels and plots."""

import numpy as np
import pytest

import graphjit as tf

keras, layers = tf.keras, tf.keras.layers
X = np.float32([[1, 2], [3, 5]])


def with_plain_ops():
    x = keras.Input([2], dtype="float64")
    hidden = layers.Dense(2)(tf.concat([x * 0.5, x[:, :1]], 1))
    model = keras.Model(x, 1 - tf.split(hidden, 2, 1)[1])
    model.add_loss(tf.reduce_sum(hidden**2))
    model.add_metric(hidden, "mean", "hidden")
    return model


class Subclassed(keras.Model):
    def __init__(self):
        super().__init__()
        self.steps = [layers.Dense(3), layers.Dense(1)]

    def call(self, inputs):
        return self.steps[1](self.steps[0](inputs))


@pytest.mark.parametrize(
    "copy",
    [
        keras.models.clone_model,
        lambda model: keras.Model.from_config(model.get_config()),
        lambda model: keras.models.model_from_json(model.to_json()),
        lambda model: keras.models.model_from_yaml(model.to_yaml()),
    ],
)
def test_plain_ops_and_added_losses_survive_a_copy(copy):
    model = with_plain_ops()
    other = copy(model)
    other.set_weights(model.get_weights())
    assert [layer.name for layer in other.layers] == [layer.name for layer in model.layers]
    for each in model, other:
        each.compile("sgd", "mse")
    assert other.metrics_names == ["loss", "hidden"]
    assert other.test_on_batch(X, X[:, :1]) == model.test_on_batch(X, X[:, :1])


def test_tensors_and_layers_know_their_nodes():
    a, b, layer = keras.Input([2]), keras.Input([3, 2]), layers.Dense(1)
    first, second = layer(a), layer(b)
    assert (first._keras_history, second._keras_history) == ((layer, 0, 0), (layer, 1, 0))
    assert layer._inbound_nodes[1].inbound_layers._outbound_nodes == layer._inbound_nodes[1:]
    assert keras.utils.get_source_inputs(second) == [b]
    assert keras.Model([a, b], [first, second]).output_names == ["dense", "dense_1"]
    with pytest.raises(AttributeError, match="multiple inbound nodes"):
        layer.output_shape  # noqa: B018
    with pytest.raises(ValueError, match="Graph disconnected.*input_2"):
        keras.Model(a, second)


def test_asking_for_a_shape_adds_no_loss_or_update():
    model = keras.Sequential([layers.BatchNormalization(activity_regularizer="l2")])
    model.build([None, 2])
    assert (model.compute_output_shape([5, 2]), model.losses, model.updates) == ([5, 2], [], [])


def test_a_variable_that_is_an_attribute_is_initialised():
    class Scale(layers.Layer):
        def build(self, input_shape):
            self.factor = tf.Variable(3.0)

        def call(self, inputs):
            return self.factor * inputs

    np.testing.assert_equal(keras.Sequential([Scale()]).predict(X), 3 * X)


def test_pop_brings_back_the_earlier_output():
    model = keras.Sequential([layers.Dense(3, input_shape=[2]), layers.Dense(1)])
    model.pop()
    assert (model.output_shape, len(model.weights), model.predict(X).shape) == ((None, 3), 2, (2, 3))


def test_a_config_whose_calls_wait_for_each_other_is_refused():
    config = with_plain_ops().get_config()
    config["layers"][1]["inbound_nodes"][0][0][0] = "dense"
    with pytest.raises(ValueError, match="nothing computes"):
        keras.Model.from_config(config)


def test_yaml_makes_no_objects():
    with pytest.raises(ValueError, match="plain YAML"):
        keras.models.model_from_yaml("!!python/object/apply:os.getcwd []")


def test_a_checkpoint_loads_into_a_model_that_is_built_later():
    model, other = Subclassed(), Subclassed()
    expected = model.predict(X)
    model.save_weights("run/weights")
    other.load_weights(tf.train.latest_checkpoint("run"))
    np.testing.assert_equal(other.predict(X), expected)


def served(tag, key, feeds):
    with tf.Session(graph=tf.Graph()) as session:
        signatures = tf.saved_model.loader.load(session, [tag], "saved").signature_def
        feeds = {signatures[key].inputs[name].name: value for name, value in feeds.items()}
        if tag == "train":
            session.run(next(iter(signatures["__saved_model_train_op"].outputs.values())).name, feeds)
        return session.run({name: info.name for name, info in signatures[key].outputs.items()}, feeds)


def test_a_saved_model_serves_evaluates_and_trains():
    model, y = keras.Sequential([layers.Dense(1, input_shape=[2], name="out")]), X[:, :1]
    model.compile(keras.optimizers.Adam(0.1), "mse", ["mae"])
    model.train_on_batch(X, y)
    keras.experimental.export_saved_model(model, "saved")
    np.testing.assert_equal(served("serve", "serving_default", {"out_input": X})["out"], model.predict(X))
    np.testing.assert_equal(keras.experimental.load_from_saved_model("saved").predict(X), model.predict(X))
    feeds = {"out_input": X, "out_target": y}
    assert served("eval", "eval", feeds)["loss"] == pytest.approx(model.train_on_batch(X, y)[0])
    assert served("train", "train", feeds)["loss"] == pytest.approx(model.test_on_batch(X, y)[0])


def test_a_subclassed_model_is_exported_for_serving():
    expected = (model := Subclassed()).predict(X)
    keras.experimental.export_saved_model(model, "saved", serving_only=True)
    np.testing.assert_equal(served("serve", "serving_default", {"input_1": X})["output_1"], expected)


def test_a_plot_has_a_node_for_each_layer():
    from graphjit.tf.python.keras.utils import model_to_dot

    dot = model_to_dot(keras.Sequential([layers.Dense(3, input_shape=[2])]), show_shapes=True)
    assert "dense: Dense" in dot.to_string() and "(None, 3)" in dot.to_string() and len(dot.get_edges()) == 1


def test_multi_gpu_model_needs_the_devices_and_keeps_the_results(monkeypatch):
    model = keras.Sequential([layers.Dense(3, input_shape=[2])])
    with pytest.raises(ValueError, match="/gpu:7"):
        keras.utils.multi_gpu_model(model, [0, 7])
    devices = [type("Device", (), {"name": f"/device:GPU:{number}"}) for number in range(2)]
    monkeypatch.setattr(tf.Session, "list_devices", lambda self: devices)
    x = np.vstack([X, X[:1]])
    np.testing.assert_allclose(keras.utils.multi_gpu_model(model, 2).predict(x), model.predict(x), atol=1e-6)
