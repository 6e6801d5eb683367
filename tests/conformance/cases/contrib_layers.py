"""tf.contrib's layers, with slim's arg scopes, variables and networks."""

import functools
import os
import zlib

import numpy as np

from kit import (
    after,
    arr,
    f32,
    fed,
    feeds,
    fix_weights,
    i32,
    names,
    printed,
    raised,
    run,
    run_fixed,
    session,
    submodule,
    tolerance,
)


def _variables(tf):
    return [
        [(v.name, v.shape.as_list()) for v in tf.global_variables()],
        names(tf.model_variables()),
        names(tf.trainable_variables()),
    ]


def _described(tensors):
    return [(t.name, t.shape.as_list()) for t in tensors]


def _counted(tf, builders):
    """What each builder gives and how many ops it makes: that count decides later streams under a graph seed."""
    found = []
    for build in builders:
        before = len(tf.get_default_graph().get_operations())
        y = build()
        found.append((y.name, y.shape.as_list(), len(tf.get_default_graph().get_operations()) - before))
    return found


def arg_scopes_nest_and_reopen(tf, tmp):
    fw = tf.contrib.framework

    @fw.add_arg_scope
    def f(x, a=1, b=2, **more):
        return [x, a, b, more]

    g = fw.add_arg_scope(lambda a=0: a)
    with fw.arg_scope([f, g], a=5) as outer:
        with fw.arg_scope([f], b=6, c=7) as inner:
            seen = [f(0), f(0, a=9), g(), raised(tf, lambda: f(0, 1))]
            with fw.arg_scope(outer):
                seen.append(f(0))
        seen.append(f(0))
    with fw.arg_scope(inner):
        seen += [f(0), len(fw.current_arg_scope())]
    enter = lambda *a, **k: raised(tf, lambda: fw.arg_scope(*a, **k).__enter__())
    return (
        seen,
        f(0),
        f.__name__,
        fw.has_arg_scope(f),
        fw.has_arg_scope(len),
        enter([run]),
        enter(f),
        enter(outer, a=1),
        fw.arg_scope([g], a=3)(g)(),
    )


def variables_are_found_by_scope_and_name(tf, tmp):
    slim = tf.contrib.slim
    with tf.variable_scope("net") as net:
        w = slim.model_variable("w", [2], initializer=tf.ones_initializer(), collections=["mine"])
        slim.variable("new", [1], trainable=False, device="/cpu:0")
        with tf.variable_scope("inner"):
            slim.variable("w", [1])
            slim.local_variable(3, name="count")
    slim.add_model_variable(slim.global_variable([1.0], name="w"))
    slim.add_model_variable(w)
    step = slim.get_or_create_global_step()
    found = [
        slim.get_variables(net),
        slim.get_variables("net/inner"),
        slim.get_variables_by_name("w"),
        slim.get_variables_by_name("w", "net"),
        slim.get_variables_by_suffix("w"),
        slim.get_model_variables(),
        slim.get_trainable_variables(suffix="w"),
        slim.get_local_variables("net"),
        slim.get_variables_to_restore(),
        slim.get_variables_to_restore(["net"], ["net/inner"]),
        tf.get_collection("mine"),
        slim.filter_variables(tf.global_variables(), ["w"], ["inner"]),
        slim.filter_variables(tf.global_variables(), ["w"], reg_search=False),
        [slim.get_unique_variable("net/w"), step, slim.get_global_step()],
    ]
    return (
        [names(v) for v in found],
        slim.get_variables("net/new")[0].device,
        raised(tf, lambda: slim.get_variables_to_restore("net")),
        raised(tf, lambda: slim.get_unique_variable("net")),
        printed(lambda: slim.model_analyzer.analyze_vars(tf.global_variables(), True)),
        slim.model_analyzer.analyze_vars([w]),
    )


