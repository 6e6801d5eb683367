"""The real models as TensorFlow 1.x programs. graphjit and TensorFlow run this same text.

A program takes its workload's settings, and returns its placeholders and its fetches. The first fetch is the result.
"""

from __future__ import annotations

from typing import Any, Iterator, NamedTuple

import numpy as np
import tensorflow.compat.v1 as tf

from ... import Model, Workload
from ..weights import initial
from . import bert, classifiers, gpt2, pipelines, pixels, recurrent, sparse

tf.disable_v2_behavior()

_ALL: list[Any] = [
    classifiers.resnet50, classifiers.mobilenet, classifiers.resnet20, pixels.dqn, pixels.dqn_training, pixels.unet,
    bert.bert, bert.bert_training, gpt2.gpt2, recurrent.language_model, sparse.word2vec, sparse.deepfm, sparse.gcn,
    pipelines.records, pipelines.lines,
]  # fmt: skip
PROGRAMS = {program.__name__: program for program in _ALL}
_LOADED_AT_ONCE = 1 << 22  # elements


class Started(NamedTuple):
    session: Any
    fetches: list[Any]
    feeds: dict[Any, np.ndarray]


def _weights(graph: Any) -> list[Any]:
    """The model's own variables, without the optimizer's, the largest first."""
    moving = [x for x in graph.get_collection(tf.GraphKeys.GLOBAL_VARIABLES) if "/moving_" in x.op.name]
    trained = graph.get_collection(tf.GraphKeys.TRAINABLE_VARIABLES)
    return sorted(trained + moving, key=lambda variable: -variable.shape.num_elements())


def _initial(variable: Any, gain: float) -> np.ndarray:
    return initial(variable.op.name, variable.shape.as_list(), gain)


def _groups(variables: list[Any]) -> Iterator[list[Any]]:
    group, size = [], 0
    for variable in variables:
        group.append(variable)
        size += variable.shape.num_elements()
        if size >= _LOADED_AT_ONCE or variable is variables[-1]:
            yield group
            group, size = [], 0


def _initialise(session: Any, gain: float) -> None:
    """Feeds the weights a few at a time and the largest first, so that their copies do not set the peak of memory."""
    weights = _weights(session.graph)
    for group in _groups(weights):
        session.run([x.initializer for x in group], {x.initializer.inputs[1]: _initial(x, gain) for x in group})
    loaded = set(weights)
    session.run([x.initializer for x in session.graph.get_collection(tf.GraphKeys.GLOBAL_VARIABLES) if x not in loaded])


def _freeze(started: Started, path: str) -> None:
    """Writes the graph with constants for its variables, inputs named input_0… and outputs named output_0…."""
    session, fetches, feeds = started
    with session.graph.as_default():
        outputs = [tf.identity(fetch, f"output_{k}").op.name for k, fetch in enumerate(fetches)]
    graph = tf.graph_util.convert_variables_to_constants(session, session.graph.as_graph_def(), outputs)
    names = {placeholder.op.name: f"input_{k}" for k, placeholder in enumerate(feeds)}
    for node in graph.node:
        node.name, node.input[:] = names.get(node.name, node.name), [names.get(name, name) for name in node.input]
    with open(path, "wb") as file:
        file.write(graph.SerializeToString())


def start(workload: Workload) -> Started:
    """Builds the program in a new graph, and initialises it. A step is `session.run(fetches, feeds)`."""
    rate = {"rate": workload.learning_rate} if workload.learning_rate else {}
    with tf.Graph().as_default():
        inputs, fetches = PROGRAMS[workload.formula](**workload.settings, **rate)
        session = tf.Session()
        _initialise(session, workload.gain)
        for stage in (tf.GraphKeys.TABLE_INITIALIZERS, tf.GraphKeys.LOCAL_INIT_OP):
            session.run(tf.get_collection(stage))
    return Started(session, fetches, dict(zip(inputs, workload.inputs)))


def build(workload: Workload, variant: str) -> Model:
    session, fetches, feeds = started = start(workload)
    weights = _weights(session.graph)
    model = Model(lambda *values: session.run(fetches, dict(zip(feeds, values)))[0], list, list)
    model.freeze = lambda: _freeze(started, workload.frozen_graph)
    model.weight_bytes = sum(x.dtype.size * x.shape.num_elements() for x in weights)

    def movements() -> dict[str, np.ndarray]:
        return {x.op.name: now - _initial(x, workload.gain) for x, now in zip(weights, session.run(weights))}

    if workload.learning_rate:
        model.reset, model.movements = lambda: _initialise(session, workload.gain), movements
    if tf.__name__ == "graphjit.tf":
        model.count_kernels = lambda: len(session.explain(fetches, feeds).kernels)
    return model
