"""The arguments of tf.gradients, sparse gradients, hessians and custom gradients."""

import numpy as np
from kit import arr, f32, fed, i32, names, raised, run


def _kind(tf, grad):
    return "none" if grad is None else "sparse" if isinstance(grad, tf.IndexedSlices) else "dense"


def gradient_scopes_and_static_shapes(tf, tmp):
    x = tf.placeholder(tf.float32, [None, 3])
    with tf.name_scope("layer"):
        y = tf.reshape(x, tf.placeholder(tf.int32), name="flat")
    grads = [tf.gradients(y, x)[0], tf.gradients(y, x)[0], tf.gradients(y, x, name="back")[0]]
    return [[g.name.split("/")[:3] for g in grads], grads[0].shape.as_list(), tf.gradients([y, y], y)[0].op.name]


def grad_ys_weigh_each_output(tf, tmp):
    x, v = fed(tf, f32([1, 2])), tf.Variable([3.0, 4.0])
    weight = fed(tf, f32([5, -1]))
    (g,) = tf.gradients(x * x, x, grad_ys=weight)
    mixed = tf.gradients([x * x, x * 3, x], (x, x), [None, v, f32([1, 0])])
    return run(tf, [g, tf.gradients(g, weight), mixed, tf.gradients(v, v), tf.gradients(x, x)])


def inner_and_outer_xs(tf, tmp):
    a = fed(tf, f32([1, 2]))
    b = a * a
    c = tf.sin(b) * a
    variants = [None, [], b, [a, b], [c]]
    grads = [tf.gradients([c, b], [a, b, c], stop_gradients=s, unconnected_gradients="zero") for s in variants]
    return run(tf, grads)


def integer_tensors_carry_no_gradient(tf, tmp):
    n, x = fed(tf, i32([1, 2])), fed(tf, f32([1, 2]))
    pairs = [(n * n, n), (tf.cast(n, tf.float32), n), (tf.cast(x, tf.int32), x), (n, n), (tf.shape(x), x)]
    return [_kind(tf, tf.gradients(y, wrt)[0]) for y, wrt in pairs]


def unused_outputs_count_as_zeros(tf, tmp):
    x = fed(tf, arr(3, 2), [None, 2])
    first, second = tf.split(x, 2, axis=1)
    alone = _kind(tf, tf.gradients(first * 2, second)[0])
    return [alone, run(tf, [tf.gradients(first * 2, [x, second]), tf.gradients(tf.unstack(x, axis=1)[1], x)])]


def options_do_not_change_values(tf, tmp):
    a, b = fed(tf, arr(2)), fed(tf, arr(2, seed=1))
    with tf.device("/cpu:0"):
        y = a * b * a + tf.sin(a) + a
    methods = tf.AggregationMethod
    options = [
        {"gate_gradients": True},
        {"colocate_gradients_with_ops": True},
        {"aggregation_method": methods.EXPERIMENTAL_TREE},
        {"aggregation_method": methods.EXPERIMENTAL_ACCUMULATE_N},
        {"unconnected_gradients": tf.UnconnectedGradients.ZERO},
    ]
    grads = [tf.gradients(y, [a, b], **option) for option in options]
    return [run(tf, grads), [g[1].device for g in grads[:2]]]


def bad_gradient_requests(tf, tmp):
    x = tf.constant([1.0, 2.0])
    with tf.Graph().as_default():
        foreign = tf.constant(1.0)
    opaque = tf.guarantee_const(x)
    return [
        raised(tf, lambda: tf.gradients(x * 2, x, grad_ys=[x, x])),
        raised(tf, lambda: tf.gradients(x * 2, x, grad_ys=tf.constant(["a", "b"]))),
        raised(tf, lambda: tf.gradients(x * 2, x, unconnected_gradients="nothing")),
        raised(tf, lambda: tf.gradients(x * x, x, aggregation_method=7)),
        raised(tf, lambda: tf.gradients(x * 2, foreign)),
        raised(tf, lambda: tf.gradients(opaque, x), "No gradient defined"),
        raised(tf, lambda: tf.gradients(opaque * 2, opaque)),
        raised(tf, lambda: tf.gradients(tf.stop_gradient(opaque) * x, x)),
        raised(tf, lambda: tf.gradients(tf.identity(x), x, grad_ys=tf.ones([3]))),
        tf.gradients(x, []),
        tf.gradients([], x),
    ]


def resource_variable_gradients_add_over_reads(tf, tmp):
    v = tf.Variable(arr(3, 2), use_resource=True)
    first = tf.gradients(tf.reduce_sum(v * v * v), v)[0]
    rows = tf.gradients(tf.gather(v, [2, 2]), v)[0]
    return [
        first.shape.as_list(),
        _kind(tf, rows),
        run(tf, [first, tf.gradients(first, v), tf.convert_to_tensor(rows)]),
    ]