def variables_take_values_and_checkpoints(tf, tmp):
    fw, path = tf.contrib.framework, os.path.join(tmp, "m")
    a, b = tf.Variable([[1.0, 2.0]], name="a"), tf.Variable([3, 4], name="b")
    with session(tf) as sess:
        tf.train.Saver().save(sess, path)
        c = tf.Variable([[0.0, 0.0]], name="c")
        sess.run(*fw.assign_from_values({"a": f32([5, 6]), "c": f32([7, 8])}))
        fw.assign_from_values_fn({"b": i32([0, 0])})(sess)
        seen = [sess.run([a, b, c])]
        sess.run(*fw.assign_from_checkpoint(path, {"a": c, "gone": a}, ignore_missing_vars=True))
        seen.append(sess.run([a, b, c]))
        fw.assign_from_checkpoint_fn(path, [a, b, c], ignore_missing_vars=True)(sess)
        seen.append(sess.run([a, b, c]))
    return (
        seen,
        fw.assign_from_checkpoint_fn(path, [c], True),
        fw.list_variables(path),
        raised(tf, lambda: fw.assign_from_checkpoint(path, [c])),
        raised(tf, lambda: fw.assign_from_values({"z": 1})),
        raised(tf, lambda: fw.assign_from_checkpoint_fn(path, [])),
    )


def layers_make_tensorflows_names_and_op_counts(tf, tmp):
    slim = tf.contrib.slim
    row, line, image, volume = (tf.placeholder(tf.float32, [None] + [4] * n) for n in (1, 2, 3, 4))
    ids = tf.placeholder(tf.int32, [None, 3])
    P = functools.partial
    found = _counted(
        tf,
        [
            P(slim.fully_connected, row, 3),
            P(slim.linear, row, 3),
            P(slim.relu, row, 3, biases_initializer=None),
            P(slim.conv2d, image, 2, 3),
            P(slim.conv2d, image, 2, [1, 3], 2, "VALID", normalizer_fn=slim.batch_norm),
            P(slim.conv1d, line, 2, 3),
            P(slim.conv3d, volume, 2, 2),
            P(slim.convolution, line, 2, 3, scope="any"),
            P(slim.conv2d_transpose, image, 2, 3, 2),
            P(slim.conv3d_transpose, volume, 2, 3),
            P(slim.separable_conv2d, image, 2, 3, 2),
            P(slim.separable_conv2d, image, None, 3, 2),
            P(slim.max_pool2d, image, 2),
            P(slim.max_pool2d, image, 2),
            P(slim.avg_pool2d, image, 3, 1, "SAME", scope="pool"),
            P(slim.max_pool3d, volume, 2),
            P(slim.avg_pool3d, volume, 2),
            P(slim.flatten, image),
            P(slim.dropout, row, 0.8),
            P(slim.dropout, row, is_training=False),
            P(slim.bias_add, image),
            P(slim.softmax, line),
            P(slim.one_hot_encoding, ids, 4),
            P(slim.batch_norm, row),
            P(slim.batch_norm, line, scale=True),
            P(slim.batch_norm, image, scale=True),
            P(slim.batch_norm, image, is_training=False),
            P(slim.batch_norm, image, scale=True, updates_collections=None),
            P(slim.batch_norm, line, updates_collections=None),
            P(slim.batch_norm, row, is_training=False, center=False),
            P(slim.layer_norm, line),
            P(slim.instance_norm, image),
            P(slim.embed_sequence, ids, 5, 2),
            P(slim.maxout, row, 2),
            P(slim.repeat, image, 2, slim.conv2d, 2, 1),
            P(slim.repeat, row, 2, slim.linear, 2, scope="fc"),
            P(slim.stack, image, slim.conv2d, [(2, 3), (1, 1)]),
            P(slim.stack, row, slim.fully_connected, [2, 3]),
            P(
                slim.fully_connected,
                row,
                3,
                weights_regularizer=slim.l2_regularizer(0.1),
                weights_initializer=slim.variance_scaling_initializer(),
            ),
        ],
    )
    return found, _variables(tf), len(tf.get_collection(tf.GraphKeys.UPDATE_OPS))


