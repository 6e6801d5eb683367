"""slim's input pipeline, its evaluation, and the layers of its networks."""

import hashlib
import os

import numpy as np

from kit import arr, events, fed, raised, run, run_fixed, session, submodule, tolerance


def _example(tf, **features):
    def feature(values):
        kind = (
            "int64_list"
            if isinstance(values[0], int)
            else "float_list"
            if isinstance(values[0], float)
            else "bytes_list"
        )
        return tf.train.Feature(**{kind: {"value": values}})

    return tf.train.Example(features={"feature": {k: feature(v) for k, v in features.items()}}).SerializeToString()


def _decoded(tf, record, features, **handlers):
    decoder = tf.contrib.slim.tfexample_decoder.TFExampleDecoder(features, handlers)
    items = dict(zip(sorted(handlers), decoder.decode(fed(tf, np.array(record, object)), sorted(handlers))))
    with session(tf) as sess:
        sess.run(tf.tables_initializer())
        values = sess.run(items, {x.outputs[0]: record for x in sess.graph.get_operations() if x.type == "Placeholder"})
    return {key: tuple(x) if isinstance(x, tuple) else x for key, x in values.items()}


def decoded_tensors(tf, tmp):
    D = tf.contrib.slim.tfexample_decoder
    record = _example(tf, v=[1.0, 2.0, 3.0, 4.0], h=[2], w=[2], at=[0, 2, 3, 5], size=[6], word=[b"b", b"?"])
    features = {key: tf.VarLenFeature(tf.int64) for key in ("h", "at", "size")}
    features.update(v=tf.VarLenFeature(tf.float32), none=tf.VarLenFeature(tf.float32), word=tf.VarLenFeature(tf.string))
    features.update(w=tf.FixedLenFeature([1], tf.int64))
    table = tf.contrib.lookup.index_table_from_tensor(["a", "b"])
    return _decoded(
        tf, record, features,
        plain=D.Tensor("v"), shaped=D.Tensor("v", shape=[4, 1]), by_keys=D.Tensor("v", shape_keys=["h", "w"]),
        boxes=D.BoundingBox(["v"] * 4), ids=D.LookupTensor("word", table),
        backup=D.BackupHandler(D.Tensor("none"), D.Tensor("v")), called=D.ItemHandlerCallback("w", lambda x: -x["w"]),
        sparse=D.SparseTensor("at", "v", "size"), dense=D.SparseTensor("at", "v", shape=[7], densify=True),
    )  # fmt: skip


def decoded_images(tf, tmp):
    D = tf.contrib.slim.tfexample_decoder
    pixels = np.arange(24, dtype=np.uint8).reshape(2, 4, 3)
    png = run(tf, tf.image.encode_png(pixels))
    record = _example(tf, png=[png], raw=[pixels.tobytes()], both=[png, png], file=[b"png"], bytes=[b"RAW"])
    features = {key: tf.FixedLenFeature([], tf.string) for key in ("png", "raw", "file", "bytes")}
    features["both"] = tf.FixedLenFeature([2], tf.string)
    return _decoded(
        tf, record, features,
        png=D.Image("png", "file"), raw=D.Image("raw", "bytes", shape=[2, 4, 3]),
        floats=D.Image("png", "file", dtype=tf.float32), both=D.Image("both", "file", repeated=True),
    )  # fmt: skip


def provided_records(tf, tmp):
    slim = tf.contrib.slim
    for part in range(2):
        with tf.python_io.TFRecordWriter(os.path.join(tmp, "part%d" % part)) as writer:
            for k in range(3):
                writer.write(_example(tf, y=[10 * part + k]))
    handlers = {"label": slim.tfexample_decoder.Tensor("y")}
    decoder = slim.tfexample_decoder.TFExampleDecoder({"y": tf.FixedLenFeature([], tf.int64)}, handlers)
    dataset = slim.dataset.Dataset(os.path.join(tmp, "part*"), tf.TFRecordReader, decoder, 6, {}, num_classes=13)
    provider = slim.dataset_data_provider.DatasetDataProvider(dataset, 2, num_epochs=2, common_queue_min=2)
    batches = slim.prefetch_queue.prefetch_queue({"y": tf.train.batch(provider.get(["label"]), 4)}).dequeue()
    _, record = slim.parallel_reader.single_pass_read([os.path.join(tmp, "part1")], tf.TFRecordReader)
    (in_order,) = decoder.decode(record)
    with session(tf) as sess, slim.queues.QueueRunners(sess):
        found = [
            sorted(int(y) for _ in range(3) for y in sess.run(batches)["y"]),
            [sess.run(in_order) for _ in range(3)],
        ]
        found.append(raised(tf, lambda: sess.run(batches)))
    refusals = [lambda: provider.get(["other"]), lambda: slim.parallel_reader.get_data_files(os.path.join(tmp, "x*"))]
    described = dataset.num_classes, provider.num_samples(), sorted(provider.list_items())
    return found, described, [raised(tf, x) for x in refusals]


