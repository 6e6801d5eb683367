"""What TensorFlow on a CPU cannot record of normalisation and images."""

import subprocess
import sys

import numpy as np
import pytest

import graphjit as tf
from graphjit.graph import build

IMAGES = np.random.default_rng(0).uniform(-1, 1, (3, 2, 4, 5)).astype(np.float32)


@pytest.mark.parametrize("training", [True, False])
def test_batch_norm_agrees_in_both_layouts_and_all_versions_to_second_order(session, training):
    x, scale = tf.placeholder(tf.float32, [None, 2, 4, 5]), tf.range(1.0, 6.0)
    statistics = [[], []] if training else [scale - 2, scale]

    def derivatives(op_type, layout):
        there, back = ([0, 3, 1, 2], [0, 2, 3, 1]) if layout == "NCHW" else ([0, 1, 2, 3],) * 2
        y = build(op_type, tf.transpose(x, there), scale, scale, *statistics, data_format=layout, is_training=training)
        first = tf.gradients(tf.sin(y[0]), [x, scale])
        return [tf.transpose(y[0], back), *first, *tf.gradients(tf.square(first[0]), [x, scale])]

    pairs = [derivatives("FusedBatchNorm", "NHWC"), derivatives("FusedBatchNormV3", "NCHW")]
    for last, first in zip(*session.run(pairs, {x: IMAGES})):
        np.testing.assert_allclose(first, last, atol=1e-4 * np.abs(last).max())


def test_batch_norm_keeps_its_precision_far_from_zero_at_any_batch_size(session):
    x = tf.placeholder(tf.float32, [None, 2, 4, 5])
    variance = tf.nn.fused_batch_norm(x, tf.ones([5]), tf.zeros([5]))[2]
    for batch in (IMAGES + 1000, IMAGES[:2] + 1000):
        expected = batch.astype(np.float64).var((0, 1, 2), ddof=1)
        np.testing.assert_allclose(session.run(variance, {x: batch}), expected, rtol=1e-4)
    assert session.stats.plans == 1


@pytest.mark.parametrize("method", [0, 1, 2])
def test_the_gradient_of_a_resize_is_differentiable(session, method):
    x, upstream = tf.zeros(IMAGES.shape), tf.zeros([3, 3, 6, 5])
    (grad,) = tf.gradients(tf.image.resize_images(x, [3, 6], method), x, upstream)
    again, resized = session.run([tf.gradients(grad, upstream, IMAGES)[0], tf.image.resize(IMAGES, [3, 6], method)])
    np.testing.assert_allclose(again, resized, atol=1e-6)


def test_a_graph_with_image_ops_loads_in_a_program_that_never_names_tf_image(tmp_path):
    tf.image.resize_bilinear([[[[2.0], [4.0]]]], [1, 4], name="y")
    (tmp_path / "graph.pb").write_bytes(tf.get_default_graph().as_graph_def().SerializeToString())
    program = (
        "import graphjit as tf; tf.import_graph_def(tf.GraphDef.FromString(open('graph.pb', 'rb').read()));"
        "print(tf.Session().run('import/y:0').ravel())"
    )
    done = subprocess.run([sys.executable, "-c", program], cwd=tmp_path, capture_output=True, text=True, check=True)
    assert done.stdout.strip() == "[2. 3. 4. 4.]"


def test_decoding_without_pillow_names_the_package(session, monkeypatch):
    monkeypatch.setitem(sys.modules, "PIL.Image", None)
    with pytest.raises(ImportError, match="pip install pillow"):
        session.run(tf.image.decode_png(tf.image.encode_png(np.zeros((1, 1, 1), np.uint8))))


def test_a_jpeg_without_simplejpeg_is_decoded_accurately_with_a_warning(session, monkeypatch):
    data = session.run(tf.image.encode_jpeg(np.random.default_rng(0).integers(0, 256, (9, 9, 3), np.uint8)))
    accurate = session.run(tf.image.decode_jpeg(data, dct_method="INTEGER_ACCURATE"))
    monkeypatch.setitem(sys.modules, "simplejpeg", None)
    with pytest.warns(RuntimeWarning, match="simplejpeg"):
        np.testing.assert_array_equal(session.run(tf.image.decode_jpeg(data)), accurate)


def test_a_part_of_a_truncated_jpeg_is_refused(session):
    data = session.run(tf.image.encode_jpeg(np.random.default_rng(0).integers(0, 256, (32, 32, 3), np.uint8)))
    with pytest.raises(tf.errors.UnimplementedError, match="try_recover_truncated"):
        session.run(tf.image.decode_jpeg(data[:-100], acceptable_fraction=0.1))