@tolerance(2e-4, 2e-5)
def seeded_network_starts_from_the_same_weights(tf, tmp):
    slim = tf.contrib.slim
    tf.set_random_seed(3)
    with slim.arg_scope(
        [slim.conv2d, slim.fully_connected],
        weights_regularizer=slim.l2_regularizer(0.01),
        normalizer_fn=slim.batch_norm,
    ):
        net = slim.max_pool2d(slim.conv2d(fed(tf, arr(4, 4, 4, 1), [None, 4, 4, 1]), 2, 3), 2)
        net = slim.dropout(slim.fully_connected(slim.flatten(net), 3), 0.7)
    net = slim.linear(net, 2, weights_initializer=slim.variance_scaling_initializer())
    return run(tf, [net, tf.add_n(slim.losses.get_regularization_losses())])


def layers_share_and_collect(tf, tmp):
    slim, x = tf.contrib.slim, tf.zeros([1, 4, 4, 2])
    collecting = slim.arg_scope(
        [slim.conv2d, slim.max_pool2d, slim.flatten, slim.batch_norm, slim.dropout], outputs_collections="ends"
    )
    with tf.name_scope("tower"), tf.variable_scope("net"), slim.arg_scope(
        [slim.model_variable], device="/cpu:0"
    ), collecting:
        y = slim.conv2d(
            x, 2, 1, scope="c", variables_collections={"biases": ["b"]}, weights_regularizer=slim.l1_regularizer(1.0)
        )
        y = slim.conv2d(
            y, 2, 1, scope="c", reuse=True, variables_collections=["all"], weights_regularizer=slim.l1_regularizer(1.0)
        )
        y = slim.batch_norm(
            y,
            scale=True,
            trainable=False,
            variables_collections=["all"],
            param_regularizers={"gamma": slim.l2_regularizer(1.0)},
        )
        y = slim.flatten(slim.dropout(slim.max_pool2d(y, 2)))
        slim.fully_connected(
            y,
            2,
            trainable=False,
            normalizer_fn=tf.layers.batch_normalization,
            biases_regularizer=slim.l2_regularizer(1.0),
        )
    ends = slim.utils.convert_collection_to_dict("ends", clear_collection=True)
    return (
        [(k, v.name) for k, v in ends.items()],
        [names(tf.get_collection(k)) for k in ("b", "all", "ends", "regularization_losses")],
        _variables(tf),
        tf.global_variables()[0].device,
        len(tf.get_collection("update_ops")),
        raised(tf, lambda: slim.conv2d(x, 2, 1, scope="net/c")),
    )


def layers_reject_bad_arguments(tf, tmp):
    layers, x, unknown = tf.contrib.layers, tf.zeros([1, 4, 4, 6]), tf.placeholder(tf.float32)
    return [
        raised(tf, f)
        for f in (
            lambda: layers.fully_connected(x, 2.0),
            lambda: layers.conv2d(x, 2, 1, data_format="HW"),
            lambda: layers.conv1d(x, 2, 1),
            lambda: layers.batch_norm(unknown),
            lambda: layers.layer_norm(x, begin_norm_axis=4),
            lambda: layers.group_norm(x, 4),
            lambda: layers.group_norm(x, 2, -1, (-1, 1)),
            lambda: layers.maxout(x, 4),
            lambda: layers.unit_norm(x, -1),
            lambda: layers.l2_regularizer(1),
            lambda: layers.l1_regularizer(-1.0),
            lambda: layers.variance_scaling_initializer(mode="in"),
            lambda: layers.xavier_initializer(dtype=tf.int32),
            lambda: layers.apply_regularization(tf.nn.l2_loss),
            lambda: layers.embed_sequence([1]),
            lambda: layers.stack(x, layers.conv2d, 3),
            lambda: layers.batch_norm(x, renorm=True, updates_collections=None),
            lambda: layers.max_pool2d(x, 2, data_format="NCW"),
        )
    ]


