"""Sparse tensors."""

import numpy as np

from kit import arr, f32, fed, i32, names, raised, run, run_raises, session, with_grads

A = [[0, 1], [2, 0], [2, 2], [3, 1]], [1.0, -2.0, 3.0, 0.5], [5, 3]
B = [[0, 0], [2, 0], [3, 1]], [4.0, 2.1, -7.0], [5, 3]
UNORDERED = [[2, 2], [0, 1], [3, 1], [2, 0]], [1.0, -2.0, 3.0, 0.5], [5, 3]
CUBE = [[0, 0, 1], [0, 1, 0], [0, 1, 2], [1, 1, 1]], [1.0, -2.0, 3.0, 0.5], [2, 2, 3]
EMPTY = np.zeros((0, 2)), [], [5, 3]


def sparse(tf, parts, dtype=np.float32):
    """Its parts are fed, and the number of its entries is not known beforehand."""
    indices, values, shape = np.array(parts[0], np.int64), np.array(parts[1], dtype), np.array(parts[2], np.int64)
    return tf.SparseTensor(fed(tf, indices, [None, len(shape)]), fed(tf, values, [None]), fed(tf, shape))


def values(tf, tensors):
    return [tuple(x) if isinstance(x, tuple) else x for x in run(tf, tensors)]


def products_with_adjoints(tf, tmp):
    a, results = sparse(tf, (UNORDERED[0] + [[0, 1]], UNORDERED[1] + [4.0], [5, 3])), []
    for flip_a in (False, True):
        for flip_b in (False, True):
            b = fed(tf, arr(*(5 if flip_a else 3, 2)[:: -1 if flip_b else 1]))
            results.append(with_grads(tf, tf.sparse_tensor_dense_matmul(a, b, flip_a, flip_b), [a.values, b]))
    return results + [run(tf, tf.sparse.sparse_dense_matmul(sparse(tf, EMPTY), arr(3, 2)))]


def a_graph_convolution_trains(tf, tmp):
    support = tf.sparse_placeholder(tf.float32)
    features = tf.sparse_placeholder(tf.float32, shape=tf.constant([5, 3], dtype=tf.int64))
    noise_shape, w = tf.placeholder(tf.int32), tf.Variable(arr(3, 2))
    kept = tf.cast(tf.floor(0.7 + tf.random_uniform(noise_shape, seed=1)), tf.bool)
    hidden = tf.sparse_tensor_dense_matmul(tf.sparse_retain(features, kept) * (1.0 / 0.7), w)
    loss = tf.reduce_sum(tf.square(tf.sparse_tensor_dense_matmul(support, hidden) - 1))
    step = tf.train.AdamOptimizer(0.1).minimize(loss)
    edges = np.int32([[0, 0], [1, 2], [4, 3], [2, 2]]), np.float64([1, 0.5, 0.25, 2]), (5, 5)
    with session(tf) as sess:
        return [
            sess.run([loss, step], {support: edges, features: x, noise_shape: (len(x[1]),)})[0]
            for x in (A, tf.SparseTensorValue(*B), A, EMPTY, UNORDERED)
        ]


def attention_over_edges(tf, tmp):
    adjacency, left, right, h = sparse(tf, A), fed(tf, arr(5, 1)), fed(tf, arr(1, 3)), fed(tf, arr(3, 2))
    adjacency = tf.sparse_reshape(adjacency, [5, 3])
    logits = tf.sparse_add(adjacency * left, adjacency * right)
    weights = tf.sparse_softmax(tf.SparseTensor(logits.indices, tf.nn.leaky_relu(logits.values), logits.dense_shape))
    return with_grads(tf, tf.sparse_tensor_dense_matmul(weights, h), [left, right, h])


def placeholders_and_static_shapes(tf, tmp):
    known, size = tf.sparse_placeholder(tf.float32, [5, 3], "p"), tf.placeholder(tf.int64, [2])
    a = tf.SparseTensor(*A)
    results = [
        known,
        tf.sparse_placeholder(tf.float32, size),
        tf.sparse_add(a, a),
        tf.sparse_concat(1, [a, a]),
        a * 2.0,
        tf.sparse_reshape(a, [-1, 5]),
        tf.sparse_reorder(a),
        tf.sparse_tensor_dense_matmul(known, tf.ones([3, 2])),
        tf.sparse_reduce_sum(a, 1),
        tf.sparse_tensor_to_dense(a),
        tf.sparse_softmax(a),
        tf.edit_distance(a, a),
    ]
    return [[x.get_shape().as_list() for x in results], names([known.indices, known.values, results[7], results[8]])]


