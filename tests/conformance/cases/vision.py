"""The rarer poolings, morphology, glimpses, detection, and tf.contrib.image."""

import numpy as np

from kit import arr, f32, fed, i32, run, run_raises, steps, submodule, tolerance, with_grads


def _nn_ops(tf):
    return submodule(tf, "python.ops.gen_nn_ops")


def max_pool_v2(tf, tmp):
    x, window = fed(tf, arr(2, 5, 4, 2)), fed(tf, i32([1, 3, 2, 1]))
    y = _nn_ops(tf).max_pool_v2(x, window, [1, 2, 1, 1], "SAME")
    slope = tf.gradients(y * y, x)[0]
    return [_nn_ops(tf).max_pool_v2(x, [1, 2, 2, 1], [1, 2, 2, 1], "VALID").shape.as_list(), with_grads(tf, slope, [x])]


@tolerance(1e-4, 1e-5)
def fused_convolutions(tf, tmp):
    x, filters, paddings = fed(tf, arr(1, 3, 4, 2)), arr(2, 2, 2, 3), [[0, 0], [1, 2], [2, 0], [0, 0]]
    results = [
        _nn_ops(tf).fused_pad_conv2d(x, paddings, filters, "REFLECT", [1, 2, 1, 1], "VALID"),
        _nn_ops(tf).fused_resize_and_pad_conv2d(x, [5, 3], paddings, filters, "SYMMETRIC", [1, 2, 2, 1], "SAME", True),
    ]
    return [[y.shape.as_list() for y in results], run(tf, results)]


def data_formats(tf, tmp):
    ops = _nn_ops(tf)
    sizes = fed(tf, np.arange(8).reshape(4, 2))
    return run(
        tf, [ops.data_format_dim_map(fed(tf, i32([-1, 0, 1, 2]))), ops.data_format_vec_permute(sizes, "NHWC", "HWNC")]
    )


def dilation_and_erosion(tf, tmp):
    x, kernel = fed(tf, arr(2, 5, 6, 2), [None, None, None, 2]), fed(tf, arr(2, 3, 2, seed=1))
    dilated = tf.nn.dilation2d(x, kernel, [1, 2, 1, 1], [1, 1, 2, 1], "SAME")
    eroded = tf.nn.erosion2d(x, kernel, [1, 1, 2, 1], [1, 2, 1, 1], "VALID")
    return [with_grads(tf, dilated, [x, kernel]), run(tf, eroded)]


def fractional_pools(tf, tmp):
    x, found = fed(tf, arr(2, 11, 8, 2)), []
    for pool, flag in (tf.nn.fractional_max_pool, True), (tf.nn.fractional_avg_pool, False):
        y, *borders = pool(x, [1, 1.5, 1.44, 1], flag, not flag, True, 3, 4)
        found += [y.shape.as_list(), steps(tf, borders, 2), with_grads(tf, y, [x])]
    return found


def nth_element(tf, tmp):
    x = fed(tf, f32([[3, 1, 3, 2], [0, 5, 4, 6]]))
    nth = tf.contrib.nn.nth_element
    return [
        with_grads(tf, nth(x, 2), [x]),
        run(tf, nth(x, fed(tf, i32(1)), True)),
        run_raises(tf, nth(x, fed(tf, i32(4)))),
    ]


def volume_patches(tf, tmp):
    x = fed(tf, arr(1, 3, 4, 3, 2))
    return with_grads(tf, tf.extract_volume_patches(x, [1, 2, 2, 1, 1], [1, 2, 1, 2, 1], "SAME"), [x])


def glimpses(tf, tmp):
    x, offsets = fed(tf, arr(2, 7, 9, 2)), fed(tf, f32([[0.1, -0.2], [0.9, -1]]))
    zeroed = submodule(tf, "python.ops.gen_image_ops").extract_glimpse(
        x, [3, 4], offsets, uniform_noise=False, noise="zero"
    )
    noisy = tf.image.extract_glimpse(x, [3, 4], offsets)
    inside = tf.image.extract_glimpse(x, [2, 2], [[2.0, 3.0], [4.5, 1.0]], False, False)
    return run(tf, [zeroed, inside, tf.equal(zeroed, noisy), tf.reduce_max(tf.abs(noisy)) < 1])


