"""tf.estimator with custom model functions, clusters' descriptions, and tf.test."""

import functools
import io
import os
import threading
import unittest

import numpy as np

from kit import arr, drain, events, raised, tolerance

X, Y = arr(7, 2), arr(7, 1, seed=1)


def _model(tf):
    tf.summary.FileWriterCache.clear()  # it goes by relative paths, which the cases share

    def model_fn(features, labels, mode, params):
        y = tf.layers.dense(features["x"], 1, kernel_initializer=tf.constant_initializer(params.get("start", 0.5)))
        if mode == tf.estimator.ModeKeys.PREDICT:
            return tf.estimator.EstimatorSpec(mode, {"y": y, "twice": 2 * y[:, 0]})
        loss = tf.losses.mean_squared_error(labels, y)
        step = tf.train.MomentumOptimizer(0.1, 0.5).minimize(loss, tf.train.get_global_step())
        return tf.estimator.EstimatorSpec(mode, y, loss, step, {"mae": tf.metrics.mean_absolute_error(labels, y)})

    return model_fn


def _input(tf, epochs=1):
    return tf.estimator.inputs.numpy_input_fn({"x": X}, Y, 3, epochs, shuffle=False)


def _files(folder):
    return sorted(f.split(".tfevents")[0] for f in os.listdir(folder))


def _receiver(tf):
    return tf.estimator.export.build_raw_serving_input_receiver_fn({"x": tf.placeholder(tf.float32, [None, 2], "x")})


@tolerance(1e-4, 1e-6)
def train_evaluate_predict(tf, tmp):
    model = tf.estimator.Estimator(_model(tf), "m")
    out = [model.latest_checkpoint(), raised(tf, model.get_variable_names), model.evaluate(_input(tf))]
    out.append(model.train(_input(tf, None), steps=4).evaluate(_input(tf), steps=2, name="two"))
    out.append(model.train(_input(tf, 2)).evaluate(_input(tf)))
    out.append(model.train(_input(tf, None), max_steps=11).train(_input(tf), max_steps=5).latest_checkpoint())
    out += [list(model.predict(_input(tf))), list(model.predict(_input(tf), ["y"], yield_single_examples=False))]
    out.append({name: model.get_variable_value(name) for name in model.get_variable_names()})
    scalars = [
        (e.step, v.tag, v.simple_value)
        for e in events(tf, "m/eval_two")
        for v in e.summary.value
        if v.tag != "checkpoint_path"
    ]
    return out + [_files("m"), sorted(scalars)]


def datasets_hooks_and_config(tf, tmp):
    seen = []

    class Hook(tf.train.SessionRunHook):
        def after_run(self, context, values):
            seen.append("run")

        def end(self, session):
            seen.append(session.run(tf.train.get_global_step()))

    def input_fn(mode, params, config):
        seen.append([mode, params, config.tf_random_seed, tf.get_default_graph().seed])
        return tf.data.Dataset.from_tensor_slices(({"x": X}, Y)).batch(3)

    config = tf.estimator.RunConfig("m", 3, save_checkpoints_steps=1, keep_checkpoint_max=2)
    model = tf.estimator.Estimator(_model(tf), config=config, params={"start": 1.0})
    result = model.train(input_fn, [Hook()]).evaluate(input_fn, hooks=[Hook()])
    other = config.replace(save_checkpoints_secs=5)
    return [
        seen,
        result,
        len(list(model.predict(input_fn))),
        _files("m"),
        other.save_checkpoints_steps,
        config.save_checkpoints_secs,
        tf.estimator.RunConfig().save_checkpoints_secs,
        other.model_dir,
    ]


@tolerance(1e-4, 1e-6)
def a_seed_gives_the_same_start(tf, tmp):
    def model_fn(features, mode):
        loss = tf.reduce_sum(tf.layers.dense(features, 2))
        return tf.estimator.EstimatorSpec(mode, loss=loss, train_op=tf.assign_add(tf.train.get_global_step(), 1))

    model = tf.estimator.Estimator(model_fn, "seeded", tf.estimator.RunConfig(tf_random_seed=5))
    return model.train(lambda: tf.data.Dataset.from_tensors(X)).get_variable_value("dense/kernel")


def numpy_batches(tf, tmp):
    make = tf.estimator.inputs.numpy_input_fn
    words = np.array(["a", "bc", "d"])
    batches = [make(np.arange(5), None, 2, 2, False)(), make({"w": words}, {"n": np.arange(3.0)}, 2, 1, False)()]
    shuffled, endless = make(np.arange(5), None, 4, 2, True)(), make(X, Y, 3, None, False)()
    with tf.train.MonitoredSession() as monitored:
        out = [drain(tf, monitored._tf_sess(), batch) for batch in batches]
        mixed = np.sort(np.concatenate(drain(tf, monitored._tf_sess(), shuffled)))
    return [out, mixed, str(batches[0].shape), str(endless[0].shape), raised(tf, lambda: make(X))]