def operators(tf, tmp):
    a, column, row, whole = sparse(tf, A), fed(tf, arr(5, 1) + 2), fed(tf, arr(3) + 2), fed(tf, arr(5, 3))
    return [
        with_grads(tf, (a * column).values, [a.values, column]),
        with_grads(tf, (a / row).values, [a.values, row]),
        values(
            tf,
            [
                a * whole,
                a / 2,
                sparse(tf, A, np.int32) / 2,
                tf.cast(a, tf.int32),
                tf.negative(a),
                tf.abs(a),
                tf.square(a),
                tf.shape(a),
                tf.size(a),
                tf.rank(a),
            ],
        ),
        raised(tf, lambda: 2 * a),
        run_raises(tf, a * tf.ones([2, 5, 3])),
        run_raises(tf, a * tf.ones([2])),
    ]


def sums_and_extrema(tf, tmp):
    a, b, dense = sparse(tf, A), sparse(tf, B), fed(tf, arr(5, 3))
    return [
        values(
            tf,
            [
                tf.sparse_add(a, b),
                tf.sparse.add(a, b, 1.5),
                tf.sparse_add(a, sparse(tf, EMPTY)),
                tf.sparse_maximum(a, b),
                tf.sparse_minimum(a, b),
            ],
        ),
        with_grads(tf, tf.sparse_add(a, b, thresh=1.5).values, [a.values, b.values]),
        with_grads(tf, tf.sparse_add(dense, a), [a.values, dense]),
        run_raises(tf, tf.sparse_add(a, sparse(tf, (B[0], B[1], [5, 4])))),
        raised(tf, lambda: tf.sparse_add(dense, dense)),
    ]


def reductions(tf, tmp):
    x = sparse(tf, CUBE)
    return [
        values(
            tf,
            [
                tf.sparse_reduce_sum(x),
                tf.sparse.reduce_sum(x, [0, -1], keepdims=True),
                tf.sparse_reduce_max(x, 2),
                tf.sparse_reduce_max(x, 0),
                tf.sparse_reduce_sum_sparse(x, 2),
                tf.sparse_reduce_max_sparse(x, [0, 2], True),
            ],
        ),
        with_grads(tf, tf.sparse_reduce_sum(x, 1), [x.values]),
        with_grads(tf, tf.sparse_softmax(x).values, [x.values]),
    ]


def new_coordinates(tf, tmp):
    x, cube = sparse(tf, UNORDERED), sparse(tf, CUBE)
    return [
        values(
            tf,
            [
                tf.sparse_reorder(x),
                tf.sparse_transpose(x),
                tf.sparse_transpose(cube, [1, 2, 0]),
                tf.sparse_reshape(cube, [3, -1]),
                tf.sparse_reshape(x, fed(tf, i32([-1]))),
                tf.sparse.expand_dims(x, 1),
                tf.sparse_reset_shape(x),
                tf.sparse_reset_shape(x, [6, 6]),
                tf.sparse_reorder(sparse(tf, EMPTY)),
            ],
        ),
        with_grads(tf, tf.sparse_reorder(x).values, [x.values]),
        run_raises(tf, tf.sparse_reshape(x, [4, -1])),
        raised(tf, lambda: tf.sparse_reshape(tf.SparseTensor(*A), [4, 4])),
    ]


def joining_and_cutting(tf, tmp):
    a, b, wide = sparse(tf, A), sparse(tf, B), sparse(tf, (B[0], B[1], [4, 4]))
    window = tf.sparse_slice(a, [2, 1], [9, 2])
    return [
        values(
            tf,
            [
                tf.sparse_concat(0, [a, b]),
                tf.sparse.concat(-1, [a, b]),
                window,
                tf.sparse_concat(1, [a, wide], expand_nonconcat_dim=True),
                tf.sparse_retain(a, [True, False, False, True]),
            ]
            + tf.sparse_split(sp_input=a, num_split=2, axis=0),
        ),
        with_grads(tf, window.values, [a.values]),
    ]


def strings_as_values(tf, tmp):
    words = tf.string_split(tf.placeholder_with_default(["a b", "", "c"], [None]))
    return values(
        tf,
        [
            tf.sparse_transpose(words),
            tf.sparse_fill_empty_rows(words, "?")[0],
            tf.sparse_concat(1, [words, words]),
            tf.sparse_tensor_to_dense(words, ""),
        ],
    )