def convolutions_and_pools(tf, tmp):
    slim, x = tf.contrib.slim, fed(tf, arr(1, 4, 4, 2))
    return run_fixed(
        tf,
        [
            slim.fully_connected(x, 1, None),
            slim.conv2d(x, 2, 2, rate=2, activation_fn=None),
            slim.conv2d_transpose(x, 1, 2, 2, "VALID"),
            slim.separable_conv2d(x, 2, 3, 2, stride=2),
            slim.separable_conv2d(x, None, [3, 1], 2, stride=2, activation_fn=tf.tanh),
            slim.avg_pool2d(x, 3, padding="SAME"),
            slim.pool(x, 2, "MAX", stride=[1, 2]),
        ],
    )


def layers_without_kernels(tf, tmp):
    layers, x, ids = tf.contrib.layers, fed(tf, arr(2, 3, 2, 4), [None, 3, 2, 4]), fed(tf, i32([[1, 1], [2, 0]]))
    made = [
        layers.bias_add(x, tf.tanh),
        layers.softmax(x),
        layers.one_hot_encoding(ids, 3, 2.0, -1.0),
        layers.maxout(x, 2),
        layers.maxout(x, 1, axis=1),
        layers.unit_norm(x, 1),
        layers.spatial_softmax(x),
        layers.embed_sequence(ids, 3, 2, scope="e"),
        layers.embed_sequence(ids, unique=True, scope="e", reuse=True),
    ]
    return run_fixed(tf, made), _variables(tf)


@tolerance(2e-4, 2e-5)
def norms_of_single_examples(tf, tmp):
    layers, x = tf.contrib.layers, fed(tf, arr(2, 2, 3, 4), [None, 2, 3, 4])
    made = [
        layers.layer_norm(x),
        layers.layer_norm(x, center=False, begin_norm_axis=-1, begin_params_axis=2),
        layers.instance_norm(x, activation_fn=tf.nn.relu),
        layers.instance_norm(x, scale=False, data_format="NCHW"),
        layers.group_norm(x, 2),
        layers.group_norm(x, 1, -3, (-2, -1), mean_close_to_zero=True),
    ]
    return run_fixed(tf, made), _variables(tf), [y.shape.as_list() for y in made]


def layer_norm_of_float16_has_a_larger_epsilon(tf, tmp):
    return run(tf, tf.contrib.layers.layer_norm(fed(tf, np.float16([[0, 0.0625]])), center=False, scale=False))


def _batch_norm(tf, shape, **options):
    """Two steps of training and one of inference."""
    training = tf.placeholder(tf.bool, [])
    y = tf.contrib.layers.batch_norm(
        fed(tf, 2 * arr(*shape) + 1), decay=0.6, **dict({"is_training": training}, **options)
    )
    updates = tf.get_collection("update_ops") + tf.get_collection("other")
    with session(tf) as sess:
        fix_weights(tf, sess)
        seen = [sess.run([y, updates], {training: mode, **feeds(tf)})[0] for mode in (True, True, False)]
        return seen[1:], sess.run(tf.global_variables()), _variables(tf), len(updates)


def _in_own_graphs(tf, *calls):
    found = []
    for shape, options in calls:
        with tf.Graph().as_default():
            found.append(_batch_norm(tf, shape, **options))
    return found


@tolerance(2e-4, 2e-5)
def batch_norm_of_matrices_and_images(tf, tmp):
    start = {"moving_mean": tf.ones_initializer(), "gamma": tf.zeros_initializer()}
    return _in_own_graphs(
        tf,
        ((4, 2), {"scale": True}),
        ((4, 2), {"updates_collections": None}),
        ((4, 2), {"fused": False, "param_initializers": start}),
        ((4, 1, 1, 2), {"scale": True}),
        ((4, 1, 1, 2), {"updates_collections": ["other"], "center": False, "param_initializers": start}),
        ((4, 2), {"updates_collections": None, "is_training": True, "zero_debias_moving_mean": True}),
        ((4, 2), {"is_training": False}),
    )


@tolerance(2e-4, 2e-5)
def batch_norm_without_the_fused_op(tf, tmp):
    return _in_own_graphs(
        tf,
        ((2, 3, 2), {"updates_collections": None, "scale": True}),
        ((2, 3, 2), {"zero_debias_moving_mean": True}),
        ((2, 3, 2), {"batch_weights": f32([1, 3]), "is_training": True}),
        ((2, 3, 2), {"updates_collections": "other", "data_format": "NCHW", "scale": True}),
        ((4, 2), {"renorm": True, "renorm_decay": 0.5, "is_training": True}),
    )