def evaluations(tf, tmp):
    slim, logs = tf.contrib.slim, os.path.join(tmp, "logs")
    weight = tf.Variable(2.0)
    step = tf.train.get_or_create_global_step()
    with session(tf) as sess:
        sess.run([weight.assign(3.0), step.assign(7)])
        path = tf.train.Saver().save(sess, os.path.join(tmp, "model"))
    total, update = tf.contrib.metrics.streaming_true_positives([True, True], [weight > 2.5, True])
    slim.summaries.add_scalar_summary(total, "hits", "eval")
    slim.summaries.add_zero_fraction_summary(weight, "weight")
    graph_def = tf.train.export_meta_graph()
    once = slim.evaluation.evaluate_once("", path, logs, num_evals=3.0, eval_op=[update], final_op=total)
    written = [
        (e.step, [(v.tag, v.simple_value) for v in e.summary.value]) for e in events(tf, logs) if e.summary.value
    ]
    with tf.Graph().as_default() as graph:
        tf.train.import_meta_graph(graph_def)
        ops = {"eval_op": graph.get_tensor_by_name(update.name), "final_op": graph.get_tensor_by_name(total.name)}
        looped = slim.evaluation.evaluation_loop("", tmp, logs, 2, summary_op=None, max_number_of_evaluations=1, **ops)
    return once, written, looped


def _layout(tf, network, scope, size, **options):
    """A digest of the variables with their initializers' scales, and the shapes of the end points."""
    with tf.Graph().as_default() as graph, tf.contrib.slim.arg_scope(scope):
        _, end_points = network(tf.placeholder(tf.float32, [1, size, size, 3]), 5, **options)
        scales = [op for op in graph.get_operations() if op.name.endswith(("/stddev", "Initializer/Const"))]
        facts = [(v.name, v.shape.as_list()) for v in tf.global_variables()]
        facts += [(op.name, "%.5f" % tf.make_ndarray(op.get_attr("value")).flat[0]) for op in scales]
        facts += [len(tf.losses.get_regularization_losses()), len(tf.get_collection("moving_vars"))]
        ends = {key: [x.name, x.shape.as_list()] for key, x in end_points.items()}
        return len(facts), hashlib.sha1(repr(facts).encode()).hexdigest(), ends


def early_networks(tf, tmp):
    nets = submodule(tf, "contrib.slim.nets")
    return [
        _layout(tf, nets.alexnet.alexnet_v2, nets.alexnet.alexnet_v2_arg_scope(), 224),
        _layout(tf, nets.overfeat.overfeat, nets.overfeat.overfeat_arg_scope(), 231),
    ]


def inception_networks(tf, tmp):
    nets = submodule(tf, "contrib.slim.nets").inception
    return [
        _layout(tf, nets.inception_v1, nets.inception_v1_arg_scope(use_batch_norm=False), 224),
        _layout(tf, nets.inception_v2, nets.inception_v2_arg_scope(), 160, is_training=False, depth_multiplier=0.5),
        _layout(tf, nets.inception_v3, nets.inception_v3_arg_scope(), 299, is_training=False),
    ]


@tolerance(1e-3, 1e-4)
def inception_values(tf, tmp):
    nets = submodule(tf, "contrib.slim.nets").inception
    net, _ = nets.inception_v2_base(fed(tf, arr(1, 16, 16, 3)), "Mixed_3b", min_depth=3, depth_multiplier=0.01)
    return run_fixed(tf, net)
