"""Fused batch normalisation, its layer, and local response normalisation."""

import numpy as np

from kit import arr, fed, feeds, fix_weights, names, raised, run, run_raises, session, tolerance, with_grads

IMAGE = (3, 2, 2, 4)


def _operands(tf, training, dtype=np.float32):
    x = fed(tf, (2 * arr(*IMAGE) + 1).astype(dtype), (None,) + IMAGE[1:])
    given = {} if training else {"mean": fed(tf, arr(4, seed=3)), "variance": fed(tf, arr(4, seed=4) + 1)}
    return [x, fed(tf, arr(4, seed=1)), fed(tf, arr(4, seed=2))], dict(given, is_training=training)


def _layer(tf, shape, training=True, **options):
    """Variables, outputs and gradients over two steps with the update ops, and then one that is not training."""
    x = fed(tf, 2 * arr(*shape) + 1, (None,) + shape[1:])
    flag = tf.placeholder_with_default(True, []) if training is None else training
    y = tf.layers.batch_normalization(x, momentum=0.75, training=flag, **options)
    updates, state = tf.get_collection(tf.GraphKeys.UPDATE_OPS), tf.global_variables()
    grads = tf.gradients(tf.sin(y), [x] + tf.trainable_variables())
    out = [y.name, y.shape.as_list(), names(state), names(tf.trainable_variables()), len(updates)]
    with session(tf) as sess:
        fix_weights(tf, sess)
        given = feeds(tf)
        for step in range(2 + (training is None)):
            if step == 2:
                given[flag] = False
            out += [sess.run([y, grads, updates], given)[:2], sess.run(state)]
            given[x.name] = 3 * arr(*shape, seed=step + 5)
    return out


def fused_batch_norm_and_its_gradients(tf, tmp):
    out = []
    for training in (True, False):
        operands, options = _operands(tf, training)
        y, mean, variance = tf.nn.fused_batch_norm(*operands, epsilon=0.0, **options)
        out += [
            y.op.type,
            y.op.get_attr("epsilon"),
            y.shape.as_list(),
            mean.shape.as_list(),
            with_grads(tf, y, operands),
        ]
        out.append(run(tf, [mean, variance]) if training else tf.gradients(y, y.op.inputs[3:]))
    return out


@tolerance(2e-4, 2e-5)
def fused_batch_norm_to_second_order(tf, tmp):
    out = []
    for training in (True, False):
        operands, options = _operands(tf, training)
        first = tf.gradients(tf.sin(tf.nn.fused_batch_norm(*operands, **options)[0]), operands)
        out.append(run(tf, tf.gradients(sum(tf.reduce_sum(tf.sin(g + 1)) for g in first), operands)))
    return out


def float16_images_have_float32_statistics(tf, tmp):
    operands, _ = _operands(tf, True, np.float16)
    y, mean, variance = tf.nn.fused_batch_norm(*operands)
    return [y.op.type, run(tf, [y, mean, variance])]


def one_value_for_each_channel(tf, tmp):
    return run(tf, tf.nn.fused_batch_norm(fed(tf, arr(1, 1, 1, 2)), [1.0, 2.0], [3.0, 4.0]))


def layer_on_images(tf, tmp):
    return _layer(tf, IMAGE)


def layer_on_images_with_a_fed_flag(tf, tmp):
    return _layer(tf, IMAGE, None, scale=False)


def layer_on_rows_with_a_fed_flag(tf, tmp):
    return _layer(tf, (4, 3), None, center=False)


def layer_that_is_frozen(tf, tmp):
    return _layer(tf, IMAGE, trainable=False, name="frozen")


def layer_that_is_not_training(tf, tmp):
    return _layer(tf, (4, 3), False)


def layer_on_a_middle_axis(tf, tmp):
    return _layer(tf, (3, 2, 3, 2), axis=1, fused=False)


def layer_on_several_axes(tf, tmp):
    return _layer(tf, (4, 2, 2, 3), axis=[1, -1])


def layer_with_renormalisation(tf, tmp):
    return _layer(
        tf, (4, 3), None, renorm=True, renorm_momentum=0.6, renorm_clipping={"rmin": 0.9, "rmax": 1.2, "dmax": 0.3}
    )


def layer_with_virtual_batches(tf, tmp):
    return _layer(tf, (6, 3), virtual_batch_size=3)


def layer_with_an_adjustment(tf, tmp):
    return _layer(tf, (4, 3), adjustment=lambda shape: (tf.fill(shape[-1:], 1.5), tf.fill(shape[-1:], 0.25)))


def layer_makes_as_many_ops_as_tensorflow(tf, tmp):
    out = []
    for shape in ([None, 3], [None, 2, 2, 3]):
        for training in (True, False, None):
            with tf.Graph().as_default() as graph:
                flag = tf.placeholder(tf.bool, []) if training is None else training
                tf.layers.batch_normalization(tf.placeholder(tf.float32, shape), training=flag)
                out.append([len(graph.get_operations()), names(tf.get_collection(tf.GraphKeys.UPDATE_OPS))])
    return out


def layer_shares_and_regularises(tf, tmp):
    x = fed(tf, arr(4, 3))
    for reuse in (False, True):
        tf.layers.batch_normalization(x, training=True, name="bn", reuse=reuse, gamma_regularizer=tf.nn.l2_loss)
    layer = tf.layers.BatchNormalization()
    y = layer(tf.cast(x, tf.float16), training=True)
    return [
        [(v.name, v.dtype.name) for v in tf.global_variables()],
        y.dtype.name,
        names(layer.updates),
        layer.axis[0],
        names(tf.get_collection(tf.GraphKeys.UPDATE_OPS)),
        run(tf, tf.get_collection(tf.GraphKeys.REGULARIZATION_LOSSES)),
    ]


def local_response_normalisation(tf, tmp):
    x = fed(tf, 3 * arr(2, 1, 2, 7), [None, 1, 2, 7])
    settings = [{}, {"depth_radius": 2, "bias": 2.0, "alpha": 0.1, "beta": 0.75}, {"depth_radius": 0, "beta": 1.3}]
    return [with_grads(tf, tf.nn.lrn(x, **options), [x]) for options in settings] + [
        tf.nn.local_response_normalization(x).name
    ]


def mistakes(tf, tmp):
    x, v, norm = tf.ones(IMAGE), tf.ones([4]), tf.layers.batch_normalization
    built = [
        lambda: tf.nn.fused_batch_norm(x, v[:3], v),
        lambda: tf.nn.fused_batch_norm(x[0], v, v),
        lambda: tf.nn.fused_batch_norm(x, v, v, v, v),
        lambda: tf.nn.fused_batch_norm(x, v, v, is_training=False),
        lambda: norm(x, axis=4),
        lambda: norm(x, axis=[1, -3]),
        lambda: norm(tf.placeholder(tf.float32, [2, None])),
        lambda: norm(tf.placeholder(tf.float32)),
        lambda: norm(x, renorm=True, renorm_clipping={"r": 1}),
        lambda: norm(x, virtual_batch_size=0),
        lambda: tf.nn.lrn(v),
    ]
    loose = fed(tf, arr(2, 4), None)
    return [raised(tf, action) for action in built] + [
        run_raises(tf, tf.nn.fused_batch_norm(loose, v, v)[0]),
        run_raises(tf, tf.nn.lrn(loose)),
    ]
