"""Keras' HDF5 files: those of TensorFlow 1.14 and of older versions, and those that are damaged or do not fit."""

import json
import os
import subprocess
from pathlib import Path

import numpy as np
import pytest

import graphjit as tf
from graphjit.library.keras.saving import hdf5
from tests.keras_files import record

h5py = pytest.importorskip("h5py")
keras, layers = tf.keras, tf.keras.layers
FILES = Path(__file__).parent / "files"


def small(units=3):
    return keras.Sequential([layers.Dense(2, input_shape=[2], name="first"), layers.Dense(units, name="last")])


def assert_refused(model, error, match, path="m.h5", **options):
    before = model.get_weights()
    with pytest.raises(error, match=match):
        model.load_weights(path, **options)
    np.testing.assert_equal(model.get_weights(), before)


def assert_continues_as_recorded(model, folder=FILES):
    results = np.load(folder / "results.npz")
    np.testing.assert_allclose(np.hstack(model.predict(record.INPUTS)), results["outputs"], atol=1e-5)
    steps = [model.train_on_batch(record.INPUTS, record.TARGETS) for _ in range(3)]
    np.testing.assert_allclose(steps, results["steps"], atol=1e-4)


def test_tensorflows_model_predicts_and_trains_on_after_saving_it_again():
    keras.models.load_model(FILES / "model.h5").save("again.h5")
    assert_continues_as_recorded(keras.models.load_model("again.h5"))


def test_tensorflows_checkpoint_also_restores_the_optimizer_that_is_made_later():
    model = record.build(keras)
    model.load_weights(FILES / "weights")
    model.compile(keras.optimizers.Adam(0.1), ["categorical_crossentropy", "mse"], ["mae"], loss_weights=[1, 0.5])
    assert_continues_as_recorded(model)


def test_the_graph_of_layers_is_described_as_in_tensorflow():
    def wiring(config):
        return [(each["name"], each["inbound_nodes"]) for each in config["layers"]], config["output_layers"]

    model, lines = record.build(keras), []
    model.summary(print_fn=lambda line: lines.append(line.rstrip()))
    assert lines == (FILES / "summary.txt").read_text().splitlines()
    with h5py.File(FILES / "model.h5") as file:
        assert wiring(model.get_config()) == wiring(json.loads(file.attrs["model_config"])["config"])


@pytest.mark.slow
def test_tensorflow_reads_our_files(tf1_python):
    os.mkdir("files")
    record.record(keras)
    code = (
        "import ssl, numpy as np, tensorflow as tf, record; model = tf.keras.models.load_model('files/model.h5');"
        "steps = [model.train_on_batch(record.INPUTS, record.TARGETS) for _ in range(3)];"
        "np.testing.assert_allclose(steps, np.load('files/results.npz')['steps'], atol=1e-4)"
    )
    subprocess.run([tf1_python, "-c", code], env=os.environ | {"PYTHONPATH": str(FILES.parent)}, check=True)


def test_other_shapes_name_the_file_and_the_layer():
    small().save("m.h5")
    for by_name in False, True:
        assert_refused(small(4), ValueError, r'm\.h5.*"last".*\(2, 4\).*\(2, 3\)', by_name=by_name)


def test_by_name_loads_the_layers_that_both_have():
    (saved := small()).save_weights("m.h5")
    model = keras.Sequential([layers.Dense(2, input_shape=[2], name="first")])
    assert_refused(model, ValueError, r"m\.h5.*2 layers into a model with 1.*file has a layer last")
    model.load_weights("m.h5", by_name=True)
    np.testing.assert_equal(model.get_weights(), saved.get_weights()[:2])


def test_a_flipped_bit_in_a_weight_is_noticed():
    (model := small()).save_weights("m.h5")
    data = bytearray(Path("m.h5").read_bytes())
    data[data.index(model.get_weights()[2].tobytes())] ^= 1
    Path("m.h5").write_bytes(data)
    assert_refused(small(), OSError, r"m\.h5 is damaged in layer last")


