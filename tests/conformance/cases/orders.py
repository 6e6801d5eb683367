"""Results that depend on the order in which TensorFlow goes through its inputs, or on the method that it uses."""

import numpy as np

from kit import arr, f32, fed, i32, run, session, submodule, tolerance, with_grads


def unsorted_top_k(tf, tmp):
    inputs = [arr(2, 3, 50), i32(3 * arr(4, 50)), f32([np.arange(50), -np.arange(50)])]
    return run(tf, [tuple(tf.nn.top_k(fed(tf, x), k, sorted=False)) for x in inputs for k in (0, 1, 2, 7, 16, 49, 50, fed(tf, i32(5), []))])


def gradient_of_unsorted_top_k(tf, tmp):
    x = fed(tf, arr(3, 20), [None, None])
    return with_grads(tf, tf.nn.top_k(x, 6, sorted=False).values, [x])


def unordered_sparse_operands(tf, tmp):
    random, results = np.random.RandomState(0), []
    for counts in (5, 6), (7, 2), (0, 4):
        a, b = (tf.SparseTensor(fed(tf, random.randint(0, 3, (n, 2), np.int64), [None, 2]), fed(tf, arr(n, seed=n), [None]), [3, 3]) for n in counts)
        for threshold in 0, 0.5:
            total = tf.sparse_add(a, b, threshold)
            results += [total, tf.gradients(tf.sin(total.values), [a.values, b.values])]
        results += [tf.sparse_maximum(a, b), tf.sparse_minimum(a, b)]
    return [list(each) for each in run(tf, results)]


def repeated_rows_are_updated_in_turn(tf, tmp):
    ops, rows = submodule(tf, "python.training.training_ops"), tf.placeholder(tf.int32, [None])
    grad = tf.gather(arr(9, 2), tf.range(tf.size(rows)))
    a, b, c = ([tf.Variable(arr(4, 2) + 2 + k, use_resource=resource) for k in range(3)] for resource in (False, True, False))
    updates = [
        ops.sparse_apply_adagrad(a[0], a[1], 0.5, grad, rows),
        ops.resource_sparse_apply_momentum(b[0].handle, b[1].handle, 0.5, grad, rows, 0.9),
        ops.sparse_apply_ftrl(*c, grad, rows, 0.5, 0.1, 0.1, -0.5),
    ]
    with session(tf) as sess:
        return [(sess.run(updates, {rows: given}), sess.run([a, b, c]))[1] for given in ([2, 0], [2, 0, 2], [], [1, 3, 1, 1, 0, 3, 1], [3])]


@tolerance(1e-9, 1e-9)
def signs_of_singular_vectors(tf, tmp):
    return run(tf, [tf.svd(fed(tf, np.float64(arr(*shape)))) for shape in [(7, 7), (2, 15, 15), (30, 9), (8, 12)]])


def depthwise_dilations_are_ignored(tf, tmp):
    x, kernel = fed(tf, arr(1, 5, 5, 2)), fed(tf, arr(2, 2, 2, 1))
    y = tf.nn.depthwise_conv2d_native(x, kernel, [1, 1, 1, 1], "VALID", dilations=[1, 2, 2, 1])
    return y.shape.as_list(), with_grads(tf, y, [x, kernel])
