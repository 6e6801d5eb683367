import numpy as np
import pytest

import graphjit as tf


@pytest.fixture
def model():
    """It has the shapes of the conformance cases' model, and so shares their kernels."""
    model = tf.keras.Sequential([tf.keras.layers.Dense(2, input_shape=[3], name="out")])
    model.compile("sgd", "mse", metrics=["mae"])
    return model


@pytest.fixture
def data():
    random = np.random.RandomState(0)
    return random.randn(10, 3).astype(np.float32), random.randn(10, 2).astype(np.float32)
