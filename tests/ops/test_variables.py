"""What TensorFlow cannot record: orders that it leaves to chance, costs, and what it lacks."""

import gc
import threading
import weakref

import numpy as np
import pytest

import graphjit as tf

both_kinds = pytest.mark.parametrize("resource", [False, True])


@both_kinds
def test_dependent_variables_follow_their_source_in_every_initialisation(session, resource):
    chain = [tf.Variable(tf.random_uniform([2], seed=1), use_resource=resource)]
    for _ in range(3):
        chain.append(tf.Variable(chain[-1] * 2, use_resource=resource))
    initializer, draws = tf.global_variables_initializer(), []
    for _ in range(2):
        session.run(initializer)
        first, *others = session.run(chain)
        np.testing.assert_array_equal(others, [first * 2, first * 4, first * 8])
        draws.append(first)
    assert not np.array_equal(*draws)


@both_kinds
def test_a_chain_of_initialized_values_adds_the_same_number_of_ops_for_each_link(resource):
    graph, variable, sizes = tf.get_default_graph(), tf.Variable(1.0, use_resource=resource), []
    for _ in range(6):
        variable = tf.Variable(variable.initialized_value() + 1, use_resource=resource)
        sizes.append(len(graph.get_operations()))
    assert len(set(np.diff(sizes))) == 1


def test_an_initial_value_may_be_a_very_deep_chain(session):
    value = tf.Variable(1)
    for _ in range(2001):
        value = -value
    variable = tf.Variable(value)
    session.run(variable.initializer)
    assert session.run(variable) == -1


@both_kinds
def test_a_failed_update_changes_no_variable(session, resource):
    table, step = tf.Variable([1.0, 2.0], use_resource=resource), tf.Variable(0, use_resource=resource)
    rows = tf.placeholder(tf.int32, [None])
    updates = [step.assign_add(1), tf.scatter_add(table, rows, 1.0)]
    session.run(tf.global_variables_initializer())
    with pytest.raises(tf.errors.InvalidArgumentError, match=r"indices\[1\] = 2 is not in \[0, 2\)"):
        session.run(updates, {rows: [0, 2]})
    assert session.run(step) == 0 and session.run(table).tolist() == [1, 2]


def test_resource_variables_take_every_scatter(session):
    variable = tf.Variable([4, 6], use_resource=True)
    session.run(variable.initializer)
    results = [session.run(f(variable, [1], [3])) for f in (tf.scatter_mul, tf.scatter_div, tf.scatter_min)]
    assert np.array(results).tolist() == [[4, 18], [4, 6], [4, 3]]
    with pytest.raises(tf.errors.InvalidArgumentError, match="division by zero"):
        session.run(tf.scatter_div(variable, [0], [0]))


@pytest.mark.parametrize("indices, expected", [([[1], [1]], [[0, 0], [2, 2]]), ([[0, 1]], [[0, 1], [0, 0]])])
def test_gather_nd_of_a_resource_variable_has_a_gradient(session, indices, expected):
    variable = tf.Variable(np.ones((2, 2)), use_resource=True)
    (gradient,) = tf.gradients(variable.gather_nd(indices), variable)
    assert session.run(tf.convert_to_tensor(gradient)).tolist() == expected


def test_each_thread_has_its_own_variable_scope():
    graph, names = tf.get_default_graph(), []

    def work():
        with graph.as_default():
            names.append(tf.get_variable("v", []).name)

    with tf.variable_scope("main"):
        thread = threading.Thread(target=work)
        thread.start()
        thread.join()
    assert names == ["v:0"]


def test_py_func_may_write_to_and_keep_its_arrays(session):
    kept = []

    def scribble(array):
        array += 1
        kept.append(array)
        return array

    variable = tf.Variable([1.0])
    result = tf.py_func(scribble, [variable], tf.float32)
    session.run(variable.initializer)
    first = session.run(result)
    kept[0][:] = -1
    assert [first, session.run(result), session.run(variable)] == [2, 2, 1]


def test_a_graph_keeps_its_python_functions_alive_and_no_longer():
    def function():
        return 1

    alive = weakref.ref(function)
    with tf.Graph().as_default() as graph:
        tf.py_func(function, [], tf.int64)
    del function
    gc.collect()
    assert alive() is not None
    del graph
    gc.collect()
    assert alive() is None
