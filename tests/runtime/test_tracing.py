"""RunOptions' traces, and the timeline made from them."""

import json

import numpy as np
import pytest

import graphjit as tf
from graphjit.library import timeline

FULL = {"trace_level": tf.RunOptions.FULL_TRACE}


def traced(session, fetches, feeds):
    metadata = tf.RunMetadata()
    result = session.run(fetches, feeds, tf.RunOptions(**FULL), metadata)
    events = json.loads(timeline.Timeline(metadata.step_stats).generate_chrome_trace_format())["traceEvents"]
    return result, metadata.step_stats.dev_stats[0].node_stats, [event for event in events if event["ph"] == "X"]


def test_each_kernel_and_host_call_gets_one_bar_in_order(session):
    x = tf.placeholder(tf.float32, [None, 64])
    hidden = tf.nn.relu(tf.matmul(x, np.ones((64, 64), np.float32), name="first"), name="active")
    y = tf.matmul(tf.reshape(tf.py_func(np.negative, [hidden], tf.float32, name="host"), [-1, 64]), x, name="second")
    feeds = {x: np.ones((64, 64))}
    result, nodes, bars = traced(session, y, feeds)
    assert (result == -64 * 64).all()
    assert [node.node_name for node in nodes] == ["first", "host", "second"]
    assert len(bars) == len(session.explain(y, feeds).kernels) + 1
    assert "active" in nodes[0].timeline_label
    assert all(a.all_start_nanos + a.all_end_rel_nanos <= b.all_start_nanos for a, b in zip(nodes, nodes[1:]))
    assert all(node.all_end_rel_nanos > 0 for node in nodes)


def test_a_kernel_in_a_loop_gets_a_bar_for_each_round(session):
    x = tf.placeholder(tf.float32, [32, 32])
    _, y = tf.while_loop(lambda i, y: i < 5, lambda i, y: (i + 1, tf.matmul(y, x, name="square")), (0, x))
    _, nodes, _ = traced(session, y, {x: np.eye(32)})
    assert [node.node_name for node in nodes].count("while/square") == 5


def test_without_a_trace_level_the_metadata_stays_empty(session):
    x, metadata = tf.placeholder(tf.float32, []), tf.RunMetadata()
    session.run(x + 1, {x: 1}, tf.RunOptions(**FULL), metadata)
    assert metadata.step_stats.dev_stats
    session.run(x + 1, {x: 1}, run_metadata=metadata)
    assert not metadata.step_stats.dev_stats


def test_options_of_the_wrong_type_are_refused(session):
    with pytest.raises(TypeError, match="RunOptions"):
        session.run(tf.no_op(), options=FULL)
