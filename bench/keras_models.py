"""Trains one Keras model in this interpreter, and prints its losses and times as JSON. It runs on Python 3.7 too."""

from __future__ import annotations

import importlib
import json
import sys
import time
from typing import Any

import numpy as np

CLASSES = 10
# The number of samples in an epoch, and in a batch.
SIZES = {"dense": (25600, 64), "convolutional": (2560, 64), "recurrent": (3200, 32)}


def _model(keras: Any, name: str) -> Any:
    layers = keras.layers
    if name == "dense":
        start, hidden = keras.Input((784,)), [layers.Dense(units, activation="relu") for units in (256, 128)]
    elif name == "convolutional":
        start, hidden = keras.Input((28, 28, 1)), []
        for filters in (32, 64):
            hidden += [layers.Conv2D(filters, 3, activation="relu"), layers.MaxPooling2D()]
        hidden += [layers.Flatten(), layers.Dense(128, activation="relu")]
    else:
        start = keras.Input((50,), dtype="int32")
        hidden = [layers.Embedding(2000, 32), layers.LSTM(64, recurrent_activation="sigmoid")]
    x = start
    for layer in hidden:
        x = layer(x)
    return keras.Model(start, layers.Dense(CLASSES, activation="softmax")(x))


def _data(name: str, count: int, random: np.random.RandomState) -> tuple[np.ndarray, np.ndarray]:
    """The inputs hint at their labels, so that the loss tells whether a library has learnt what the others have."""
    labels = random.randint(CLASSES, size=count)
    if name == "recurrent":
        return (labels[:, None] * 150 + random.randint(650, size=(count, 50))).astype(np.int32), labels
    hint = 0.1 if name == "dense" else 0.5
    inputs = (random.randn(count, 784) + hint * random.randn(CLASSES, 784)[labels]).astype(np.float32)
    return inputs if name == "dense" else inputs.reshape(count, 28, 28, 1), labels


def _keras(request: dict[str, Any]) -> tuple[Any, str]:
    if request["library"] == "graphjit":
        sys.path.insert(0, request["graphjit_folder"])
    library = importlib.import_module(request["library"])
    return library if request["library"] == "keras" else library.keras, library.__version__


def main() -> None:
    request, random = json.loads(sys.argv[1]), np.random.RandomState(0)
    name = request["model"]
    count, batch_size = SIZES[name]
    inputs, labels = _data(name, max(int(count * request["share"]), batch_size), random)
    keras, version = _keras(request)
    model = _model(keras, name)
    model.compile(keras.optimizers.Adam(), "sparse_categorical_crossentropy", metrics=["accuracy"])
    model.set_weights([random.randn(*w.shape) * (0.2 if name == "recurrent" else 0.05) for w in model.get_weights()])

    # The libraries shuffle in different ways, so the epoch whose loss is compared keeps the order.
    start = time.perf_counter()
    loss = model.fit(inputs, labels, batch_size, verbose=0, shuffle=False).history["loss"][0]
    first, ends = time.perf_counter() - start, []
    clock = keras.callbacks.LambdaCallback(on_epoch_end=lambda epoch, logs: ends.append(time.perf_counter()))
    model.fit(inputs, labels, batch_size, epochs=request["epochs"] + 1, verbose=0, callbacks=[clock])
    print(json.dumps({"version": version, "loss": float(loss), "first": first, "epochs": np.diff(ends).tolist()}))
