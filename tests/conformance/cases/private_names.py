"""The names below tensorflow.python that programs import, and compat.v2."""

import functools
import inspect

import numpy as np

from kit import arr, fed, i32, names, raised, run, session, submodule, tolerance


def twins_have_the_parameters_of_version_2(tf, tmp):
    paths = """math_ops.reduce_sum math_ops.reduce_logsumexp math_ops.argmax_v2 array_ops.constant array_ops.pad_v2
        nn_ops.conv2d_v2 nn_ops.dropout_v2 nn_impl.moments_v2 check_ops.assert_equal_v2 nn_ops.pool_v2"""
    functions = [getattr(submodule(tf, "python.ops." + a), b) for a, b in (path.split(".") for path in paths.split())]
    spec = submodule(tf, "python.util.tf_inspect").getfullargspec
    return [[spec(f).args, repr(spec(f).defaults)] for f in functions]


@tolerance(1e-5, 1e-6)
def version_2_functions(tf, tmp):
    v2, x = tf.compat.v2, fed(tf, arr(1, 3, 3, 2))
    entries = tf.SparseTensor([[0, 1], [1, 1]], [2.0, 3.0], [2, 2])
    return run(tf, [
        v2.reduce_sum(x, 1, True), v2.argmax(x, 1, tf.int32), v2.shape(x, tf.int64), v2.transpose(x[0, 0], None, True),
        v2.nn.conv2d(x, filters=arr(2, 2, 2, 1), strides=1, padding="SAME"), v2.nn.moments(x, [1], None, True),
        v2.nn.dropout(x, 0.25, seed=1), v2.nn.softmax_cross_entropy_with_logits(tf.ones_like(x) / 2, x),
        v2.image.resize(x, [4, 2]), v2.image.resize(x[0], [2, 5], "nearest"), v2.image.resize_with_pad(x, 2, 4),
        v2.sparse.reduce_sum(entries, 0), v2.cond(x[0, 0, 0, 0] > 0, lambda: [1], lambda: [2]),
        v2.random_normal_initializer(seed=1)([2]), v2.initializers.he_uniform(2)([2, 2], tf.float64),
    ])  # fmt: skip


def version_2_variables_and_modules(tf, tmp):
    class TwoParts(tf.Module):
        def __init__(self, inner=None):
            super().__init__()
            self.inner = inner
            with self.name_scope:
                self.parts = {"b": tf.compat.v2.Variable(1.0, name="b"), "a": tf.compat.v2.Variable(2, False, name="a")}

    outer = TwoParts(TwoParts())
    kinds = [outer.parts["a"].op.type, isinstance(tf.Variable(1), tf.compat.v2.Variable)]
    return [names(outer.variables), names(outer.trainable_variables), names(outer.submodules), kinds]


def helpers_of_ops(tf, tmp):
    math_ops, x = submodule(tf, "python.ops.math_ops"), fed(tf, arr(2, 2))
    parts = math_ops._as_indexed_slices_list([x, tf.IndexedSlices(x, tf.constant([3, 1], tf.int64))])
    products = submodule(tf, "python.ops.gradients_impl")._hessian_vector_product(x**3, [x], [x])
    kept = math_ops.reduced_shape(fed(tf, i32([2, 3, 4])), [-1, 0])
    return run(tf, [[part.indices for part in parts], kept, products])


def helpers_of_layers(tf, tmp):
    layers, keras = submodule(tf, "python.layers.utils"), submodule(tf, "python.keras.utils.conv_utils")
    each = [(size, 4, padding, step) for size in (9, None) for padding in ("same", "valid", "full") for step in (1, 3)]
    lengths = layers.conv_output_length, layers.conv_input_length, layers.deconv_output_length
    return [
        [[f(*a) for a in each] for f in lengths],
        [keras.deconv_output_length(*a[:3], extra, a[3], 2) for a in each for extra in (None, 1)],
        layers.convert_data_format("channels_first", 5), layers.normalize_tuple(2, 2, "size"),
        layers.constant_value(tf.constant(True)), layers.smart_cond(0, lambda: 1, lambda: 2),
        submodule(tf, "python.keras.utils.tf_utils").convert_shapes([tf.TensorShape([None, 2]), (3,)]),
    ]  # fmt: skip


