"""Quantized dtypes and the ops on them. Levels are compared as plain integers."""

import os

import numpy as np
from kit import arr, f32, fed, run, tolerance

_FILES = os.path.join(os.path.dirname(os.path.dirname(os.path.abspath(__file__))), "files")
_TYPES = "qint8", "quint8", "qint16", "quint16", "qint32"


def _plain(value):
    if isinstance(value, (list, tuple)):
        return [_plain(item) for item in value]
    value = np.asarray(value)
    return value[value.dtype.names[0]] if value.dtype.names else value


def _levels(tf, *shape, low=-0.7, high=1.3, seed=0, dtype="quint8"):
    """Levels that cannot be folded, and the ends of their range."""
    x = arr(*shape, seed=seed) * f32((high - low) / 2) + f32((high + low) / 2)
    return list(tf.quantize(fed(tf, x), fed(tf, f32(low)), fed(tf, f32(high)), tf.as_dtype(dtype), "MIN_FIRST"))


def _op(tf, op_type, operands, names, **attrs):
    return list(getattr(tf.raw_ops, op_type)(**dict(zip(names.split(), operands)), **attrs))


def dtypes_and_constants(tf, tmp):
    found = [len(tf.QUANTIZED_DTYPES)]
    for name in _TYPES:
        dtype = getattr(tf, name)
        value = np.array([3, 100]).astype(dtype.as_numpy_dtype)
        x, given = tf.constant(value), tf.placeholder(dtype, [2])
        with tf.Session() as sess:
            values = _plain(sess.run([x, tf.identity(given)], {given: value}))
        facts = [dtype.as_datatype_enum, dtype.size, dtype.is_quantized, dtype.is_integer, x.dtype.name]
        found.append([facts, x.op.node_def.attr["value"].tensor.dtype, values])
    return found


@tolerance(0)
def quantize_and_back(tf, tmp):
    x = fed(tf, np.concatenate([arr(24) * 3, f32([-0.5, 0, 0.0078125, 0.0390625, 1])]))
    low, high, found = fed(tf, f32(-2)), fed(tf, f32(1)), []
    for name in _TYPES:
        for mode in "MIN_COMBINED", "MIN_FIRST", "SCALED":
            levels = tf.quantize(x, low, high, getattr(tf, name), mode)
            found.append([levels, tf.dequantize(*levels, mode=mode)])
    found.append(tf.quantize_v2(x, low, high, tf.qint8, "SCALED", round_mode="HALF_TO_EVEN"))
    found += [tf.quantize(x, end, end, tf.quint8, "MIN_FIRST") for end in (low, high)]
    return _plain(run(tf, found))


@tolerance(0)
def sums_and_products(tf, tmp):
    (x, *first), (y, *second) = _levels(tf, 4, 6), _levels(tf, 4, 6, low=-3.1, high=0.4, seed=1)
    row, lone = _levels(tf, 6, seed=2)[0], _levels(tf, 1, seed=3)[0]
    found = [
        _op(tf, op_type, [*pair, *first, *second], "x y min_x max_x min_y max_y")
        for op_type in ("QuantizedAdd", "QuantizedMul")
        for pair in ((x, y), (row, y), (x, lone))
    ]
    names = "input bias min_input max_input min_bias max_bias"
    found.append(_op(tf, "QuantizedBiasAdd", [x, row, *first, *second], names, out_type=tf.qint32))
    found.append(_op(tf, "QuantizedMatMul", [x, y, *first, *second], "a b min_a max_a min_b max_b", transpose_b=True))
    for wide in found[0], found[-2], found[-1]:
        names = "input input_min input_max"
        found.append(_op(tf, "RequantizationRange", wide, names))
        found.append(_op(tf, "QuantizeDownAndShrinkRange", wide, names, out_type=tf.quint8))
    names += " requested_output_min requested_output_max"
    found.append(_op(tf, "Requantize", [*wide, -1.5, 2.0], names, out_type=tf.quint8))
    return _plain(run(tf, found))


@tolerance(0)
def windows(tf, tmp):
    (x, *ends), (filters, *others) = _levels(tf, 1, 9, 8, 2), _levels(tf, 2, 2, 2, 2, low=-0.3, high=0.2, seed=1)
    found = [
        tf.nn.quantized_conv2d(x, filters, *given, *others, [1, stride, stride, 1], padding)
        for stride, padding, given in (
            (2, "SAME", ends), (4, "VALID", ends), (4, "SAME", (0.5, 2.0)), (2, "SAME", (-3.0, -1.0)),
        )
    ]  # fmt: skip
    for pool in tf.nn.quantized_avg_pool, tf.nn.quantized_max_pool:
        found.append(pool(x, *ends, [1, 3, 3, 1], [1, 2, 2, 1], "SAME"))
    return _plain(run(tf, found))


@tolerance(0)
def layers(tf, tmp):
    found = []
    for name in "quint8", "qint32":
        x, y = _levels(tf, 1, 3, 2, 2, low=-2.0, high=9.0, dtype=name), _levels(tf, 1, 1, 2, 2, seed=1, dtype=name)
        for op_type in "QuantizedRelu", "QuantizedRelu6":
            found.append(_op(tf, op_type, x, "features min_features max_features", out_type=getattr(tf, name)))
        found.append(tf.quantized_concat(1, *map(list, zip(x, y))))
        found.append(_op(tf, "QuantizedReshape", [*x, [-1, 4]], "tensor input_min input_max shape"))
        for size, attrs in ([5, 3], {}), ([4, 2], {"align_corners": True}), ([2, 5], {"half_pixel_centers": True}):
            found.append(_op(tf, "QuantizedResizeBilinear", [*x, size], "images min max size", **attrs))
    operands = _levels(tf, 1, 2, 2, 3)
    for seed in range(4):
        operands += _levels(tf, 3, low=0.0, seed=seed + 1)
    names = " ".join(f"{name} {name}_min {name}_max" for name in ("t", "m", "v", "beta", "gamma"))
    attrs = {"out_type": tf.qint32, "variance_epsilon": 0.01, "scale_after_normalization": True}
    found.append(_op(tf, "QuantizedBatchNormWithGlobalNormalization", operands, names, **attrs))
    return _plain(run(tf, found))


def instance_norm(tf, tmp):
    x, given = _levels(tf, 2, 3, 3, 2), {"output_range_given": True, "given_y_min": -1.0, "given_y_max": 1.5}
    return _plain(run(tf, [_op(tf, "QuantizedInstanceNorm", x, "x x_min x_max", **attrs) for attrs in ({}, given)]))


@tolerance(0)
def transformed_graph(tf, tmp):
    """A small convolutional network after transform_graph's quantize_weights and quantize_nodes."""
    with open(os.path.join(_FILES, "quantized.pb"), "rb") as file:
        tf.import_graph_def(tf.GraphDef.FromString(file.read()), name="")
    # Exported and imported once more, since the constants must keep their types.
    tf.import_graph_def(tf.get_default_graph().as_graph_def(), name="again")
    with tf.Session() as sess:
        return sess.run("again/y:0", {"again/x:0": arr(16, 8, 8, 3)})
