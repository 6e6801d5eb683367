"""tf.image."""

import base64

import numpy as np

from kit import arr, f32, fed, i32, raised, run, run_raises, steps, tolerance, with_grads

PIXELS = np.random.RandomState(0).randint(0, 256, (3, 4, 3)).astype(np.uint8)
BOXES = f32([[0, 0, 1, 1], [0, 0.1, 1, 1.1], [1, 0.9, 0, -0.1], [0, 2, 1, 3], [0.2, 2.1, 1, 3], [5, 5, 5, 6]])
FILES = {
    "palette": "iVBORw0KGgoAAAANSUhEUgAAAAMAAAACAgMAAADgGo6JAAAADFBMVEX/AAAAyAkDBPoJCQkCK0VtAAAADElEQVR4nGOQYHgCAAEwAP1WzRxzAAAAAElFTkSuQmCC",
    "gif": "R0lGODdhAwACAIEAAP8AAADICQME+gkJCSwAAAAAAwACAAAICQABBBAwQECAgAAsAAAAAAMAAgCB/wAAAMgJAwT6CQkJCAkAAwgYAACAgIAAOw==",
    "bmp": "Qk1OAAAAAAAAADYAAAAoAAAAAwAAAAIAAAABABgAAAAAABgAAADEDgAAxA4AAAAAAAAAAAAACQkJ+gQDCcgAAAAAAAD/CcgA+gQDAAAA",
}


def _file(tf, name):
    return tf.constant(base64.b64decode(FILES[name]))


def _shapes(tensors):
    return [None if x.shape.ndims is None else x.shape.as_list() for x in tensors]


def _described(tf, tensors):
    return [_shapes(tensors), run(tf, tensors)]


def _resized(tf, resize):
    x = fed(tf, arr(2, 3, 7, 1), [None, 3, 7, 1])
    return [
        with_grads(tf, resize(x, [5, 3], **options), [x])
        for options in ({}, {"align_corners": True}, {"half_pixel_centers": True})
    ]


def resize_bilinear(tf, tmp):
    return _resized(tf, tf.image.resize_bilinear)


def resize_nearest_neighbor(tf, tmp):
    return _resized(tf, tf.image.resize_nearest_neighbor)


def resize_bicubic(tf, tmp):
    return _resized(tf, tf.image.resize_bicubic)


def resize_area(tf, tmp):
    x = fed(tf, arr(1, 3, 7, 2))
    return run(
        tf,
        [tf.image.resize_area(x, [5, 3]), tf.image.resize_area(x, [2, 4], True), tf.image.resize_area(x, [1, 1], True)],
    )


def sizes_that_only_a_run_knows(tf, tmp):
    x, size = fed(tf, arr(2, 3, 5, 2), [None, None, None, 2]), fed(tf, i32([4, 2]))
    resized = [tf.image.resize_images(x, size, method, method == 2) for method in range(4)]
    return [_shapes(resized), [with_grads(tf, y, [x]) for y in resized[:3]], run(tf, resized[3])]


@tolerance(0)
def flat_images_stay_flat(tf, tmp):
    return run(tf, tf.cast(tf.image.resize_images(fed(tf, np.full((3, 3, 1), 255, np.uint8)), [7, 11]), tf.uint8))


def resize_images(tf, tmp):
    x, resize = fed(tf, PIXELS), tf.image.resize_images
    fitted = [
        resize(x, [6, 6], preserve_aspect_ratio=True),
        tf.image.resize_image_with_pad(x, 6, 3),
        tf.image.resize_image_with_pad(x[None], 2, 6, 1),
    ]
    return [
        resize(x, (2, 2)).name,
        _described(tf, [resize(x, [3, 4]), resize(x, [6, 2], 1), tf.image.resize(x, [1, 4])]),
        run(tf, fitted),
        _shapes(fitted[1:]),
    ]