def filling_empty_rows(tf, tmp):
    x, default = sparse(tf, UNORDERED), fed(tf, f32(9))
    filled, empty = tf.sparse_fill_empty_rows(x, default)
    return [
        values(tf, [filled, empty, tf.sparse_fill_empty_rows(sparse(tf, EMPTY), 1)[0]]),
        with_grads(tf, filled.values, [x.values, default]),
    ]


def from_ids_and_dense_tensors(tf, tmp):
    ids, x = sparse(tf, (A[0], [4, 3, 0, 1], A[2]), np.int32), sparse(tf, A)
    slices = tf.sparse_mask(tf.IndexedSlices(tf.constant(arr(3, 2)), tf.constant([7, 2, 5])), [2])
    return values(
        tf,
        [
            tf.sparse_to_indicator(ids, 5),
            tf.sparse_merge(ids, x, 6),
            tf.sparse.eye(2, 3),
            slices.values,
            slices.indices,
            tf.sparse_to_dense([[0, 1], [1, 0]], [2, 2], 1.0, -1.0),
            tf.sparse_matmul(arr(2, 3), arr(3, 2), a_is_sparse=True),
        ],
    )


def entries_outside_the_shape_are_errors(tf, tmp):
    x = sparse(tf, ([[0, 1], [2, 3]], [1, 2], [5, 3]))
    return [
        run_raises(tf, y)
        for y in (
            tf.sparse_tensor_dense_matmul(x, arr(3, 2)),
            tf.sparse_tensor_to_dense(x),
            tf.sparse_tensor_dense_matmul(sparse(tf, A), arr(4, 2)),
        )
    ]


def embeddings_of_rows(tf, tmp):
    table, ids = tf.Variable(arr(6, 2)), sparse(tf, (A[0], [4, 1, 4, 0], A[2]), np.int64)
    weights = sparse(tf, (A[0], [1, 2, 0.5, 3], A[2]))
    look = lambda w, combiner, **more: tf.nn.embedding_lookup_sparse(table, ids, w, combiner=combiner, **more)
    return [
        run(tf, [look(None, None), look(None, "sqrtn", max_norm=0.5), look(weights, "mean"), look(weights, "sqrtn")]),
        with_grads(tf, look(weights, "sum"), [table, weights.values]),
        look(weights, "mean").shape.as_list(),
    ]


def safe_embeddings(tf, tmp):
    table, ids, weights = (
        tf.Variable(arr(6, 2)),
        sparse(tf, (CUBE[0], [4, 1, 2, -1], CUBE[2]), np.int64),
        sparse(tf, CUBE),
    )
    plain = tf.nn.safe_embedding_lookup_sparse(table, ids)
    return [
        run(tf, [plain, tf.nn.safe_embedding_lookup_sparse([table], ids, weights, default_id=3)]),
        plain.shape.as_list(),
    ]


def edit_distances(tf, tmp):
    def sequences(seed, count):
        rng = np.random.RandomState(seed)
        rows = [rng.randint(0, 3, n) for n in rng.choice([0, 0, 1, 5, 9, 70], count)]
        indices = [[i, j] for i, row in enumerate(rows) for j in range(len(row))]
        return sparse(tf, (indices, np.concatenate(rows), [count, 70]), np.int32)

    a, b, cube = sequences(0, 30), sequences(1, 28), sparse(tf, CUBE)
    return run(
        tf, [tf.edit_distance(a, b), tf.edit_distance(a, b, normalize=False), tf.edit_distance(cube, tf.abs(cube))]
    )


def sets(tf, tmp):
    dense, other = fed(tf, i32([[3, 1, 1], [5, 6, 7], [0, 0, 0]])), i32([[1, 9], [7, 5], [2, 2]])
    x = sparse(tf, ([[0, 0], [0, 1], [1, 0], [1, 1]], [3, 4, 8, 8], [3, 2]), np.int32)
    return values(
        tf,
        [
            tf.sets.intersection(dense, other),
            tf.sets.set_union(dense, x),
            tf.sets.difference(dense, x),
            tf.sets.difference(x, dense),
            tf.sets.difference(dense, other, aminusb=False),
            tf.sets.union(x, x),
            tf.sets.size(x),
        ],
    )
