"""The functions that are generated from the op registry."""

import inspect

import numpy as np
import pytest

import graphjit as tf
from graphjit.library.raw_ops import function_for, function_named


@pytest.mark.parametrize(
    ("name", "parameters"),
    [
        ("mat_mul", "a b transpose_a transpose_b name"),
        ("_sum", "input axis keep_dims name"),
        ("conv2d", "input filter strides padding use_cudnn_on_gpu explicit_paddings data_format dilations name"),
        ("_max_pool_grad", "orig_input orig_output grad ksize strides padding data_format name"),
        ("concat_v2", "values axis name"),
    ],
)
def test_parameters_have_tensorflows_names_and_order(name, parameters):
    assert list(inspect.signature(function_named(name)).parameters) == parameters.split()


def test_functions_build_their_ops():
    with tf.Graph().as_default(), tf.Session() as sess:
        product = function_for("MatMul")(a=[[1.0, 2.0]], b=[[3.0, 4.0]], transpose_b=True, name="product")
        gradient = function_named("relu_grad")([5.0, 6.0], [-1.0, 1.0])
        assert product.name == "product:0"
        np.testing.assert_array_equal(sess.run(product), [[11]])
        np.testing.assert_array_equal(sess.run(gradient), [0, 6])


def test_raw_ops_take_keywords_only_and_unknown_names_give_none():
    with pytest.raises(TypeError, match="only takes keyword args"):
        function_for("Neg")(1.0)
    assert function_for("NoSuchOp") is None
    assert function_named("no_such_op") is None
