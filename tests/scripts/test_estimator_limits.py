"""What estimators do where TensorFlow needs more than this machine, and what they cost."""

import re
import socket
from pathlib import Path

import numpy as np
import pytest

import graphjit as tf


def model_fn(features, mode, params):
    loss = tf.reduce_mean(tf.square(tf.get_variable("w", initializer=0.0) - features))
    optimizer = tf.tpu.CrossShardOptimizer(tf.train.GradientDescentOptimizer(0.25))
    return tf.estimator.tpu.TPUEstimatorSpec(mode, None, loss, optimizer.minimize(loss, tf.train.get_global_step()))


def input_fn(params):
    return tf.fill([params["batch_size"]], 2.0)


def test_the_program_in_the_manual_learns(capsys):
    text = (Path(__file__).parents[2] / "docs" / "estimators.md").read_text("utf-8")
    exec(re.findall(r"```python\n(.*?)```", text, re.DOTALL)[0], {})
    assert capsys.readouterr().out == "1.0\n"


def test_one_replica_trains_with_the_cross_shard_optimizer(tmp_path):
    config = tf.estimator.tpu.RunConfig(cluster=tf.distribute.cluster_resolver.TPUClusterResolver(""))
    estimator = tf.estimator.tpu.TPUEstimator(model_fn, tmp_path, config, use_tpu=False, train_batch_size=3)
    assert estimator.train(input_fn, steps=1).get_variable_value("w") == pytest.approx(1.0)


@pytest.mark.parametrize(
    "use",
    [
        lambda: tf.contrib.cluster_resolver.TPUClusterResolver("name"),
        lambda: tf.tpu.initialize_system(),
        lambda: tf.tpu.cross_replica_sum(1.0, [[0, 1]]),
        lambda: tf.estimator.tpu.TPUEstimator(model_fn, "unused", tf.estimator.tpu.RunConfig(), None, True, 8).train(
            input_fn, steps=1
        ),
    ],
)
def test_what_needs_a_tpu_says_so_and_opens_no_socket(use, monkeypatch):
    monkeypatch.setattr(socket, "socket", lambda *arguments: pytest.fail("a socket was opened"))
    with pytest.raises(NotImplementedError, match="needs a TPU.*use_tpu=False"):
        use()


@pytest.mark.parametrize(
    "use",
    [
        lambda: tf.distribute.MirroredStrategy(["/gpu:0", "/gpu:1"]),
        lambda: tf.contrib.distribute.MirroredStrategy(num_gpus=2),
        lambda: tf.contrib.estimator.replicate_model_fn(model_fn, devices=["/gpu:0", "/gpu:1"]),
    ],
)
def test_several_devices_are_refused(use):
    with pytest.raises(NotImplementedError, match="one device"):
        use()


def test_an_export_that_fails_leaves_no_folder(tmp_path):
    estimator = tf.estimator.BaselineRegressor(tmp_path / "model")
    estimator.train(lambda: ({"x": tf.zeros([1])}, tf.ones([1])), steps=1)
    receiver = tf.estimator.export.build_raw_serving_input_receiver_fn({"x": tf.zeros([1])})
    with pytest.raises(tf.errors.NotFoundError):
        estimator.export_saved_model(tmp_path / "export", receiver, {"notes": tmp_path / "absent"})
    assert list((tmp_path / "export").iterdir()) == []


def test_dense_ids_of_any_batch_size_share_their_kernels(session):
    ids = tf.placeholder(tf.int64, [None, 2])
    column = tf.feature_column.categorical_column_with_identity("id", 4)
    table = tf.feature_column.embedding_column(column, 1, "sum", tf.constant_initializer([[1], [2], [4], [8]]))
    rows = tf.feature_column.input_layer({"id": ids}, [table])
    session.run(tf.global_variables_initializer())
    assert session.run(rows, {ids: [[0, 3], [-1, -1], [2, -1]]}).tolist() == [[9], [0], [4]]
    kernels = session.stats.distinct_kernels
    assert session.run(rows, {ids: [[1, 1]] * 7}).tolist() == [[4]] * 7
    assert session.stats.distinct_kernels == kernels


def test_streaming_concat_grows_without_compiling_again(session):
    values = tf.placeholder(tf.int32, [None])
    joined, update = tf.contrib.metrics.streaming_concat(values)
    session.run(tf.local_variables_initializer())
    kernels = []
    for start in range(0, 3000, 10):
        session.run(update, {values: np.arange(start, start + 10)})
        kernels.append(session.stats.distinct_kernels)
    assert kernels[-1] == kernels[5]
    assert session.run(joined).tolist() == list(range(3000))


def test_the_profiler_reports_a_traced_run(session, tmp_path):
    x = tf.placeholder(tf.float32, [64, 64])
    product, metadata = tf.matmul(x, x, name="product"), tf.RunMetadata()
    session.run(product, {x: np.eye(64)}, tf.RunOptions(trace_level=tf.RunOptions.FULL_TRACE), metadata)
    profiler = tf.profiler.Profiler()
    profiler.add_step(3, metadata)
    builder = tf.profiler.ProfileOptionBuilder(tf.profiler.ProfileOptionBuilder.float_operation())
    report = profiler.profile_graph(builder.with_timeline_output(tmp_path / "trace").build())
    assert [(node.name, node.run_count, node.float_ops) for node in report.children] == [("product", 1, 2 * 64**3)]
    assert "product" in (tmp_path / "trace_3").read_text()
    lines = profiler.profile_python(builder.with_file_output(tmp_path / "lines").build())
    assert lines.children[0].name in (tmp_path / "lines").read_text()
    assert lines.children[0].name.startswith(Path(__file__).name)