def decorators_and_inspection(tf, tmp):
    at = functools.partial(submodule, tf)
    deprecation, fn_args = at("python.util.deprecation"), at("python.util.function_utils").fn_args
    exports = at("python.util.tf_export")

    @exports.tf_export("scaled")
    @deprecation.deprecated_args(None, "Use factor.", "old")
    def scaled(x, factor=2, old=None):
        return x * deprecation.deprecated_argument_lookup("factor", factor, "old", old)

    class Model:
        def __call__(self, features, labels):
            pass

    return [
        scaled(2), scaled(2, None, 5), raised(tf, lambda: scaled(1, 2, 3), "both"), scaled.__name__,
        list(at("python.util.tf_inspect").getargspec(scaled)),
        inspect.isfunction(at("python.util.tf_decorator").unwrap(scaled)[1]),
        [fn_args(f) for f in (scaled, Model(), Model().__call__, functools.partial(scaled, 1, old=2))],
        raised(tf, lambda: deprecation.deprecated("soon", "Stop."), "YYYY-MM-DD"),
    ]  # fmt: skip


def structures_of_datasets(tf, tmp):
    nest, value = submodule(tf, "python.data.util.nest"), ([1, 2], {"b": 3, "a": (4, [5])})
    return [nest.flatten(value), nest.pack_sequence_as(value, [6, 7, 8, 9]), nest.map_structure(str, value)]


def specs_and_graph_mode(tf, tmp):
    spec, context = tf.TensorSpec([None, 2], tf.int32, "x"), submodule(tf, "python.eager.context")
    with context.graph_mode():
        fits = [spec.is_compatible_with(tf.zeros([3, 2], dtype)) for dtype in (tf.int32, tf.float32)]
    inner = submodule(tf, "python.framework.ops").executing_eagerly_outside_functions()
    return [repr(spec), fits, repr(tf.TensorSpec.from_tensor(tf.ones([1]))), context.executing_eagerly(), inner]


def distinct_slices(tf, tmp):
    raw, x = tf.raw_ops, fed(tf, i32([[1, 0, 1], [1, 0, 1], [2, 3, 2]]))
    rows, columns = raw.UniqueV2(x=x, axis=[0]), raw.UniqueWithCountsV2(x=x, axis=[-1], out_idx=tf.int64)
    return run(tf, [list(rows), list(columns), list(raw.UniqueV2(x=x[2], axis=tf.zeros([0], tf.int64)))])


def updated_slices_and_fingerprints(tf, tmp):
    x = fed(tf, arr(3, 4))
    window = {"begin": [0, 3], "end": [3, 0], "strides": [2, -2]}
    updated = tf.raw_ops.TensorStridedSliceUpdate(input=x, **window, value=tf.ones([2, 2]))
    return run(tf, [updated] + [tf.fingerprint(data) for data in (x, ["a", "bc"], [["a", "bc"]])])


def keras_draws_its_seeds_from_numpy(tf, tmp):
    K = tf.keras.backend
    np.random.seed(3)
    return run(tf, [K.random_uniform([2]), K.dropout(tf.ones([8]), 0.5), K.random_uniform_variable([2], 0, 1)])


def init_scope_leaves_a_function(tf, tmp):
    def scaled(x):
        with tf.init_scope():
            w = tf.get_variable("w", initializer=3, use_resource=True)
        return x * w

    iterator = tf.data.Dataset.from_tensor_slices([1, 2]).map(scaled).make_initializable_iterator()
    element = iterator.get_next()
    with session(tf) as sess:
        sess.run(iterator.initializer)
        return [names(tf.global_variables()), sess.run(element), sess.run(element)]


def reductions_over_devices(tf, tmp):
    reduce = submodule(tf, "python.distribute.all_reduce")
    with tf.device("/cpu:0"):
        parts = [fed(tf, arr(4, seed=k)) for k in range(2)]
    ring = reduce.build_ring_all_reduce(parts, 1, 1, [0, 1], tf.add, lambda x: x / 2)
    return run(tf, [ring, reduce.build_shuffle_all_reduce(parts, ["/cpu:0"], tf.add_n)])
