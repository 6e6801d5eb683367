"""Trains a line, then ships it twice: as one frozen file, and as a SavedModel. Each copy is loaded and asked again.

python -m graphjit examples/freeze_and_serve.py [FOLDER]
"""

import os
import sys
import tempfile

import numpy as np
import tensorflow as tf


def train_and_export(folder):
    x = tf.placeholder(tf.float32, [None], name="x")
    slope, offset = tf.Variable(0.0, name="slope"), tf.Variable(0.0, name="offset")
    y = tf.add(slope * x, offset, name="y")
    step = tf.train.GradientDescentOptimizer(0.3).minimize(tf.reduce_mean(tf.square(y - (3 * x + 1))))
    with tf.Session() as session:
        session.run(tf.global_variables_initializer())
        for _ in range(100):
            session.run(step, {x: np.linspace(-1, 1, 21)})
        frozen = tf.graph_util.convert_variables_to_constants(session, session.graph_def, ["y"])
        print(f"freezing kept {len(frozen.node)} of {len(session.graph_def.node)} nodes")
        tf.train.write_graph(frozen, folder, "line.pb", as_text=False)
        tf.saved_model.simple_save(session, os.path.join(folder, "line"), {"x": x}, {"y": y})


def ask_frozen(folder):
    with open(os.path.join(folder, "line.pb"), "rb") as file:
        graph_def = tf.GraphDef.FromString(file.read())
    (y,) = tf.import_graph_def(graph_def, {"x:0": tf.constant([2.0])}, ["y:0"])
    with tf.Session() as session:
        print(f"frozen graph: y(2) = {session.run(y)[0]:.3f}")


def ask_saved_model(folder):
    with tf.Session() as session:
        meta = tf.saved_model.loader.load(session, [tf.saved_model.SERVING], os.path.join(folder, "line"))
        signature = meta.signature_def["serving_default"]
        y = session.run(signature.outputs["y"].name, {signature.inputs["x"].name: [2.0]})
        print(f"SavedModel: y(2) = {y[0]:.3f}")


with tempfile.TemporaryDirectory() as scratch:
    for part in train_and_export, ask_frozen, ask_saved_model:
        with tf.Graph().as_default():
            part(sys.argv[1] if sys.argv[1:] else scratch)
