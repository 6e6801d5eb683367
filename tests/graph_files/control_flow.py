"""A program for graphjit or TensorFlow 1.14: `BACKEND write|read FILE` writes or reads a graph of branches and loops.

Each model has an output `NAME/y` and gradients `NAME/dx` and `NAME/dw`. Reading prints their values as JSON.
"""

import importlib
import json
import sys

import numpy as np

ROWS = np.random.RandomState(0).uniform(-1, 1, (4, 2))


def models(tf):
    def repeat(n, step, start, shape=(2,)):
        invariants = tf.TensorShape([]), tf.TensorShape(shape)
        start = tf.reshape(start, [size or -1 for size in shape])
        return tf.while_loop(lambda i, h: i < n, lambda i, h: (i + 1, step(i, h)), (0, start), invariants)[1]

    def branches(x, w):
        y = tf.cond(x[0, 0] > 0, lambda: tf.cond(x[0, 1] < 0, lambda: x, lambda: tf.sin(x * w)), lambda: tf.sqrt(-x))
        return y * tf.gradients(y, x)[0]

    def growing(x, w):
        return repeat(3, lambda i, h: tf.concat([h * tf.exp(w), tf.sin(h[-1:])], 0), x, (None, 2))

    def nested(x, w):
        def step(h, row):
            return tf.cond(row[0] > 0, lambda: repeat(2, lambda i, g: tf.sin(g * w + row), h), lambda: h * row)

        return tf.scan(step, x, w)

    def embedding(x, w):
        return repeat(4, lambda i, h: tf.tanh(h * w + tf.reduce_sum(tf.gather(x, tf.range(i)), 0)), w)

    def maps(x, w):
        return tf.cond(w[0] > 0, lambda: tf.map_fn(lambda row: tf.map_fn(tf.cos, row * w), x), lambda: x)

    return {model.__name__: model for model in (branches, growing, nested, embedding, maps)}


def write(tf, path):
    with tf.Graph().as_default() as graph:
        x, w = tf.placeholder(tf.float32, [None, 2], "x"), tf.constant([0.5, -0.75], name="w")
        for name, model in models(tf).items():
            with tf.name_scope(name):
                y = tf.identity(model(x, w), "y")
                for label, grad in zip(["dx", "dw"], tf.gradients(y * y, [x, w])):
                    tf.identity(tf.convert_to_tensor(grad), label)
    with open(path, "wb") as file:
        file.write(graph.as_graph_def().SerializeToString())


def read(tf, path, differentiate=False):
    with open(path, "rb") as file, tf.Graph().as_default() as graph, tf.Session() as session:
        tf.import_graph_def(tf.GraphDef.FromString(file.read()), name="")
        x, w = graph.get_tensor_by_name("x:0"), graph.get_tensor_by_name("w:0")
        fetches = {f"{name}/{label}": f"{name}/{label}:0" for name in models(tf) for label in ("y", "dx", "dw")}
        for name in models(tf) if differentiate else ():
            y = graph.get_tensor_by_name(f"{name}/y:0")
            fetches[f"{name}/dx"], fetches[f"{name}/dw"] = map(tf.convert_to_tensor, tf.gradients(y * y, [x, w]))
        return {name: value.tolist() for name, value in session.run(fetches, {x: ROWS}).items()}


if __name__ == "__main__":
    backend, action, file_name = sys.argv[1:]
    print(json.dumps({"write": write, "read": read}[action](importlib.import_module(backend), file_name)))
