"""TPUEstimator without a TPU, early stopping, exporters, predictors, evaluation loops and summaries that write."""

import os

import numpy as np
from kit import arr, events, f32, raised, session, submodule

X, Y = f32([[1], [2], [3], [4]]), f32([[2], [4], [6], [8]])


def _scalars(tf, folder):
    return [(e.step, v.tag, v.simple_value) for e in events(tf, folder) for v in e.summary.value]


def _line(tf, features, labels, mode):
    w = tf.get_variable("w", initializer=0.0)
    guess = features["x"] * w
    if mode == "infer":
        return {"mode": mode, "predictions": {"y": guess}}
    loss = tf.reduce_mean(tf.square(guess - labels))
    step = tf.train.GradientDescentOptimizer(0.05).minimize(loss, tf.train.get_global_step())
    return {"mode": mode, "predictions": {"y": guess}, "loss": loss, "train_op": step if mode == "train" else None}


def _estimator(tf, tmp, **settings):
    def model(features, labels, mode):
        return tf.estimator.EstimatorSpec(**_line(tf, features, labels, mode))

    return tf.estimator.Estimator(model, tmp, tf.estimator.RunConfig(**settings))


def _input(tf, epochs=None):
    return lambda: tf.data.Dataset.from_tensors(({"x": X}, Y)).repeat(epochs)


def _receiver(tf):
    return tf.estimator.export.build_raw_serving_input_receiver_fn({"x": tf.placeholder(tf.float32, [None, 1])})


def tpu_estimator_on_a_cpu(tf, tmp):
    seen, logs = [], os.path.join(tmp, "host")

    def write(step, loss):
        with tf.contrib.summary.create_file_writer(logs).as_default(), tf.contrib.summary.always_record_summaries():
            tf.contrib.summary.scalar("loss", loss[0], step=step[0])
        return tf.contrib.summary.all_summary_ops()

    def model(features, labels, mode, params):
        seen.append((mode, dict(params)))
        spec = _line(tf, features, labels, mode)
        if mode == "train":
            spec["host_call"] = write, [tf.constant([7], tf.int64), tf.reshape(spec["loss"], [1])]
        if mode == "eval":
            spec["eval_metrics"] = lambda y: {"y": tf.metrics.mean(y)}, spec["predictions"]
            spec["scaffold_fn"] = lambda: tf.train.Scaffold(local_init_op=tf.no_op())
        return tf.estimator.tpu.TPUEstimatorSpec(**spec)

    def inputs(params):
        return tf.data.Dataset.from_tensor_slices(({"x": X}, Y)).batch(params["batch_size"])

    estimator = tf.estimator.tpu.TPUEstimator(
        model, tmp, tf.estimator.tpu.RunConfig(), {"own": 1}, False, 2, 4, 3, export_to_tpu=False
    )
    results = estimator.train(inputs).evaluate(inputs), list(estimator.predict(inputs))
    served = tf.contrib.predictor.from_saved_model(estimator.export_saved_model(tmp, _receiver(tf)))
    return results, served({"x": X}), seen, _scalars(tf, logs), estimator.get_variable_names()


def tpu_settings(tf, tmp):
    tpu = tf.contrib.tpu
    config = tpu.RunConfig(tpu.TPUConfig(5, per_host_input_for_training=False), model_dir="a", save_summary_steps=3)
    other = config.replace(model_dir="b", tpu_config=tpu.TPUConfig("2m"))
    made = [(type(x).__name__, x.model_dir, x.master, x.save_summary_steps, list(x.tpu_config)) for x in (config, other)]

    def model(features, params):
        return None

    faults = [
        lambda: tpu.TPUConfig(0),
        lambda: tpu.TPUEstimator(model, config=tf.estimator.RunConfig(), use_tpu=False),
        lambda: tpu.TPUEstimator(model, config=config, params={"batch_size": 1}, use_tpu=False),
        lambda: tpu.TPUEstimator(model, config=config, use_tpu=False).train(lambda: None, steps=1),
        lambda: tpu.TPUEstimatorSpec("eval", eval_metrics=(lambda a, b: None, [1])),
    ]
    shards = submodule(tf, "python.tpu.tpu_function").get_tpu_context().number_of_shards
    return made, [raised(tf, fault) for fault in faults], shards


