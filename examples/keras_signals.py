"""Trains a Keras model to tell three kinds of noisy waves apart, keeps its best weights, and loads them again.

This is a plain TensorFlow 1.x program. Run it with: python -m graphjit examples/keras_signals.py
"""

import os
import tempfile

import numpy as np
import tensorflow as tf
from tensorflow.keras import callbacks, layers

KINDS, LENGTH = ["sine", "square", "sawtooth"], 64


def make_waves(count):
    labels = np.random.randint(len(KINDS), size=count)
    turns = np.random.uniform(2, 5, (count, 1)) * np.arange(LENGTH) / LENGTH + np.random.rand(count, 1)
    sine = np.sin(2 * np.pi * turns)
    waves = np.choose(labels[:, None], [sine, np.sign(sine), 2 * (turns % 1) - 1])
    return (waves + 0.1 * np.random.randn(count, LENGTH))[..., None].astype(np.float32), labels


def make_model():
    return tf.keras.Sequential(
        [
            layers.Conv1D(16, 7, activation="relu", input_shape=(LENGTH, 1)),
            layers.GlobalMaxPooling1D(),
            layers.Dense(len(KINDS), activation="softmax"),
        ]
    )


np.random.seed(0)
tf.set_random_seed(0)
waves, labels = make_waves(3000)
new_waves, new_labels = make_waves(500)

model = make_model()
model.compile(tf.keras.optimizers.Adam(0.01), "sparse_categorical_crossentropy", metrics=["accuracy"])

with tempfile.TemporaryDirectory() as folder:
    best = os.path.join(folder, "best")
    watchers = [
        callbacks.ModelCheckpoint(best, save_best_only=True, save_weights_only=True),
        callbacks.EarlyStopping(min_delta=0.005, patience=2),
    ]
    model.fit(waves, labels, epochs=20, validation_split=0.2, callbacks=watchers, verbose=2)
    restored = make_model()
    restored.load_weights(best)
    guesses = restored.predict_classes(new_waves)

print(f"accuracy on new waves: {np.mean(guesses == new_labels):.3f}")
