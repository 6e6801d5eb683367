"""What inlining promises, beyond the results that are recorded from TensorFlow."""

import numpy as np

import graphjit as tf
from graphjit.library.functions.defun import Defun


def test_a_call_fuses_with_the_ops_around_it(session):
    x = tf.placeholder(tf.float32, [None])
    swish = Defun(tf.float32)(lambda x: x * tf.sigmoid(x))
    assert len(session.explain(swish(swish(x + 1)) * 2).kernels) == 1


def test_the_result_of_a_call_can_be_fed(session):
    x = tf.placeholder(tf.float32, [])
    first, second = Defun(tf.float32)(lambda x: (x + 1, x * 2))(x)
    assert session.run(first + second, {x: 3, second: 100}) == 104


def test_functions_that_differ_may_share_a_name(session):
    x = tf.constant(3.0)
    results = [Defun(tf.float32, func_name="F")(function)(x) for function in (lambda x: x * x, lambda x: -x)]
    again = tf.import_graph_def(session.graph.as_graph_def(), return_elements=[y.name for y in results])
    np.testing.assert_array_equal(session.run([results, again]), [[9, -3]] * 2)