@tolerance(2e-4, 2e-5)
def training_through_batch_norm_that_updates_itself(tf, tmp):
    slim, training = tf.contrib.slim, tf.Variable(True, trainable=False)
    options = {"is_training": training, "updates_collections": None, "decay": 0.5, "scale": True}
    y = slim.fully_connected(fed(tf, arr(4, 2)), 2, tf.tanh, slim.batch_norm, options, slim.xavier_initializer(seed=1))
    step = slim.learning.create_train_op(
        slim.losses.mean_squared_error(y, tf.constant(arr(4, 2, seed=1))), tf.train.GradientDescentOptimizer(0.5)
    )
    return after(tf, step, tf.global_variables(), 2)


def initializers_and_regularizers(tf, tmp):
    layers, w = tf.contrib.layers, tf.constant(arr(2, 2))
    drawn = [
        layers.xavier_initializer(seed=1)([2, 3]),
        layers.xavier_initializer_conv2d(False, 2)([2, 1, 1, 3]),
        layers.xavier_initializer(seed=1)([]),
        layers.variance_scaling_initializer(seed=3)([6]),
        layers.variance_scaling_initializer(1.0, "FAN_OUT", True, 4, tf.float64)([2, 3]),
    ]
    penalties = [
        layers.l1_regularizer(0.5)(w),
        layers.l2_regularizer(tf.constant(0.5), "decay")(w),
        layers.l1_l2_regularizer()(w),
        layers.l1_l2_regularizer(0.0, 2.0)(w),
        layers.sum_regularizer([None, layers.l1_regularizer(1.0), tf.nn.l2_loss])(w),
        layers.apply_regularization(layers.l2_regularizer(0.1), [w, 2 * w]),
        layers.apply_regularization(layers.l2_regularizer(0.0), [w]),
    ]
    return (
        run(tf, drawn + penalties),
        names(penalties),
        layers.l2_regularizer(0.0)(w),
        layers.sum_regularizer([None]),
        names(tf.get_collection("regularization_losses")),
    )


@tolerance(1e-3, 1e-4)
def small_resnets(tf, tmp):
    slim, nets, found = tf.contrib.slim, submodule(tf, "contrib.slim.nets"), []
    for network, block, stride in (
        (nets.resnet_v1.resnet_v1, nets.resnet_v1.resnet_v1_block, None),
        (nets.resnet_v2.resnet_v2, nets.resnet_v2.resnet_v2_block, 4),
    ):
        with tf.Graph().as_default(), slim.arg_scope(nets.resnet_utils.resnet_arg_scope()):
            tf.set_random_seed(1)
            logits, ends = network(
                fed(tf, arr(1, 9, 9, 1)), [block("a", 1, 2, 2), block("b", 1, 1, 1)], 3, False, output_stride=stride
            )
            found.append(
                [
                    run_fixed(tf, logits),
                    [(k, v.shape.as_list()) for k, v in ends.items()],
                    _variables(tf)[0],
                    len(slim.losses.get_regularization_losses()),
                ]
            )
    return found


def published_networks_have_their_checkpoints_names(tf, tmp):
    slim, nets, x = tf.contrib.slim, submodule(tf, "contrib.slim.nets"), tf.placeholder(tf.float32, [None, 224, 224, 3])
    with slim.arg_scope(nets.vgg.vgg_arg_scope()):
        logits, ends = nets.vgg.vgg_16(x, 10)
    with slim.arg_scope(nets.resnet_v1.resnet_arg_scope()):
        features, _ = nets.resnet_v1.resnet_v1_50(x, is_training=False, global_pool=False, output_stride=16)
    listing = " ".join("%s%s" % (v.op.name, v.shape.as_list()) for v in tf.global_variables())
    return _described([logits, features]), list(ends), len(tf.global_variables()), zlib.crc32(listing.encode())
