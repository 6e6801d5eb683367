"""Printing values, and listing what a graph holds."""

import sys

import numpy as np
import pytest

import graphjit as tf


@pytest.mark.parametrize(
    ("data", "options", "line"),
    [
        ([np.arange(12.0).reshape(3, 4), 'a"\n', True], {"message": "m "}, 'm [[0 1 2...]...][a\\"\\n][1]'),
        ([np.float32(1 / 3), [1e10, 1e-7], np.zeros([0, 2])], {}, "[0.333333343][1e+10 1e-07][]"),
        ([np.arange(12).reshape(2, 2, 3)], {"summarize": 7}, "[[[0 1 2][3 4 5]][[6...]]...]"),
        ([np.arange(4)], {"summarize": -1}, "[0 1 2 3]"),
        ([], {"message": "损失"}, "损失"),
    ],
)
def test_print_writes_tensorflows_text_on_each_run(session, capsys, data, options, line):
    passed = tf.Print(5, data, **options)
    assert [passed.eval(), passed.eval()] == [5, 5]
    assert capsys.readouterr() == ("", f"{line}\n" * 2)


def test_first_n_counts_across_steps_and_starts_again_in_a_new_session(capsys):
    x = tf.placeholder(tf.int32)
    shown = tf.Print(x, [x], first_n=2)
    for _ in range(2):
        with tf.Session() as session:
            session.explain(shown, {x: 0})
            session.run(x + 1, {x: 0})
            for value, fetch in ([1], shown), ([[2]], shown * 2), ([3], shown):
                session.run(fetch, {x: value})
    assert capsys.readouterr().err.split() == ["[1]", "[[2]]"] * 2


def test_prints_keep_their_place_around_an_update(session, capsys):
    count = tf.Variable(1, use_resource=True)
    with tf.control_dependencies([tf.print("before", count, output_stream=sys.stdout)]):
        update = count.assign_add(1)
    with tf.control_dependencies([update]):
        last = tf.print("after", count)
    session.run(count.initializer)
    session.run(last)
    assert capsys.readouterr() == ("before 1\n", "after 2\n")


@pytest.mark.parametrize(("level", "shown"), [("0", ["note", "alarm"]), ("2", ["alarm"]), ("3", [])])
def test_the_minimum_log_level_hides_the_runtimes_messages(session, capsys, monkeypatch, level, shown):
    monkeypatch.setenv("TF_CPP_MIN_LOG_LEVEL", level)
    session.run(tf.print("note", output_stream=tf.logging.info))
    session.run(tf.print("alarm", output_stream=tf.logging.error))
    assert [line.split()[-1] for line in capsys.readouterr().err.splitlines()] == shown


def test_a_graph_lists_its_ops_their_tensors_and_its_variables(session):
    weights = tf.Variable(tf.zeros([2, 3]), name="weights")
    step = tf.Variable(0, trainable=False, name="step")
    ops = session.graph.get_operations()
    assert [(op.name, op.type) for op in ops[:4]] == [
        ("zeros", "Const"),
        ("weights", "VariableV2"),
        ("weights/Assign", "Assign"),
        ("weights/read", "Identity"),
    ]
    assert [op.values() for op in ops] == [(session.graph.get_tensor_by_name(f"{op.name}:0"),) for op in ops]
    assert tf.no_op().values() == ()
    assert tf.global_variables() == [weights, step] and tf.trainable_variables() == [weights]
    assert isinstance(weights, tf.Variable) and not isinstance(weights, tf.Tensor) and type(weights + 1) is tf.Tensor
    assert {"assign", "assign_add", "initializer", "name", "shape"} <= set(dir(weights))


def test_variables_tensors_and_ops_show_as_in_tensorflow():
    weights = tf.Variable(tf.random_normal([2, 3]), name="w")
    rows = tf.placeholder(tf.int32, [None, 2], name="rows")
    assert str(weights) == repr(weights) == "<tf.Variable 'w:0' shape=(2, 3) dtype=float32_ref>"
    assert str(weights.value()) == 'Tensor("w/read:0", shape=(2, 3), dtype=float32)'
    assert repr(rows.op.values()) == "(<tf.Tensor 'rows:0' shape=(?, 2) dtype=int32>,)"
    assert repr(weights.initializer) == "<tf.Operation 'w/Assign' type=Assign>"
    assert str(rows.op).startswith('name: "rows"\nop: "Placeholder"\n')
