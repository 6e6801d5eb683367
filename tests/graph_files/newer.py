"""Programs whose graphs hold what TensorFlow 2 writes and 1.14 does not know.

Run with TensorFlow 2, this writes their graphs and their results to newer.zip, for test_newer.py.
"""

import io
import os
import tempfile
import zipfile

import numpy as np

ARCHIVE = os.path.join(os.path.dirname(os.path.abspath(__file__)), "newer.zip")


def values(*shape, seed=0):
    return np.random.RandomState(seed).uniform(-1, 1, shape).astype(np.float32)


def given(tf, value):
    """A tensor that is not folded away."""
    return tf.compat.v1.placeholder_with_default(value, np.shape(value))


def functions_with_variables(tf):
    weights = tf.compat.v1.get_variable("weights", initializer=values(3, 3))
    calls = tf.compat.v1.get_variable("calls", initializer=0)

    @tf.function
    def layer(x):
        calls.assign_add(1)
        return tf.nn.silu(x @ weights), x + 1

    x = given(tf, values(2, 3))
    y = layer(layer(x)[0])[0]
    with tf.control_dependencies([y]):
        count = calls.read_value()
    return [y, count, *tf.gradients(y, [x, weights])]


def loops_and_their_gradients(tf):
    weights = tf.compat.v1.get_variable("weights", initializer=values(3, 3))
    x = given(tf, values(4, 2, 3))
    y = tf.scan(lambda h, row: tf.tanh(h @ weights + row), x)
    return [y, *tf.gradients(y * y, [x, weights])]


def nested_loops_and_branches(tf):
    x = given(tf, values(3, 2))

    def each(row):
        grown = tf.while_loop(lambda i, v: i < 2, lambda i, v: (i + 1, tf.sin(v) * row), [0, row])[1]
        return tf.cond(row[0] > 0.15, lambda: grown * grown, lambda: tf.exp(row))

    y = tf.map_fn(each, x)
    picked = tf.switch_case(given(tf, 1), [lambda: x, lambda: x * x, lambda: -x])
    return [y, picked, *tf.gradients([y, picked], [x])]


def growing_arrays(tf):
    def body(i, array):
        return i + 1, array.write(i, tf.fill([i + 1], i))

    array = tf.TensorArray(tf.int32, 0, dynamic_size=True, infer_shape=False)
    array = tf.while_loop(lambda i, _: i < given(tf, 3), body, [0, array])[1]
    return [array.concat(), array.read(1), array.size()]


def diagonals(tf):
    x, results = given(tf, values(2, 3, 4)), []
    for k, align in (0, "RIGHT_LEFT"), (-1, "RIGHT_LEFT"), ((-1, 2), "RIGHT_LEFT"), ((-2, 1), "LEFT_RIGHT"):
        band = tf.linalg.diag_part(x, k=k, padding_value=9, align=align)
        results += [band, tf.linalg.diag(band, k=k, align=align), tf.linalg.set_diag(x, -band, k=k, align=align)]
    results.append(tf.linalg.diag(x[0, 0], k=1, num_rows=4, num_cols=6, padding_value=2))
    return results + [tf.raw_ops.MatrixDiagPartV2(input=x, k=[-2, 2], padding_value=0)]


def arithmetic(tf):
    x, y, ids = given(tf, values(2, 3, 4)), given(tf, values(4, 2, seed=1)), given(tf, np.int64([0, 0, 2]))
    product = tf.einsum("...ij,jk->...ki", x, y)
    return [
        product, *tf.gradients(product**2, [x, y]), tf.einsum("iij->j", x[:, :2]), tf.einsum("ijk,ijk", x, x),
        tf.math.xlog1py(x, x), tf.math.erfinv(y), tf.math.ndtri(abs(y)), tf.math.bessel_i0(y),
        tf.math.cumulative_logsumexp(x * 100, -2, reverse=True), tf.math.cumulative_logsumexp(y, exclusive=True),
        tf.tensor_scatter_nd_max(x, [[0, 1], [0, 1]], x[1, :2]), tf.tensor_scatter_nd_min(y, [[3, 1]], [-5.0]),
        tf.math.bincount(ids), tf.math.bincount(ids[None], x[0, None, :, 0], axis=-1, maxlength=2),
        tf.sparse.segment_mean(y, [3, 1, 0], ids), tf.math.top_k(x, 2, index_type=tf.int64).indices,
        tf.matmul(tf.cast(x * 9, tf.int8), tf.cast(y * 9, tf.int8)[None], output_type=tf.int32),
        tf.random.stateless_normal([5], given(tf, [1, 2])), tf.random.stateless_uniform([5], [3, 4], 0, 99, tf.int32),
    ]  # fmt: skip


def layers(tf):
    x, statistics = given(tf, values(2, 4, 4, 3)), [given(tf, values(3, seed=k) + 2) for k in range(4)]
    normalized = tf.compat.v1.nn.fused_batch_norm(x, *statistics, exponential_avg_factor=0.25)
    padding = [[0, 0], [1, 0], [0, 1], [0, 0]]
    rounded = tf.quantization.quantize_and_dequantize_v2(x, -0.5, 0.5, num_bits=3, range_given=True)
    return [
        *normalized, *tf.gradients(tf.sin(normalized[0] / 4), [x]), rounded, *tf.gradients(rounded, [x]),
        tf.nn.max_pool2d(x, 2, 2, padding), tf.nn.depthwise_conv2d(x, values(2, 2, 3, 1), [1] * 4, padding),
        tf.nn.conv2d(x, values(2, 2, 1, 6), 1, "SAME"),
        tf.nn.conv2d(tf.tile(x, [1, 1, 1, 2]), values(2, 2, 3, 4), 2, "VALID"),
    ]  # fmt: skip