def early_stopping_and_the_best_export(tf, tmp):
    estimator = _estimator(tf, tmp, save_checkpoints_steps=2)
    stop = tf.estimator.experimental.stop_if_lower_hook(estimator, "loss", 0.01, None, 0, None, 1)
    best = tf.estimator.BestExporter(serving_input_receiver_fn=_receiver(tf), exports_to_keep=1)
    training = tf.estimator.TrainSpec(_input(tf), 50, [stop])
    evaluation = tf.estimator.EvalSpec(_input(tf, 1), exporters=best, throttle_secs=0)
    result, _ = tf.estimator.train_and_evaluate(estimator, training, evaluation)
    exports = os.listdir(os.path.join(tmp, "export", "best_exporter"))
    return int(result["global_step"]) < 8, len(exports), estimator.get_variable_names()


def stopping_when_a_metric_stalls(tf, tmp):
    estimator, steps = _estimator(tf, tmp), []
    with tf.summary.FileWriter(estimator.eval_dir()) as writer:
        for step, value in (10, 0.5), (20, 0.25), (30, 0.375), (40, 0.375):
            writer.add_summary(tf.Summary(value=[{"tag": "m", "simple_value": value}]), step)
    hooks = tf.estimator.experimental
    for make, limit, first in [
        (hooks.stop_if_no_decrease_hook, 20, 0), (hooks.stop_if_no_decrease_hook, 21, 0),
        (hooks.stop_if_no_increase_hook, 30, 20), (hooks.stop_if_higher_hook, 0.4, 0),
    ]:  # fmt: skip
        estimator.train(_input(tf), [make(estimator, "m", limit, min_steps=first)], 3)
        steps.append(estimator.get_variable_value("global_step"))
    return steps


def keras_metrics_in_an_evaluation(tf, tmp):
    def metrics(labels):
        mean = tf.keras.metrics.Mean()
        mean.update_state(labels)
        return {"labels": mean}

    return tf.estimator.add_metrics(_estimator(tf, tmp), metrics).evaluate(_input(tf, 2))


def evaluating_in_memory(tf, tmp):
    estimator = _estimator(tf, tmp)
    hook = tf.estimator.experimental.InMemoryEvaluatorHook(estimator, _input(tf, 1), every_n_iter=2)
    estimator.train(_input(tf), [hook], 3)
    return _scalars(tf, estimator.eval_dir())


def exporting_every_mode(tf, tmp):
    estimator = _estimator(tf, tmp).train(_input(tf), steps=1)
    labelled = tf.estimator.experimental.build_raw_supervised_input_receiver_fn({"x": tf.constant(X)}, tf.constant(Y))
    receivers = {"train": labelled, "eval": labelled, "infer": _receiver(tf)}
    folder = estimator.experimental_export_all_saved_models(tmp, receivers)
    judge = tf.contrib.predictor.from_saved_model(folder, "eval", tags="eval")
    with tf.Session(graph=tf.Graph()) as sess:
        meta = tf.saved_model.loader.load(sess, ["train"], folder)
        sides = meta.signature_def["train"].inputs, meta.signature_def["train"].outputs
        feeds = {sides[0]["x"].name: X, sides[0]["label"].name: Y}
        sess.run(tf.get_collection("saved_model_train_op"), feeds)
        trained = sess.run("w:0")
    direct = tf.contrib.predictor.from_estimator(estimator, _receiver(tf))
    method = meta.signature_def["train"].method_name
    return judge({"x": X, "label": Y}), trained, sorted(sides[1]), method, direct({"x": X})


