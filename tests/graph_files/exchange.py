"""Writes models with one back end, for the other to go on with. It runs under TensorFlow 1.14's Python too.

    exchange.py BACKEND write|read FOLDER

Both sides leave their results in FOLDER, as write.npz and read.npz.
"""

import importlib
import os
import sys

import numpy as np

OPTIMIZERS = {
    "GradientDescent": (0.1,),
    "Momentum": (0.1, 0.9),
    "Adam": (0.1,),
    "Adagrad": (0.1,),
    "Adadelta": (0.1,),
    "RMSProp": (0.1,),
    "Ftrl": (0.1,),
    "ProximalAdagrad": (0.1,),
    "ProximalGradientDescent": (0.1,),
}


def values(*shape):
    return np.random.RandomState(sum(shape)).uniform(-1, 1, shape).astype(np.float32)


def batch(rows):
    return {"x:0": values(rows, 16), "labels:0": np.arange(rows) % 3}


def classify(tf, features, labels):
    logits = tf.nn.bias_add(tf.matmul(features, tf.Variable(values(int(features.shape[1]), 3))), tf.Variable(values(3)))
    return tf.reduce_mean(tf.nn.sparse_softmax_cross_entropy_with_logits(labels=labels, logits=logits))


def dense(tf, x, labels):
    hidden = tf.nn.relu(tf.matmul(x, tf.Variable(values(16, 5))) + tf.Variable(values(5)))
    return classify(tf, hidden, labels)


def guarded_dropout(tf, x, labels):
    first = tf.Variable(values(16))
    second = tf.Variable(first.initialized_value() * 2)
    with tf.control_dependencies([tf.Assert(tf.reduce_all(x < 2), [x]), tf.assert_non_negative(labels)]):
        hidden = tf.tanh(x * first + second)
    return classify(tf, tf.nn.dropout(hidden, rate=0.25, seed=3), labels)


def convolution(tf, x, labels):
    maps = tf.nn.conv2d(tf.reshape(x, [-1, 4, 4, 1]), tf.Variable(values(3, 3, 1, 2)), [1, 1, 1, 1], "SAME")
    pooled = tf.nn.max_pool(tf.nn.relu(maps), [1, 2, 2, 1], [1, 2, 2, 1], "VALID")
    return classify(tf, tf.reshape(pooled, [-1, 8]), labels)


def every_optimizer(tf, x, labels):
    """Each optimizer has an embedding, whose update is sparse, and a dense variable."""
    for name, arguments in OPTIMIZERS.items():
        own = [tf.Variable(values(4, 16)), tf.Variable(values(16))]
        error = tf.reduce_mean(tf.square(tf.nn.embedding_lookup(own[0], labels) * own[1] - x))
        tf.add_to_collection("steps", getattr(tf.train, name + "Optimizer")(*arguments).minimize(error, var_list=own))
    return classify(tf, tf.concat([x[:, :3], tf.sigmoid(x[:, 5:7])], 1), labels)


MODELS = [
    (dense, False),
    (dense, True),
    (guarded_dropout, False),
    (guarded_dropout, True),
    (convolution, False),
    (every_optimizer, False),
    (every_optimizer, True),
]


def write_model(tf, model, use_resource, folder):
    x, labels = tf.placeholder(tf.float32, [None, 16], "x"), tf.placeholder(tf.int64, [None], "labels")
    with tf.variable_scope("net", use_resource=use_resource):
        loss = model(tf, x, labels)
    loss = tf.identity(loss, "loss")
    step = tf.train.get_or_create_global_step()
    own = tf.trainable_variables()[-2:] if tf.get_collection("steps") else None
    tf.add_to_collection("steps", tf.train.AdamOptimizer(0.05).minimize(loss, step, own))
    tf.add_to_collection("start", tf.global_variables_initializer())
    with tf.Session() as session:
        session.run(tf.get_collection("start"))
        session.run(tf.get_collection("steps"), batch(4))
        tf.train.Saver().save(session, os.path.join(folder, "model"))
        frozen = tf.graph_util.convert_variables_to_constants(session, session.graph_def, ["loss"])
        tf.train.write_graph(frozen, folder, "frozen.pb", as_text=False)
        tf.train.write_graph(frozen, folder, "frozen.pbtxt")
        tf.saved_model.simple_save(session, os.path.join(folder, "served"), {"x": x, "labels": labels}, {"loss": loss})


def resume(tf, folder, side):
    """Trains on from the checkpoint, saves with the file's own ops, and then starts afresh."""
    with tf.Graph().as_default(), tf.Session() as session:
        saver = tf.train.import_meta_graph(os.path.join(folder, "model.meta"))
        saver.restore(session, os.path.join(folder, "model"))
        for rows in (5, 2):
            session.run(tf.get_collection("steps"), batch(rows))
        variables = {variable.name: variable for variable in tf.global_variables()}
        path = saver.save(session, os.path.join(folder, side), write_meta_graph=False)
        results = {"saved " + name: tf.train.load_variable(path, name[:-2]) for name in variables}
        results.update(session.run(variables))
    with tf.Graph().as_default(), tf.Session() as session:
        tf.train.import_meta_graph(os.path.join(folder, "model.meta"))
        session.run(tf.get_collection("start"))
        results["first loss"] = session.run("loss:0", batch(3))
    return results


def serve(tf, folder):
    from google.protobuf import text_format

    results = {}
    with tf.Graph().as_default(), tf.Session() as session:
        meta = tf.saved_model.loader.load(session, ["serve"], os.path.join(folder, "served"))
        results["served"] = session.run(meta.signature_def["serving_default"].outputs["loss"].name, batch(3))
    with open(os.path.join(folder, "frozen.pb"), "rb") as binary, open(os.path.join(folder, "frozen.pbtxt")) as text:
        frozen = tf.GraphDef.FromString(binary.read())
        assert text_format.Parse(text.read(), tf.GraphDef()) == frozen
    with tf.Graph().as_default(), tf.Session() as session:
        results["frozen"] = session.run(tf.import_graph_def(frozen, return_elements=["loss:0"], name=""), batch(3))
    return results


def main(backend, side, root):
    tf, results = importlib.import_module(backend), {}
    for model, use_resource in MODELS:
        name = model.__name__ + "_resource" * use_resource
        folder = os.path.join(root, name)
        if side == "write":
            with tf.Graph().as_default():
                write_model(tf, model, use_resource, folder)
        for key, value in {**resume(tf, folder, side), **serve(tf, folder)}.items():
            results[name + " " + key] = value
    np.savez(os.path.join(root, side + ".npz"), **results)


if __name__ == "__main__":
    main(*sys.argv[1:])