def crop_and_resize(tf, tmp):
    x, boxes = (
        fed(tf, arr(2, 4, 5, 2)),
        fed(tf, f32([[0.1, 0.2, 0.9, 0.7], [0.8, -0.2, 0.3, 1.1], [0, 0, 1, 1]]), [None, 4]),
    )
    crops = [
        tf.image.crop_and_resize(x, boxes, [1, 0, 1], [2, 3], extrapolation_value=9),
        tf.image.crop_and_resize(x, boxes, [0, 0, 1], [1, 3], "nearest"),
    ]
    return [_shapes(crops), [with_grads(tf, y, [x, boxes]) for y in crops]]


def patches(tf, tmp):
    x = fed(tf, arr(2, 4, 5, 2))
    found = [
        tf.extract_image_patches(x, [1, 2, 3, 1], [1, 2, 2, 1], [1, 1, 1, 1], "SAME"),
        tf.image.extract_patches(x, [1, 2, 2, 1], [1, 1, 2, 1], [1, 2, 1, 1], "VALID"),
    ]
    return [_shapes(found), [with_grads(tf, y, [x]) for y in found]]


def flips_and_turns(tf, tmp):
    x, im = fed(tf, PIXELS[..., :1]), tf.image
    turned = [im.rot90(x, k) for k in (0, 1, 2, -1)] + [im.rot90(x[None], fed(tf, i32(5)))]
    return [
        _described(tf, [im.flip_left_right(x), im.flip_up_down(x[None]), im.transpose_image(x), im.transpose(x[None])]),
        run(tf, turned),
    ]


def crops_and_pads(tf, tmp):
    out, im = [], tf.image
    for x in (fed(tf, PIXELS[..., :1]), fed(tf, PIXELS[None, ..., :1], [None, None, None, 1])):
        out += [
            im.crop_to_bounding_box(x, 1, fed(tf, i32(2)), 2, 1),
            im.pad_to_bounding_box(x, 1, 0, 5, 5),
            im.central_crop(x, 0.5),
            im.resize_image_with_crop_or_pad(x, 6, 1),
            im.resize_image_with_crop_or_pad(x, 2, 5),
        ]
    return _described(tf, out)


def augmentation_follows_the_graphs_seed(tf, tmp):
    tf.set_random_seed(3)
    im, x = tf.image, tf.cast(fed(tf, PIXELS), tf.float32) / 255
    x = im.random_flip_up_down(im.random_flip_left_right(im.resize_image_with_crop_or_pad(x, 2, 3)))
    x = im.random_hue(im.random_saturation(im.random_contrast(im.random_brightness(x, 0.1), 0.5, 1.0), 0.5, 1.5), 0.3)
    return steps(
        tf,
        [im.per_image_standardization(x), im.random_flip_left_right(fed(tf, arr(5, 1, 2, 1))), tf.random_uniform([])],
        3,
    )


def random_flips_of_unknown_sizes(tf, tmp):
    tf.set_random_seed(3)
    return steps(
        tf,
        [
            tf.image.random_flip_left_right(fed(tf, arr(5, 1, 2, 1), [None, 1, 2, 1])),
            tf.image.random_flip_up_down(fed(tf, arr(2, 1, 1), None)),
        ],
        4,
    )


def adjustments(tf, tmp):
    im, out = tf.image, []
    for x in (fed(tf, PIXELS), fed(tf, f32(PIXELS) / 200 - 0.2)):
        out += [
            im.adjust_brightness(x, 0.3),
            im.adjust_contrast(x, 1.7),
            im.adjust_gamma(x if x.dtype.is_integer else tf.abs(x), 0.7, 1.1),
            im.adjust_hue(x, -0.3),
            im.adjust_saturation(x, 1.4),
            im.rgb_to_grayscale(x),
            im.grayscale_to_rgb(x[..., :1]),
            im.per_image_standardization(x),
        ]
    return _described(tf, out + [im.per_image_standardization(tf.stack([x, 0 * x + 2]))])


def colour_spaces(tf, tmp):
    im, x = (
        tf.image,
        fed(tf, np.vstack([f32(PIXELS[0]) / 255, f32([[0, 0, 0], [0.5, 0.5, 0.5], [1, 1, 0], [1, 0, 1]])])),
    )
    return _described(
        tf, [f(x) for f in (im.rgb_to_hsv, im.hsv_to_rgb, im.rgb_to_yiq, im.yiq_to_rgb, im.rgb_to_yuv, im.yuv_to_rgb)]
    )