def where_sparse_gradients_stay_sparse(tf, tmp):
    v = tf.Variable(arr(3, 2))
    functions = [
        tf.identity,
        tf.negative,
        lambda x: tf.add_n([x, x]),
        lambda x: x + x,
        lambda x: x * 2,
        lambda x: tf.cast(x, tf.float64),
        lambda x: tf.nn.bias_add(x, [1.0, 2.0]),
        lambda x: tf.concat([tf.zeros([1, 2]), x], 0),
        lambda x: tf.concat([x, x], 1),
        lambda x: tf.concat([tf.zeros([1, 2]), x[1:]], 0),
        lambda x: tf.reshape(x, [3, 2]),
        lambda x: tf.placeholder_with_default(x, [3, 2]),
        lambda x: tf.gather(x, [1, 1, 0]),
        tf.tanh,
    ]
    grads = [tf.gradients(tf.square(tf.gather(f(v), [2, 0, 2])), v)[0] for f in functions]
    return [[_kind(tf, g) for g in grads], run(tf, [tf.convert_to_tensor(g) for g in grads])]


def sparse_and_dense_gradients_join_their_rows(tf, tmp):
    v = tf.Variable(arr(3, 2))
    a, b = tf.gather(v, [2, 0]), tf.gather(v, np.int64([[1], [2]]))
    both = tf.gradients([tf.square(a), b * 3], v)[0]
    mixed = tf.gradients(tf.reduce_sum(tf.matmul(a, v, transpose_b=True)), v)[0]
    return run(tf, [[g.values, g.indices, g.dense_shape] for g in (both, mixed)])


def gradient_of_a_sparse_gradient(tf, tmp):
    v = tf.Variable(arr(3, 2))
    first = tf.gradients(tf.gather(v, [2, 0, 2]) ** 3, v)[0]
    return run(tf, tf.convert_to_tensor(tf.gradients(tf.square(first), v)[0]))


def hessians_of_several_tensors(tf, tmp):
    a, b, c = tf.Variable(arr(2, 2)), fed(tf, arr(2, seed=1)), tf.Variable(arr(2, seed=2), use_resource=True)
    y = tf.reduce_sum(tf.tanh(a * b)) * tf.reduce_sum(b * c)
    return [run(tf, tf.hessians(y, [a, b])), raised(tf, lambda: tf.hessians(b * b, a))]


def custom_gradient_with_several_inputs_and_outputs(tf, tmp):
    @tf.custom_gradient
    def pair(a, b):
        return {"sum": a + b, "product": a * b}, lambda product, total: (product * a + total, None)

    @tf.custom_gradient
    def cube(x):
        return tf.stop_gradient(x * x * x), lambda dy: dy * 3 * x * x

    a, b = fed(tf, f32([1, 2])), tf.Variable([3.0, 5.0])
    out, slope = pair(a, b), tf.gradients(cube(a), a)
    grads = tf.gradients(out["product"], [a, b])
    return [
        pair.__name__,
        grads[1],
        run(tf, [out, grads[0], tf.gradients(pair(a, 2.0)["sum"], a), tf.gradients(slope, a)]),
    ]


def custom_gradient_with_variables(tf, tmp):
    @tf.custom_gradient
    def scale(x):
        w = tf.get_variable("w", initializer=f32([2, 3]))
        frozen = tf.get_variable("frozen", initializer=f32([1, 2]), trainable=False)

        def grad(dy, variables=None):
            seen.extend(names(variables))
            return dy * 10, [dy * x * 100]

        return x * w * frozen, grad

    seen, x = [], fed(tf, f32([1, 2]))
    with tf.variable_scope("layer", use_resource=True):
        y = scale(x)
    return [run(tf, [y, tf.gradients(y, [x] + tf.trainable_variables())]), seen]


def custom_gradient_mistakes(tf, tmp):
    x, w = tf.constant([1.0, 2.0]), tf.Variable(2.0, use_resource=True)

    def differentiate(function, **kwargs):
        return raised(tf, lambda: tf.gradients(tf.custom_gradient(function)(x, **kwargs), x))

    return [
        differentiate(lambda x, k=1: (x * k, lambda dy: dy), k=2),
        differentiate(lambda x: (x * w, lambda dy: dy)),
        differentiate(lambda x: (x * w, lambda dy, variables: (dy, []))),
        differentiate(lambda x: (x * tf.get_variable("ref", []), lambda dy, variables: (dy, [dy]))),
        differentiate(lambda x: (x * 2, lambda dy: (dy, dy))),
        differentiate(lambda x: (x * 2, lambda dy: tf.ones([3]))),
    ]


def a_loops_result_behind_stop_gradient_counts_with_zeros(tf, tmp):
    a, b = fed(tf, f32(2)), fed(tf, f32(3))
    first, second = tf.scan(lambda last, _: (last[0] + a, last[1] + b), tf.zeros(3), (0.0, 0.0))
    return run(tf, tf.gradients(first + tf.stop_gradient(second), [a, b]))
