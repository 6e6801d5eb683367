"""Writes the models in `files/`, with what they compute. Run it with TensorFlow 1.14, in this folder."""

import numpy as np

INPUTS = [np.arange(12).reshape(3, 4) % 5, np.linspace(-1, 1, 48, dtype="float32").reshape(3, 4, 4, 1)]
TARGETS = [np.eye(3, 2), np.ones((3, 4))]


def build(keras):
    """A shared layer, a nested model with a frozen part, a mask, and states that one layer hands to another."""
    layers = keras.layers
    words, image = keras.Input([4], dtype="int32"), keras.Input([4, 4, 1])
    inner = keras.Sequential([layers.Conv2D(2, 3, input_shape=[4, 4, 1], trainable=False), layers.Flatten()])
    inner.add(layers.Dense(2, kernel_regularizer=keras.regularizers.l2(0.1)))
    shared = layers.Dense(2, activation="tanh", name="block/shared")
    state = shared(shared(inner(image)))
    read = layers.Bidirectional(layers.GRU(2))(layers.Embedding(5, 2, mask_zero=True)(words), initial_state=[state] * 2)
    return keras.Model([words, image], [layers.Dense(2, activation="softmax")(read), read])


def record(keras):
    model = build(keras)
    model.compile(keras.optimizers.Adam(0.1), ["categorical_crossentropy", "mse"], ["mae"], loss_weights=[1, 0.5])
    model.train_on_batch(INPUTS, TARGETS)
    model.save("files/model.h5")
    model.save_weights("files/weights")
    with open("files/summary.txt", "w") as file:
        model.summary(print_fn=lambda line: print(line.rstrip(), file=file))
    outputs = np.hstack(model.predict(INPUTS))
    np.savez("files/results.npz", outputs=outputs, steps=[model.train_on_batch(INPUTS, TARGETS) for _ in range(3)])

    keras.backend.clear_session()
    keras.Sequential([keras.layers.Lambda(lambda x: x * 2, input_shape=[1], name="twice")]).save("files/lambda.h5")


if __name__ == "__main__":
    import tensorflow as tf

    record(tf.keras)