def evaluation_loops(tf, tmp):
    training, step = tf.contrib.training, tf.train.get_or_create_global_step()
    total, update = tf.metrics.mean(tf.cast(step, tf.float32) + 2)
    tf.summary.scalar("mean", total)
    with session(tf) as sess:
        sess.run(step.assign(5))
        path = tf.train.Saver().save(sess, os.path.join(tmp, "model"))
    hooks = [training.StopAfterNEvalsHook(3), training.SummaryAtEndHook(os.path.join(tmp, "logs"))]
    final = {"mean": total, "runs": training.get_or_create_eval_step()}
    values = training.evaluate_repeatedly(
        tmp, eval_ops=update, final_ops=final, hooks=hooks, eval_interval_secs=0, timeout=0
    )
    waited = list(training.checkpoints_iterator(tmp, timeout=0)) == [path]
    return values, waited, _scalars(tf, os.path.join(tmp, "logs"))


def summaries_that_write_themselves(tf, tmp):
    summary, step = tf.contrib.summary, tf.train.get_or_create_global_step()
    unwritten = summary.scalar("no_writer", 1.0)
    writer = summary.create_file_writer(tmp)
    with writer.as_default():
        summary.scalar("not_recorded", 1.0)
        with summary.record_summaries_every_n_global_steps(2), tf.name_scope("scope"):
            summary.scalar("step", step * 10, family="family")
        with summary.always_record_summaries():
            others = [
                summary.histogram("histogram", arr(9), step=3),
                summary.image("image", tf.constant(arr(2, 3, 4, 1)), max_images=1, step=4),
                summary.audio("audio", tf.constant(arr(1, 8)), 8000.0, 1, step=5),
                summary.generic("generic", tf.constant([1, 2]), step=6),
            ]
        with session(tf) as sess:
            early = raised(tf, lambda: sess.run(others[0]))
            summary.initialize(tf.get_default_graph(), sess)
            advance, done = step.assign_add(1), []
            for _ in range(3):
                done.append(sess.run(summary.all_summary_ops()[:2]))
                sess.run(advance)
            for other in others:
                sess.run(other)
            sess.run(writer.close())
    kinds = [(e.step, v.tag, v.WhichOneof("value"), v.simple_value) for e in events(tf, tmp) for v in e.summary.value]
    return unwritten.type, early, done, kinds, [e.WhichOneof("what") for e in events(tf, tmp)[:2]]


def summaries_of_version_two(tf, tmp):
    summary = tf.compat.v2.summary
    writer = summary.create_file_writer(tmp)
    with writer.as_default():
        written = [
            summary.scalar("a", 3, step=1), summary.text("b", "words", step=2),
            summary.histogram("c", arr(9), step=3, buckets=3), summary.histogram("d", [2.0, 2.0], step=4),
        ]  # fmt: skip
        with summary.record_if(False):
            written.append(summary.scalar("e", 3, step=5))
    with tf.Session() as sess:
        sess.run(writer.init())
        done = [sess.run(x) for x in written]
        sess.run(writer.flush())
    values = [(e.step, v) for e in events(tf, tmp) for v in e.summary.value]
    return done, [(n, v.tag, v.metadata.plugin_data.plugin_name, np.array(tf.make_ndarray(v.tensor))) for n, v in values]


def the_events_writer_and_the_projector(tf, tmp):
    writer = submodule(tf, "python.pywrap_tensorflow").EventsWriter(os.path.join(tmp, "events").encode())
    writer.WriteEvent(tf.Event(step=2, summary=tf.Summary(value=[{"tag": "reward", "simple_value": 1.5}])))
    writer.Flush()
    writer.Close()
    found, projector = _scalars(tf, tmp), submodule(tf, "contrib.tensorboard.plugins.projector")
    config = projector.ProjectorConfig()
    config.embeddings.add(tensor_name="words", metadata_path="words.tsv").sprite.single_image_dim.extend([2, 3])
    projector.visualize_embeddings(tf.summary.FileWriter(tmp), config)
    with open(os.path.join(tmp, "projector_config.pbtxt")) as file:
        return found, file.read()