def dtype_conversions(tf, tmp):
    convert, x, floats = (
        tf.image.convert_image_dtype,
        fed(tf, np.uint8([0, 1, 128, 255])),
        fed(tf, f32([0, 0.3, 0.999, 1])),
    )
    return run(
        tf,
        [convert(x, t) for t in (tf.float32, tf.float64, tf.int16, tf.uint16, tf.uint8)]
        + [
            convert(floats, tf.uint8),
            convert(floats, tf.float16),
            convert(floats * 3 - 1, tf.uint8, True),
            convert(fed(tf, np.int16([0, 300, 32767])), tf.uint8),
        ],
    )


def edges(tf, tmp):
    x = fed(tf, arr(2, 3, 4, 2), [None, 3, 4, 2])
    return [
        _described(tf, [tf.image.sobel_edges(x), tf.image.total_variation(x[0])] + list(tf.image.image_gradients(x))),
        with_grads(tf, tf.image.total_variation(x), [x]),
    ]


@tolerance(2e-4, 2e-5)
def likeness(tf, tmp):
    a, im = fed(tf, (arr(2, 7, 6, 2) + 1) / 2), tf.image
    b = a * 0.8 + 0.1 * arr(7, 6, 2, seed=1)
    return [
        with_grads(tf, im.ssim(a, b, 1.0, 3), [a]),
        run(
            tf,
            [
                im.psnr(a, b[0], 1.0),
                im.psnr(tf.constant(PIXELS), tf.constant(PIXELS[::-1]), 255),
                im.ssim_multiscale(a[0], b[0], 1.0, (0.4, 0.6), 3),
            ],
        ),
    ]


def non_max_suppression(tf, tmp):
    im, boxes, scores = tf.image, fed(tf, BOXES, [None, 4]), fed(tf, f32([0.9, 0.75, 0.6, 0.95, 0.5, 0.3]))
    padded = im.non_max_suppression_padded(boxes, scores, 5, 0.5, 0.3, True)
    return _described(
        tf,
        [
            im.non_max_suppression(boxes, scores, 4),
            im.non_max_suppression(boxes, scores, 4, 0.85),
            padded[0],
            padded[1],
            im.non_max_suppression_overlaps(arr(6, 6), scores, 6, 0.2),
            im.non_max_suppression(boxes[:0], scores[:0], 3),
        ],
    )


def drawn_boxes(tf, tmp):
    boxes = f32([[[0.1, 0.3, 0.8, 1.5], [-0.5, -0.1, 0.5, 0.6], [0.9, 0, 0.1, 1], [2, 2, 3, 3]]])
    draw = tf.image.draw_bounding_boxes
    return run(
        tf,
        [
            draw(tf.fill([1, 5, 5, 3], 7.0), boxes),
            draw(tf.zeros([1, 5, 5, 1]), boxes),
            draw(tf.zeros([1, 4, 4, 3]), boxes, colors=arr(2, 4)),
        ],
    )


def sampled_boxes(tf, tmp):
    sample = tf.image.sample_distorted_bounding_box
    windows = [
        sample([40, 60, 3], [[[0.1, 0.2, 0.5, 0.9]]], 1, 2, 0.7),
        sample([9, 5, 1], [[[0.0, 0, 1, 1]]], 1, 2, 1.0, area_range=[0.1, 0.5]),
        sample([300, 200, 3], tf.zeros([1, 0, 4]), 5, aspect_ratio_range=[0.5, 2], use_image_if_no_bounding_boxes=True),
    ]
    return [_shapes(windows[0]), steps(tf, [list(window) for window in windows], 4)]