def test_a_heap_that_would_hang_hdf5_is_refused():
    small().save("m.h5")
    data = bytearray(Path("m.h5").read_bytes())
    data[(start := data.index(b"GCOL") + 16) : start + 16] = bytes(16)
    Path("m.h5").write_bytes(data)
    assert_refused(small(), OSError, r"m\.h5 is damaged.*heap")


@pytest.mark.parametrize("size", [0, 100, 3000])
def test_a_file_that_is_cut_short(size):
    small().save("m.h5")
    os.truncate("m.h5", size)
    assert_refused(small(), OSError, r"m\.h5")
    with pytest.raises(OSError, match=r"m\.h5"):
        keras.models.load_model("m.h5")


@pytest.mark.parametrize("kind", ["missing", "link", "external", "text", "unwritten"])
def test_a_weight_must_be_numbers_inside_the_file(kind):
    small().save_weights("other.h5")
    (model := small()).save_weights("m.h5")
    with h5py.File("m.h5", "a") as file:
        del file[name := f"last/{model.weights[-1].name}"]
        if kind == "link":
            file[name] = h5py.ExternalLink("other.h5", "last/last/bias:0")
        elif kind == "text":
            file[name] = [b"a"] * 3
        elif kind != "missing":
            file.create_dataset(name, [3], "f4", external=[("other.h5", 0, 12)] if kind == "external" else None)
    assert_refused(small(), ValueError, r"m\.h5 is damaged in layer last")


def test_a_config_that_claims_huge_weights_leaves_the_session_usable():
    (model := small()).save("m.h5")
    with h5py.File("m.h5", "a") as file:
        file.attrs["model_config"] = file.attrs["model_config"].replace('"units": 3', f'"units": {2**40}')
    with pytest.raises(ValueError, match=r'm\.h5.*"last"'):
        keras.models.load_model("m.h5")
    assert model.predict(np.ones((1, 2))).shape == (1, 3)


def test_an_interrupted_save_keeps_the_earlier_file(monkeypatch):
    def interrupt(*arguments):
        raise KeyboardInterrupt

    small().save("m.h5")
    before = Path("m.h5").read_bytes()
    monkeypatch.setattr(hdf5, "write_weights", interrupt)
    for save in small().save, small().save_weights:
        with pytest.raises(KeyboardInterrupt):
            save("m.h5")
        assert (os.listdir(), Path("m.h5").read_bytes()) == (["m.h5"], before)


def test_saving_keeps_a_link_and_asks_before_overwriting(monkeypatch, symlinks):
    small().save("real.h5")
    os.symlink("real.h5", "m.h5")
    small(4).save("m.h5")
    monkeypatch.setattr("builtins.input", lambda prompt: "n")
    small(5).save("m.h5", overwrite=False)
    assert keras.models.load_model("real.h5").output_shape == (None, 4)
    with pytest.raises(OSError, match="absent"):
        small().save("absent/m.h5")


def test_custom_objects_are_asked_for_with_the_layers_name():
    class Twice(layers.Layer):
        def call(self, inputs):
            return 2 * inputs

    def gap(y_true, y_pred):
        return tf.abs(y_true - y_pred)

    model = keras.Sequential([Twice(input_shape=[1], name="mine")])
    model.compile("sgd", gap, [keras.metrics.MeanSquaredError()])
    model.save("m.h5")
    with pytest.raises(ValueError, match=r"m\.h5, at layer mine: Unknown layer: Twice.*custom_objects"):
        keras.models.load_model("m.h5")
    with pytest.raises(ValueError, match="compile=False.*gap"):
        keras.models.load_model("m.h5", {"Twice": Twice})
    assert keras.models.load_model("m.h5", {"Twice": Twice, "gap": gap}).test_on_batch([2], [1]) == [3, 9]


