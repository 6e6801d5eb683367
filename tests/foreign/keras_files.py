"""Feeds damaged models and datasets to Keras' readers."""

import functools
import importlib.util
import io
import json
import operator
import pickle
import zipfile
from pathlib import Path

import numpy as np

import graphjit as tf
from graphjit.library.keras.datasets import cifar, npz
from tests.foreign.parsing import damage_bytes
from tests.foreign.trials import refusals

MODEL = Path(__file__).parents[1] / "keras_files" / "files" / "model.h5"
VALUES = [
    None,
    True,
    -1,
    0,
    1,
    7,
    2**40,
    0.5,
    "",
    "Dense",
    "input_1",
    "get",
    [],
    [[]],
    [1, 2],
    {},
    {"class_name": "Model"},
]


def _small_model():
    tf.keras.backend.clear_session()
    return tf.keras.Sequential([tf.keras.layers.Dense(2, input_shape=[2]), tf.keras.layers.BatchNormalization()])


def hdf5_bytes(random):
    _small_model().save("whole.h5")
    whole = Path("whole.h5").read_bytes()
    used = [at for at, byte in enumerate(whole) if byte]  # most of such a file is padding

    def trial():
        data, model = bytearray(whole), _small_model()
        for at in random.choices(used, k=random.choice([1, 1, 3])):
            data[at + random.choice([0, 0, -1])] = random.choice([0, 1, 255, random.randrange(256)])
        Path("model.h5").write_bytes(data if random.random() < 0.9 else damage_bytes(random, whole))
        with refusals((OSError, ValueError), "model.h5"):
            model.load_weights("model.h5", by_name=random.random() < 0.5)
        with refusals((OSError, ValueError), "model.h5"):
            tf.keras.models.load_model("model.h5")

    return trial


def _paths(value, start=()):
    for key, item in value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ():
        yield (*start, key)
        yield from _paths(item, (*start, key))


def hdf5_configs(random):
    import h5py

    def trial():
        tf.keras.backend.clear_session()
        Path("model.h5").write_bytes(MODEL.read_bytes())
        with h5py.File("model.h5", "a") as file:
            config = json.loads(file.attrs["model_config"])
            *way, key = random.choice(list(_paths(config)))
            holder = functools.reduce(operator.getitem, way, config)
            if random.random() < 0.2:
                del holder[key]
            else:
                holder[key] = random.choice(VALUES)
            file.attrs["model_config"] = json.dumps(config)
        with refusals(ValueError, "model.h5"):
            tf.keras.models.load_model("model.h5", compile=False)

    return trial


def pickled_datasets(random):
    batch = {b"data": np.zeros((0, 3072), np.uint8), b"labels": np.zeros(0, int)}
    texts = io.BytesIO()
    np.save(texts, np.array([[1, 2, 300], [4]], object))

    def trial():
        Path("batch").write_bytes(damage_bytes(random, pickle.dumps(batch, random.choice([2, 4, 5]))))
        with refusals(ValueError, "batch"):
            cifar.load_batch("batch")
        with zipfile.ZipFile(contents := io.BytesIO(), "w") as archive:
            archive.writestr("x.npy", damage_bytes(random, texts.getvalue()))
        with refusals(ValueError, ".npz"):
            npz.read(contents, ["x"], may_hold_lists=True)

    return trial


READERS = [pickled_datasets]
MODEL_READERS = [hdf5_bytes, hdf5_configs] if importlib.util.find_spec("h5py") else []
