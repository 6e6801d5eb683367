"""Runs compiled plans with sizes, axes and indices that they were not made for, against the interpreter.

A plan's guards work in 64 bits, where the interpreter has Python's integers, so the numbers lie near the overflows.
"""

import os
from random import Random
from unittest import mock

import numpy as np

import graphjit as tf
from tests.foreign import strict

_EXTREMES = [
    0,
    1,
    2,
    -1,
    -2,
    9,
    2**31 - 1,
    -(2**31),
    2**32,
    2**62,
    2**62 + 1,
    2**63 - 1,
    2**63 - 2,
    -(2**63),
    1 - 2**63,
]


def _with_fed_integers(sample):
    """The graph with its integers fed, as int64 if the op allows it."""
    for wide in True, False:
        graph_def, feeds = tf.GraphDef(), {}
        graph_def.CopyFrom(sample.graph_def)
        for node in graph_def.node:
            if node.op == "Const" and (value := tf.make_ndarray(node.attr["value"].tensor)).dtype.kind == "i":
                value = feeds[f"{node.name}:0"] = value.astype(np.int64) if wide else value
                node.op = "Placeholder"
                del node.attr["value"]
                node.attr["shape"].shape.CopyFrom(tf.TensorShape(value.shape).as_proto())
            for attr in node.attr.values() if wide else ():
                if attr.type == tf.int32.as_datatype_enum:
                    attr.type = tf.int64.as_datatype_enum
        with tf.Graph().as_default() as graph:
            try:
                tf.import_graph_def(graph_def, name="")
            except ValueError:
                continue
        return graph, feeds
    return None, {}


def _outcome(session, fetches, feeds):
    try:
        return session.run(fetches, feeds)
    except tf.errors.OpError as error:
        return error


def fuzz(trials, samples, seed, rounds):
    for sample in samples:
        graph, good = _with_fed_integers(sample)
        if len(sample.steps) > 1 or not any(value.size for value in good.values()):
            continue
        random, fetches = Random(f"{seed} {sample.op_type}"), graph.get_operation_by_name(sample.steps[0]).outputs
        with mock.patch.dict(os.environ, GRAPHJIT_INTERPRET="0"):
            compiled = tf.Session(graph=graph)
        with mock.patch.dict(os.environ, GRAPHJIT_INTERPRET="1"):
            interpreted = tf.Session(graph=graph)
        for number in range(rounds):
            feeds = {name: value.copy() for name, value in good.items()}
            for _ in range(random.choice([1, 2, 2, 3]) if number else 0):
                value = random.choice([value for value in feeds.values() if value.size])
                value.flat[random.randrange(value.size)] = np.array(random.choice(_EXTREMES)).astype(value.dtype)
            with trials.attempt(sample.op_type, [value.tolist() for value in feeds.values()]):
                with strict.interpreter():
                    try:
                        wanted = _outcome(interpreted, fetches, feeds)
                    except MemoryError:
                        continue
                # What is valid needs no guard, and might need another plan or a great deal of memory.
                if not number or isinstance(wanted, tf.errors.InvalidArgumentError):
                    got = _outcome(compiled, fetches, feeds)
                    assert isinstance(got, Exception) == isinstance(wanted, Exception), f"it runs, but {wanted}"
        compiled.close()
        interpreted.close()