def combined_non_max_suppression(tf, tmp):
    boxes, scores = fed(tf, arr(2, 6, 3, 4) + 0.3), fed(tf, arr(2, 6, 3, seed=1))
    results = [
        tf.image.combined_non_max_suppression(boxes, scores, 3, 7, 0.05, 0.1),
        tf.image.combined_non_max_suppression(boxes[:, :, :1], scores, 2, 9, 0.1, pad_per_class=True, clip_boxes=False),
    ]
    return [[x.shape.as_list() for result in results for x in result], run(tf, [list(result) for result in results])]


@tolerance(1e-4, 1e-5)
def projective_transforms(tf, tmp):
    image, x = tf.contrib.image, fed(tf, arr(2, 5, 6, 2), [None, None, None, 2])
    slanted = image.compose_transforms(
        [1, 0.2, 0, 0.1, 1, -1, 0.02, 0.01], image.translations_to_projective_transforms([1, 0])
    )
    pixels = fed(tf, np.arange(20, dtype=np.uint8).reshape(4, 5))
    others = [
        slanted,
        image.transform(x, slanted, "bilinear", [3, 4]),
        image.translate(pixels, [1.5, -1]),
        image.rotate(x[0], 1),
    ]
    return [with_grads(tf, image.rotate(x, fed(tf, f32([0.3, -2])), "BILINEAR"), [x]), run(tf, others)]


@tolerance(1e-3, 1e-4)
def warps(tf, tmp):
    image, x, flow = tf.contrib.image, fed(tf, arr(2, 4, 5, 2)), fed(tf, 2 * arr(2, 4, 5, 2, seed=1))
    points = fed(tf, f32([[[1, 1], [2, 3]]] * 2))
    splines = [
        image.interpolate_spline(arr(1, 6, 2), arr(1, 6, 1, seed=2), arr(1, 3, 2, seed=3), k, 0.1) for k in (1, 4)
    ]
    sparse = image.sparse_image_warp(x, points, points + arr(2, 2, 2) / 2, num_boundary_points=2)
    return [with_grads(tf, image.dense_image_warp(x, flow), [x, flow]), run(tf, [splines, sparse])]


@tolerance(1e-4, 1e-5)
def hsv_in_yiq(tf, tmp):
    distort = submodule(tf, "contrib.image.python.ops.distort_image_ops")
    x = fed(tf, np.abs(arr(2, 3, 3)))
    return run(tf, [distort.adjust_hsv_in_yiq(x, 0.7, 1.3, 0.8), distort.random_hsv_in_yiq(x, 1, 0.5, 1.5, seed=3)])


def regions_and_matches(tf, tmp):
    regions = tf.contrib.image.connected_components(fed(tf, (arr(2, 9, 9) * 1.5 + 1).astype(np.int32)))
    return run(
        tf, [regions, [list(tf.contrib.image.bipartite_match(fed(tf, arr(4, 3)), *rest)) for rest in ([-1], [3, 2])]]
    )


@tolerance(1e-4, 1e-5)
def batch_norm_of_2015(tf, tmp):
    inputs = dict(zip("tmvbg", [fed(tf, arr(2, 2, 2, 3))] + [fed(tf, arr(3, seed=k) + 1) for k in range(4)]))
    graph_def = tf.GraphDef()  # of version 0, since later ones may not hold this op
    for name in inputs:
        graph_def.node.add(name=name, op="Placeholder").attr["dtype"].type = 1
    attrs = graph_def.node.add(name="y", op="BatchNormWithGlobalNormalization", input=list(inputs)).attr
    attrs["T"].type, attrs["variance_epsilon"].f, attrs["scale_after_normalization"].b = 1, 0.01, True
    (y,) = tf.import_graph_def(graph_def, inputs, ["y:0"])
    return with_grads(tf, y, list(inputs.values()))