def test_bytecode_runs_only_when_it_is_allowed(monkeypatch):
    factor = 3
    model = keras.Sequential([layers.Lambda(lambda x: np.float32(factor) * x, input_shape=[1], name="scale")])
    model.save("m.h5")
    with pytest.raises(ValueError, match=r"m\.h5.*scale.*allow_code=True.*GRAPHJIT_ALLOW_MODEL_CODE=1"):
        keras.models.load_model("m.h5")
    with pytest.raises(ValueError, match="allow_code"):
        keras.models.model_from_json(model.to_json())
    assert keras.models.clone_model(model).predict([2]) == 6
    assert keras.models.load_model("m.h5", allow_code=True).predict([2]) == 6
    monkeypatch.setenv("GRAPHJIT_ALLOW_MODEL_CODE", "1")
    assert keras.models.load_model("m.h5").predict([2]) == 6


def test_bytecode_of_another_python_points_to_load_weights():
    with pytest.raises(ValueError, match=r"lambda\.h5.*twice.*another Python.*load_weights"):
        keras.models.load_model(FILES / "lambda.h5", allow_code=True)
    assert keras.models.load_model(FILES / "lambda.h5", {"twice": lambda x: 2 * x}).predict([4]) == 8


def test_an_op_that_takes_a_file_name_counts_as_code():
    name = keras.Input(batch_shape=[], dtype="string")
    with pytest.raises(ValueError, match="ReadFile.*allow_code"):
        keras.models.model_from_json(keras.Model(name, tf.read_file(name)).to_json())


@pytest.mark.parametrize(
    ("cudnn", "plain", "options"), [("CuDNNLSTM", "LSTM", {}), ("CuDNNGRU", "GRU", {"reset_after": True})]
)
def test_weights_pass_between_cudnn_and_plain_layers(cudnn, plain, options):
    def model_of(kind, **options):
        return keras.Sequential([layers.Bidirectional(getattr(layers, kind)(2, **options), input_shape=[4, 3])])

    random = np.random.default_rng(0)
    x, model = random.normal(size=(2, 4, 3)), model_of(cudnn)
    model.set_weights([random.normal(size=value.shape) for value in model.get_weights()])
    for other in model_of(plain, recurrent_activation="sigmoid", **options), model_of(cudnn):
        model.save_weights("m.h5")
        other.load_weights("m.h5")
        np.testing.assert_allclose(other.predict(x), model.predict(x), atol=1e-5)
        model = other


def test_weights_of_keras_1_and_theano():
    kernel, gates = (
        np.arange(6.0).reshape(3, 1, 1, 2),
        [np.full(shape, k) for k in range(4) for shape in [(2, 1), (1, 1), 1]],
    )
    with h5py.File("m.h5", "w") as file:
        file.attrs.update(layer_names=["conv", "lstm"], backend="theano")
        for name, values in ("conv", [kernel]), ("lstm", gates):
            hdf5.write_weights(file.create_group(name), list(map(str, range(len(values)))), values)
    model = keras.Sequential([layers.Conv1D(2, 3, use_bias=False, input_shape=[5, 1]), layers.LSTM(1)])
    model.load_weights("m.h5")
    np.testing.assert_equal(model.get_weights()[::3], [kernel[::-1, 0], np.float32([0, 2, 1, 3])])


def test_long_lists_of_names_are_spread_over_attributes():
    model = keras.Sequential([layers.Dense(1, input_shape=[1], name=letter * 30000) for letter in "abc"])
    model.save("m.h5")
    np.testing.assert_equal(keras.models.load_model("m.h5").get_weights(), model.get_weights())


def test_hdf5_matrix_gives_rows_in_any_order():
    with h5py.File("m.h5", "w") as file:
        file["x"] = np.arange(10).reshape(5, 2)
    matrix = keras.utils.HDF5Matrix("m.h5", "x", 1, 4, normalizer=np.negative)
    assert (matrix.shape, matrix[0].tolist(), matrix[1:][:, 0].tolist()) == ((3, 2), [-2, -3], [-4, -6])
    assert matrix[[2, 0, 2]][:, 0].tolist() == [-6, -2, -6]
    with pytest.raises(IndexError):
        matrix[3]
