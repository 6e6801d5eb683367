"""tf.feature_column: values, gradients and the names of variables, for dense and for sparse features."""

import os

import numpy as np
from kit import arr, f32, fed, feeds, fix_weights, inf, names, nan, raised, run, session, submodule

WORDS = np.array([["a", "c", ""], ["", "", ""], ["zebra", "b", "b"]], object)


def _run(tf, fetches):
    with session(tf) as sess:
        sess.run(tf.tables_initializer())
        fix_weights(tf, sess)
        return sess.run(fetches, feeds(tf))


def _sparse(tf, dense, absent=""):
    places = np.argwhere(dense != absent)
    return tf.SparseTensor(fed(tf, places), fed(tf, dense[dense != absent]), dense.shape)


def _every_kind(tf, tmp, as_feature):
    fc, path = tf.feature_column, os.path.join(tmp, "words.txt")
    with open(path, "w") as file:
        file.write("b\na\n")
    price = fc.numeric_column("price", 2, normalizer_fn=lambda x: x * 2)
    buckets = fc.bucketized_column(price, [-0.5, 0.25])
    listed = fc.categorical_column_with_vocabulary_list("listed", ["a", "b", "c"])
    categories = [
        buckets, listed, fc.categorical_column_with_hash_bucket("hashed", 7),
        fc.categorical_column_with_vocabulary_file("filed", path, num_oov_buckets=2),
        fc.categorical_column_with_identity("id", 4, 1), fc.weighted_categorical_column(listed, "weight"),
        fc.crossed_column([buckets, "hashed", listed], 11),
    ]  # fmt: skip
    features = {key: as_feature(WORDS, "") for key in ("listed", "hashed", "filed")}
    features["weight"] = as_feature(f32([[2, 3, 0], [0, 0, 0], [5, 7, 0.5]]), 0)
    features.update(id=as_feature(np.array([[3, -1], [9, 0], [-1, -1]]), -1), price=fed(tf, arr(3, 2)))
    return price, categories, features


def _layers(tf, price, categories, features):
    fc, combiners = tf.feature_column, ["mean", "sum", "sqrtn"] * 3
    dense = [price, categories[0]] + [fc.indicator_column(column) for column in categories[1:5]]
    dense += [fc.embedding_column(x, 2, combiner, max_norm=0.4) for x, combiner in zip(categories, combiners)]
    rows, sums = fc.input_layer(features, dense), fc.linear_model(features, [price] + categories, 2)
    gradients = tf.gradients([rows * arr(*rows.shape.as_list()[1:]), sums * sums], tf.trainable_variables())
    touched = [tf.sort(x.indices) for x in gradients if isinstance(x, tf.IndexedSlices)]
    values = _run(tf, [rows, sums, touched, list(map(tf.convert_to_tensor, gradients))])
    return values, names(tf.trainable_variables()), len(tf.model_variables())


def dense_features(tf, tmp):
    return _layers(tf, *_every_kind(tf, tmp, lambda values, absent: fed(tf, values)))


def sparse_features(tf, tmp):
    return _layers(tf, *_every_kind(tf, tmp, lambda values, absent: _sparse(tf, values, absent)))


def shared_tables_and_second_calls(tf, tmp):
    fc = tf.feature_column
    columns = fc.shared_embedding_columns([fc.categorical_column_with_identity(key, 3) for key in "ba"], 2)
    columns.append(fc.embedding_column(fc.categorical_column_with_hash_bucket("a", 5, tf.int64), 2, trainable=False))
    features, by_column = {"a": fed(tf, [0, 2]), "b": fed(tf, [[1, 2], [0, -1]])}, {}
    shared = fc.input_layer(features, columns[:2])
    fc.input_layer(features, columns, cols_to_vars=by_column)
    with tf.variable_scope("outer", partitioner=tf.fixed_size_partitioner(2)):
        sums = [fc.linear_model(features, [columns[0], fc.numeric_column("a")], 2) for _ in range(2)]
    listed = sorted((column.name, names(variables)) for column, variables in by_column.items())
    return _run(tf, [shared, sums]), names(tf.global_variables()), len(tf.trainable_variables()), listed


def sequences(tf, tmp):
    fc, numbers = tf.contrib.feature_column, f32([[1, 2, 3, 4, 0, 0], [0] * 6, [5, 6, 7, 8, 9, 1]])
    words = fc.sequence_categorical_column_with_vocabulary_list("words", ["a", "b"], num_oov_buckets=1)
    columns = [tf.feature_column.embedding_column(words, 2), tf.feature_column.indicator_column(words)]
    features = {"words": _sparse(tf, WORDS), "numbers": _sparse(tf, numbers, 0)}
    layer = fc.sequence_input_layer(features, columns + [fc.sequence_numeric_column("numbers", 2, -1.0)])
    misuse = raised(tf, lambda: tf.feature_column.input_layer(features, columns[1:]))
    return _run(tf, layer), names(tf.global_variables()), misuse


def keras_layers(tf, tmp):
    fc = tf.feature_column
    ids = fc.categorical_column_with_identity("id", 3)
    layer = tf.keras.layers.DenseFeatures([fc.numeric_column("x"), fc.embedding_column(ids, 2)])
    rows = [layer({"x": fed(tf, arr(2)), "id": fed(tf, values)}) for values in ([0, 2], [1, 1])]
    words = fc.embedding_column(fc.sequence_categorical_column_with_hash_bucket("words", 5), 2)
    steps = tf.keras.experimental.SequenceFeatures([words])({"words": _sparse(tf, WORDS)})
    return _run(tf, [rows, steps]), names(layer.trainable_weights), names(tf.global_variables())


def columns_called_directly(tf, tmp):
    fc, inner = tf.feature_column, submodule(tf, "python.feature_column.feature_column_v2")
    cache = inner.FeatureTransformationCache({"words": fed(tf, WORDS), "x": fed(tf, arr(3))})
    ids = fc.categorical_column_with_hash_bucket("words", 5).get_sparse_tensors(cache, None).id_tensor
    buckets = fc.bucketized_column(fc.numeric_column("x"), [0.2])
    return run(tf, [ids.indices, ids.values, buckets.get_dense_tensor(cache, None), cache.get(buckets, None)])


def parse_specs(tf, tmp):
    fc = tf.feature_column
    columns = [
        fc.bucketized_column(fc.numeric_column("x", 2, 3), [0]), fc.crossed_column(["a", "b"], 5),
        fc.weighted_categorical_column(fc.categorical_column_with_identity("id", 3), "w"),
    ]  # fmt: skip
    specs = tf.estimator.classifier_parse_example_spec(columns, "label", weight_column="weight")
    return {key: [type(x).__name__, x.dtype.name, getattr(x, "default_value", None)] for key, x in specs.items()}


def ids_out_of_range(tf, tmp):
    column = tf.feature_column.indicator_column(tf.feature_column.categorical_column_with_identity("id", 3))
    ids = tf.placeholder(tf.int32, [None])
    rows = tf.feature_column.input_layer({"id": ids}, [column])
    with tf.Session() as sess:
        return [raised(tf, lambda given=given: sess.run(rows, {ids: given})) for given in ([0, 3], [-2], [-1], [])]


def bucketize(tf, tmp):
    bucketize = submodule(tf, "python.ops.gen_math_ops").bucketize
    floats = f32([[-inf, -1, 0, 0.1], [2, 7, inf, nan]])
    inputs = [floats, floats.astype(np.float64), np.arange(-2, 9), np.int32(2)]
    return run(tf, [bucketize(fed(tf, x), edges) for x in inputs for edges in ([], [0.1], [-1, 0, 0, 2, 7.5])])
