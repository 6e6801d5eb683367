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


def _weights() -> list[Any]:
    """The model's own variables, without the optimizer's, the largest first."""
    moving = [variable for variable in tf.global_variables() if "/moving_" in variable.op.name]
    return sorted(tf.trainable_variables() + moving, key=lambda variable: -variable.shape.num_elements())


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
    with session.graph.as_default():
        weights = _weights()
        others = [variable for variable in tf.global_variables() if variable not in set(weights)]
    for group in _groups(weights):
        session.run(
            [x.initializer for x in group],
            {x.initializer.inputs[1]: initial(x.op.name, x.shape.as_list(), gain) for x in group},
        )
    session.run([variable.initializer for variable in others])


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
    session, fetches, feeds = start(workload)
    model = Model(
        step=lambda *values: session.run(fetches, dict(zip(feeds, values)))[0],
        weights=list,
        reset=lambda: _initialise(session, workload.gain),
    )
    if tf.__name__ == "graphjit.tf":
        model.count_kernels = lambda: len(session.explain(fetches, feeds).kernels)
    return model