def adagrad(tf):
    weights, squares = (tf.compat.v1.get_variable(name, initializer=values(3, 2) + 2) for name in "ws")
    arguments = {"var": weights.handle, "accum": squares.handle, "lr": 0.5, "epsilon": 0.1}
    with tf.control_dependencies([tf.raw_ops.ResourceApplyAdagradV2(grad=values(3, 2), **arguments)]):
        step = tf.raw_ops.ResourceSparseApplyAdagradV2(grad=values(1, 2), indices=[2], **arguments)
    with tf.control_dependencies([step]):
        return [weights.read_value(), squares.read_value()]


def boxes(tf):
    corners = given(tf, abs(values(12, 4)) + np.float32([0, 0, 1, 1]))
    scores, suppress = given(tf, abs(values(12, seed=1))), tf.image.non_max_suppression_with_scores
    return [*suppress(corners, scores, 5, 0.4), *suppress(corners, scores, 8, 0.4, 0.2, soft_nms_sigma=0.5)]


def decoding(tf):
    numbers = tf.train.Feature(int64_list=tf.train.Int64List(value=[4, 5]))
    example = tf.train.Example(features=tf.train.Features(feature={"a": numbers, "b": numbers})).SerializeToString()
    features = {"a": tf.io.FixedLenFeature([2], tf.int64), "b": tf.io.VarLenFeature(tf.int64)}
    unshaped = tf.compat.v1.placeholder_with_default(example, None)
    parsed = [tf.io.parse_example(x, features) for x in (given(tf, [example] * 2), given(tf, example), unshaped)]
    image = tf.io.decode_image(tf.io.encode_png(np.uint8(abs(values(2, 3, 3)) * 255)), expand_animations=False)
    steps = tf.train.FeatureList(feature=[numbers, numbers])
    sequence = tf.train.SequenceExample(
        context={"feature": {"a": numbers}}, feature_lists={"feature_list": {"a": steps, "b": steps}}
    )
    steps = {"a": tf.io.FixedLenSequenceFeature([2], tf.int64), "b": features["b"]}
    parsed.append(tf.io.parse_single_sequence_example(given(tf, sequence.SerializeToString()), features, steps)[1])
    return [image, *[part for each in parsed for part in (each["a"], each["b"].indices, each["b"].dense_shape)]]


def datasets(tf):
    numbers = tf.data.Dataset.range(10).shuffle(1).map(lambda n: n * n, num_parallel_calls=2).cache()
    numbers = numbers.interleave(lambda n: tf.data.Dataset.range(n, n + 2), 2, num_parallel_calls=2)
    batches = numbers.filter(lambda n: n % 3 > 0).batch(3, num_parallel_calls=2).unbatch().batch(7).prefetch(1)
    return [tf.compat.v1.data.make_one_shot_iterator(batches).get_next()]


PROGRAMS = [
    functions_with_variables, loops_and_their_gradients, nested_loops_and_branches, growing_arrays, diagonals,
    arithmetic, layers, adagrad, boxes, decoding, datasets,
]  # fmt: skip


def saved_model(tf, folder):
    """A Keras model as a SavedModel. Gives an input and its result."""
    import keras

    keras.utils.set_random_seed(0)
    model = keras.Sequential([
        keras.Input([None], dtype="int32"), keras.layers.Embedding(5, 3, mask_zero=True), keras.layers.LSTM(2),
        keras.layers.BatchNormalization(), keras.layers.Dense(2, "softmax"),
    ])  # fmt: skip
    words = np.int32([[1, 4, 2], [3, 0, 0]])
    model.export(folder)
    return [words, model(words).numpy()]


def _packed(arrays):
    buffer = io.BytesIO()
    np.savez(buffer, *arrays)
    return buffer.getvalue()


def main():
    import tensorflow as tf

    with zipfile.ZipFile(ARCHIVE, "w", zipfile.ZIP_LZMA) as archive, tempfile.TemporaryDirectory() as folder:
        for program in PROGRAMS:
            with tf.Graph().as_default() as graph:
                results = [tf.identity(x, f"result_{k}") for k, x in enumerate(program(tf))]
                tf.group(tf.compat.v1.global_variables_initializer(), name="initialize")
                archive.writestr(f"{program.__name__}.pb", graph.as_graph_def().SerializeToString())
                with tf.compat.v1.Session() as sess:
                    sess.run("initialize")
                    archive.writestr(f"{program.__name__}.npz", _packed(sess.run(results)))
        archive.writestr("saved_model.npz", _packed(saved_model(tf, folder)))
        for name in "saved_model.pb", "variables/variables.index", "variables/variables.data-00000-of-00001":
            archive.write(os.path.join(folder, name), f"saved_model/{name}")


if __name__ == "__main__":
    main()