def warm_start_and_export(tf, tmp):
    first = tf.estimator.Estimator(_model(tf), "a").train(_input(tf))
    second = tf.estimator.Estimator(_model(tf), "b", warm_start_from="a").train(_input(tf), steps=1)
    folder = second.export_savedmodel("out", _receiver(tf))
    with tf.Session(graph=tf.Graph()) as sess:
        signatures = tf.saved_model.loader.load(sess, ["serve"], folder).signature_def
        served = signatures["serving_default"]
        values = sess.run({k: v.name for k, v in served.outputs.items()}, {served.inputs["x"].name: X})
    return [first.evaluate(_input(tf)), second.evaluate(_input(tf)), values, sorted(signatures), type(folder).__name__]


def train_and_evaluate(tf, tmp):
    model = tf.estimator.Estimator(_model(tf), "both", tf.estimator.RunConfig(save_checkpoints_steps=2))
    evaluation = tf.estimator.EvalSpec(_input(tf), None, exporters=tf.estimator.FinalExporter("last", _receiver(tf)))
    result, exports = tf.estimator.train_and_evaluate(model, tf.estimator.TrainSpec(_input(tf, None), 5), evaluation)
    evaluated = sorted({e.step for e in events(tf, "both/eval") if e.summary.value})
    return [result, [os.path.dirname(path) for path in exports], evaluated]


def mistakes(tf, tmp):
    make, spec, one = tf.estimator.Estimator, tf.estimator.EstimatorSpec, tf.constant(1.0)
    model = make(_model(tf), "m")
    return [
        raised(tf, action)
        for action in [
            lambda: make(lambda x: 0),
            lambda: make(lambda features, other: 0),
            lambda: make(lambda features: 0, params={}),
            lambda: make(functools.partial(lambda features, other: 0, other=1), "p"),
            lambda: make(lambda features, labels: 0, "n").train(_input(tf)),
            lambda: spec("train", loss=one),
            lambda: spec("eval"),
            lambda: spec("infer"),
            lambda: spec("eval", loss=tf.ones([2])),
            lambda: spec("eval", loss=1.0),
            lambda: spec("eval", loss=one, eval_metric_ops={"a": one}),
            lambda: model.train(_input(tf), steps=0),
            lambda: model.train(_input(tf), steps=1, max_steps=1),
            lambda: model.train(_input(tf), [1]),
            lambda: next(model.predict(_input(tf), ["z"])),
            lambda: model.export_savedmodel("out", _receiver(tf)),
        ]
    ]


def clusters(tf, tmp):
    cluster = tf.train.ClusterSpec({"ps": ["a:1", "b:1"], "worker": {1: "c:1"}})
    with tf.device(tf.train.replica_device_setter(cluster=cluster, worker_device="/job:worker/task:1")):
        made = [tf.Variable(1.0) for _ in range(3)] + [tf.constant(1)]
    return [
        [x.device for x in made],
        cluster.as_dict(),
        sorted(cluster.jobs),
        cluster.job_tasks("worker"),
        cluster.num_tasks("ps"),
        tf.train.ClusterSpec(cluster.as_cluster_def()).as_dict(),
        tf.train.replica_device_setter(),
    ]


@tolerance(1e-6, 1e-8)
def numeric_gradients(tf, tmp):
    x, w = tf.constant(np.float64(X[:2])), tf.constant(np.float64(Y[:2]))
    y = tf.tanh(tf.matmul(x, w))
    with tf.Session():
        return [
            tf.test.compute_gradient(x, [2, 2], y, [2, 1], np.float64(X[2:4])),
            bool(tf.test.compute_gradient_error([x, w], [[2, 2], [2, 1]], y, [2, 1]) < 1e-5),
        ]


def assertions_of_a_test_case(tf, tmp):
    outcomes = []

    class Case(tf.test.TestCase):
        def test_it(self):
            v = tf.Variable([1.0, 2.0])
            self.evaluate(v.initializer)
            with self.test_session() as first, self.cached_session() as second:
                outcomes.extend(
                    [first is second, v.eval(), tf.get_default_graph().seed, os.path.isdir(self.get_temp_dir())]
                )
            t = v + 0
            outcomes.extend(
                raised(tf, action)
                for action in [
                    lambda: self.assertAllEqual(t, [1, 2]),
                    lambda: self.assertAllEqual(t, [[1, 2]]),
                    lambda: self.assertAllClose({"a": [1, [2, 3]]}, {"a": [1, [2, 3 + 1e-7]]}),
                    lambda: self.assertAllClose(t, [1, 2.1]),
                    lambda: self.assertAllGreater(t, 1),
                    lambda: self.assertAllInRange(t, 1, 2),
                    lambda: self.assertNotAllClose(t, t),
                    lambda: self.assertAllInSet(t, [1]),
                    lambda: self.assertNear(1, 1.5, 0.1),
                    lambda: self.assertAllCloseAccordingToType(np.float16([1]), [1.0005]),
                ]
            )
            with self.session(), self.assertRaisesOpError("uninitialized"):
                t.eval()

    results = []
    suite = unittest.defaultTestLoader.loadTestsFromTestCase(Case)
    # On a thread of its own, since setUp resets the default graph, which cannot be done inside the case's graph.
    thread = threading.Thread(target=lambda: results.append(unittest.TextTestRunner(io.StringIO()).run(suite)))
    thread.start()
    thread.join()
    return [outcomes, results[0].wasSuccessful(), len(results[0].skipped)]
