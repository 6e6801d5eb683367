"""The parts of `tf.test` that have no recorded results."""

import pytest

import graphjit as tf


def test_the_gradient_checker_takes_any_shape_of_the_right_size(session):
    x = tf.constant([1.0, 2.0], tf.float64)
    with session.as_default():
        assert tf.test.compute_gradient_error(x, [2], tf.reduce_sum(x * x), [1]) < 1e-6


def test_main_runs_the_benchmarks_that_a_flag_names(session, capsys):
    class Sums(tf.test.Benchmark):
        def benchmark_small(self):
            self.run_op_benchmark(session, tf.constant(1), min_iters=3, extras={"size": 1})

        def benchmark_large(self):
            raise AssertionError("not asked for")

    tf.test.main(["program", "--benchmarks=Sums.*small"])
    printed = capsys.readouterr().out
    assert printed.startswith("Benchmark [Sums.benchmark_small] iters: 3, wall_time: ") and "size: 1" in printed


def test_graphs_are_equal_whatever_the_order_of_their_nodes():
    def graph_def(**values):
        with tf.Graph().as_default() as graph:
            for name, value in values.items():
                tf.constant(value, name=name)
        return graph.as_graph_def()

    tf.test.assert_equal_graph_def(graph_def(a=1, b=2), graph_def(b=2, a=1))
    for other, cause in [(graph_def(a=1), "unexpected node 'b'"), (graph_def(a=1, b=3), "'b' is")]:
        with pytest.raises(AssertionError, match=cause):
            tf.test.assert_equal_graph_def(graph_def(a=1, b=2), other)


def test_a_stub_is_taken_back():
    with tf.test.StubOutForTesting() as stubs:
        stubs.Set(tf.nn, "relu", tf.tanh)
        assert tf.nn.relu is tf.tanh
    assert tf.nn.relu is not tf.tanh


def test_an_error_in_a_checked_thread_fails_the_test():
    thread = tf.test.TestCase().checkedThread(lambda: 1 / 0)
    thread.start()
    with pytest.raises(AssertionError, match="division by zero"):
        thread.join()
