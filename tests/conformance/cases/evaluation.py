"""An Estimator's input functions, event files and exports, and the variables of contrib's metrics."""

import os

import numpy as np

from kit import arr, drain, events, fed, feeds, names, raised, session, submodule


def _estimator(tf, folder):
    def model(features, mode):
        y = tf.matmul(features["x"], tf.get_variable("w", initializer=arr(2, 2)))
        if mode == "infer":
            return tf.estimator.EstimatorSpec(mode, y)
        metrics = {
            "rows": tf.metrics.mean_tensor(tf.reduce_sum(y, 0)), "note": (tf.constant("no summary"), tf.no_op()),
            "shown": (tf.summary.merge([tf.summary.scalar("a", 1.0, []), tf.summary.scalar("b", 2.0, [])]), tf.no_op()),
        }  # fmt: skip
        return tf.estimator.EstimatorSpec(mode, y, tf.reduce_sum(y), tf.train.get_global_step().assign_add(1), metrics)

    return tf.estimator.Estimator(model, folder)


def _rows(tf):
    return tf.estimator.inputs.numpy_input_fn({"x": arr(4, 2)}, batch_size=2, shuffle=False)


def event_file_of_an_evaluation(tf, tmp):
    estimator = _estimator(tf, "model").train(_rows(tf), steps=2)
    estimator.evaluate(_rows(tf))
    return [
        [event.step, [[v.tag, v.node_name, tf.make_ndarray(v.tensor) if v.HasField("tensor") else v.simple_value] for v in event.summary.value]]
        for event in events(tf, estimator.eval_dir()) if event.HasField("summary")
    ]  # fmt: skip


def default_attrs_in_exports(tf, tmp):
    estimator = _estimator(tf, "model").train(_rows(tf), steps=2)
    receiver = tf.estimator.export.build_raw_serving_input_receiver_fn({"x": tf.placeholder(tf.float32, [None, 2])})
    folders = [estimator.export_saved_model("a", receiver), estimator.export_savedmodel("b", receiver), estimator.export_savedmodel("c", receiver, strip_default_attrs=True)]
    found = []
    for folder in folders:
        with open(os.path.join(folder, b"saved_model.pb"), "rb") as file:
            (meta,) = submodule(tf, "core.protobuf.saved_model_pb2").SavedModel.FromString(file.read()).meta_graphs
        found.append([meta.meta_info_def.stripped_default_attrs, [sorted(node.attr) for node in meta.graph_def.node if node.op == "MatMul"]])
    return found


def keys_and_threads_of_an_input_function(tf, tmp):
    make, column = tf.estimator.inputs.numpy_input_fn, np.arange(3)
    features, labels = make({"b": column, "a": column}, {"z": column, "y": column}, 2, 2, False, num_threads=3)()
    with tf.train.MonitoredSession() as sess:
        rows = np.concatenate(drain(tf, sess, features["a"]))
    return list(features), list(labels), np.sort(rows), raised(tf, make(np.zeros((0, 2)), shuffle=False))


def variables_of_contribs_metrics(tf, tmp):
    metrics, x, y, weights = tf.contrib.metrics, tf.placeholder(tf.float32, [None]), tf.placeholder(tf.float32, [None]), fed(tf, arr(6) + 1)
    pairs = [
        metrics.streaming_covariance(x, y), metrics.streaming_pearson_correlation(x, y, weights),
        metrics.streaming_true_positives_at_thresholds(x, y > 0, [0.0, 2.0]), metrics.streaming_false_negatives_at_thresholds(x, y > 0, [0.5], weights),
    ]  # fmt: skip
    with session(tf) as sess:
        updated = [sess.run([update for _, update in pairs], {x: 3 * arr(6, seed=k) + k, y: arr(6, seed=k + 5), **feeds(tf)}) for k in range(3)]
        return names(tf.local_variables()), names(value for value, _ in pairs), updated, sess.run([tf.local_variables(), [value for value, _ in pairs]])
