"""The workloads as TensorFlow 1.x programs. graphjit and TensorFlow run this same text."""

from __future__ import annotations

from typing import Any

import numpy as np
import tensorflow.compat.v1 as tf

from ..workloads import ADAM_BETA1, ADAM_BETA2, ADAM_EPSILON, LAYER_NORM_EPSILON, VISCOSITY, Workload
from . import Model, affine, dense_layers, regression

tf.disable_v2_behavior()


def classifier(weights: Any, x: Any, labels: Any) -> Any:
    logits = dense_layers(weights, x, affine, tf.nn.relu)
    return tf.reduce_mean(tf.nn.softmax_cross_entropy_with_logits_v2(labels=labels, logits=logits))


def convnet(weights: Any, x: Any, labels: Any) -> Any:
    for filters, bias in (weights[0:2], weights[2:4]):
        x = tf.nn.relu(tf.nn.bias_add(tf.nn.conv2d(x, filters, [1, 1, 1, 1], "SAME"), bias))
        x = tf.nn.max_pool(x, [1, 2, 2, 1], [1, 2, 2, 1], "VALID")
    return classifier(weights[4:], tf.reshape(x, [-1, int(weights[4].shape[0])]), labels)


def burgers(weights: Any, x: Any, t: Any, observed: Any) -> Any:
    u = dense_layers(weights, tf.concat([x, t], 1), affine, tf.tanh)
    u_x, u_t = tf.gradients(u, [x, t])
    (u_xx,) = tf.gradients(u_x, x)
    return tf.reduce_mean(tf.square(u_t + u * u_x - VISCOSITY * u_xx)) + tf.reduce_mean(tf.square(u - observed))


def chain(weights: Any, x: Any) -> Any:
    gelu = 0.5 * x * (1 + tf.tanh(float(np.sqrt(2 / np.pi)) * (x + 0.044715 * x * x * x)))
    mean, variance = tf.nn.moments(gelu, [1], keep_dims=True)
    normalised = (gelu - mean) * tf.rsqrt(variance + LAYER_NORM_EPSILON) * weights[0] + weights[1]
    return tf.nn.softmax(normalised * tf.sigmoid(x))


FORMULAS: dict[str, Any] = {formula.__name__: formula for formula in (regression, classifier, convnet, burgers, chain)}


def build(workload: Workload, variant: str) -> Model:
    # XLA leaves updates of ref variables outside its clusters.
    weights = [tf.Variable(value, use_resource=variant == "xla") for value in workload.weights]
    if workload.through_dataset:
        batches = tf.data.Dataset.from_tensor_slices(tuple(workload.rows or ())).repeat().batch(len(workload.inputs[0]))
        inputs = tf.data.make_one_shot_iterator(batches).get_next()
    else:
        inputs = [tf.placeholder(tf.float32, [None, *x.shape[1:]] if x.ndim else []) for x in workload.inputs]
    fetches = [FORMULAS[workload.formula](weights, *inputs)]
    if workload.optimizer == "sgd":
        fetches.append(tf.train.GradientDescentOptimizer(workload.learning_rate).minimize(fetches[0]))
    elif workload.optimizer == "adam":
        optimizer = tf.train.AdamOptimizer(workload.learning_rate, ADAM_BETA1, ADAM_BETA2, ADAM_EPSILON)
        fetches.append(optimizer.minimize(fetches[0]))
    initializer, session = tf.global_variables_initializer(), tf.Session()
    session.run(initializer)
    feeds = {} if workload.through_dataset else dict(zip(inputs, workload.inputs))

    def require_xla() -> None:
        metadata = tf.RunMetadata()
        session.run(fetches, feeds, tf.RunOptions(output_partition_graphs=True), metadata)
        if not any("Xla" in node.op for graph in metadata.partition_graphs for node in graph.node):
            raise RuntimeError("this TensorFlow compiled nothing with XLA")

    model = Model(
        step=lambda *values: session.run(fetches, dict(zip(inputs, values)))[0],
        weights=lambda: session.run(weights),
        reset=lambda: session.run(initializer),
    )
    if workload.through_dataset:
        model.step, model.reads_rows = lambda *_: session.run(fetches)[0], True
    if variant == "xla":
        model.verify = require_xla
    if tf.__name__ == "graphjit":
        model.count_kernels = lambda: len(session.explain(fetches, feeds).kernels)
    return model