def lossless_files(tf, tmp):
    im = tf.image
    pngs = [
        im.encode_png(pixels)
        for pixels in (PIXELS, PIXELS[..., :1], PIXELS[..., :2], np.dstack([PIXELS, PIXELS[..., :1]]))
    ]
    wide = im.encode_png(np.uint16(PIXELS[..., :1]) * 200, 9)
    return _described(
        tf,
        [im.decode_png(png, channels) for png in pngs for channels in (0, 1, 3, 4)]
        + [
            im.decode_png(wide, dtype=tf.uint16),
            im.decode_png(wide, 3),
            im.decode_png(pngs[0], dtype=tf.uint16),
            im.decode_jpeg(pngs[0], 3),
            im.decode_png(_file(tf, "palette"), 3),
            im.decode_png(_file(tf, "palette")),
            im.decode_gif(_file(tf, "gif")),
            im.decode_bmp(_file(tf, "bmp")),
        ],
    )


def any_format(tf, tmp):
    contents = tf.placeholder(tf.string, [])
    images = [tf.image.decode_image(contents), tf.image.decode_image(contents, 3, tf.float32, expand_animations=False)]
    with tf.Session() as sess:
        return [
            [sess.run(images, {contents: base64.b64decode(FILES[name])}) for name in ("gif", "bmp")],
            sess.run(images[1], {contents: base64.b64decode(FILES["palette"])}),
            raised(tf, lambda: sess.run(images, {contents: b"no image at all"})),
        ]


@tolerance(0, 4.0)
def jpeg_files(tf, tmp):
    im, ramp = tf.image, np.uint8(np.indices((9, 10, 3)).sum(0) * 6 + 40)
    jpeg = im.encode_jpeg(ramp, quality=98, chroma_downsampling=False, progressive=True)
    images = [
        im.decode_jpeg(jpeg),
        im.decode_jpeg(jpeg, 1),
        im.decode_jpeg(jpeg, 3, 2),
        im.decode_and_crop_jpeg(jpeg, [1, 2, 3, 4]),
        im.decode_jpeg(im.encode_jpeg(ramp[..., :1]), 3),
        im.adjust_jpeg_quality(ramp, 90),
    ]
    return [
        _shapes(images),
        run(
            tf,
            [tf.cast(x, tf.float32) for x in images]
            + [im.extract_jpeg_shape(jpeg), im.is_jpeg(jpeg), im.is_jpeg("GIF")],
        ),
    ]


def mistakes(tf, tmp):
    im, x, loose = tf.image, tf.ones([4, 4, 3]), fed(tf, arr(1, 4, 4, 2), [None] * 4)
    failing = [
        im.resize_bilinear(loose, fed(tf, i32([0, 2]))),
        im.resize_bilinear(loose, [2, 2], True, half_pixel_centers=True),
        im.crop_to_bounding_box(loose, 1, 1, 4, 2),
        im.pad_to_bounding_box(loose, 1, 1, 4, 8),
        im.adjust_hue(loose, 0.1),
        im.crop_and_resize(loose, BOXES[:1], [1], [2, 2]),
        im.decode_jpeg("text"),
        im.decode_png(base64.b64decode(FILES["palette"])[:50]),
        im.decode_png(_file(tf, "gif")),
        im.non_max_suppression(BOXES, BOXES[:, 0], 2, 1.5),
        im.ssim(loose, loose, 1.0),
        im.sample_distorted_bounding_box([4, 4, 3], tf.zeros([1, 0, 4]))[0],
        im.encode_jpeg(PIXELS[..., :2]),
    ]
    built = [
        lambda: im.resize_images(x, [2.5, 2]),
        lambda: im.resize_images(x, [2, 2, 2]),
        lambda: im.resize_images(x[0], [2, 2]),
        lambda: im.resize_images(tf.placeholder(tf.float32), [2, 2]),
        lambda: im.resize_images(x, [2, 2], 7),
        lambda: im.resize_bilinear(x, [2, 2]),
        lambda: im.flip_left_right(x[0]),
        lambda: im.crop_to_bounding_box(x, 1, 1, 4, 2),
        lambda: im.central_crop(x, 0),
        lambda: im.random_hue(x, 0.6),
        lambda: im.random_contrast(x, 1, 1),
        lambda: im.adjust_gamma(x, -1),
        lambda: im.rgb_to_hsv(x[..., :2]),
        lambda: im.psnr(x, x[:2], 1.0),
    ]
    return [[run_raises(tf, fetch) for fetch in failing], [raised(tf, action) for action in built]]
