"""Inception v1 (Szegedy et al., 2014), v2 (Ioffe and Szegedy, 2015) and v3 (Szegedy et al., 2015).

Each gives its last tensor and its end points, which are the activations on the way by their names.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from graphjit.graph import GraphKeys, Tensor
from graphjit.library.contrib.framework.arguments import arg_scope
from graphjit.library.contrib.layers.batch_normalization import batch_norm
from graphjit.library.contrib.layers.convolutional import avg_pool2d, convolution2d, max_pool2d, separable_convolution2d
from graphjit.library.contrib.layers.core import dropout, fully_connected, softmax
from graphjit.library.contrib.layers.initializers import variance_scaling_initializer
from graphjit.library.contrib.layers.regularizers import l2_regularizer
from graphjit.library.contrib.slim.nets.inception_layers import V1, V2, V3, Layer, Width, conv, pool
from graphjit.library.variables import variable_scope
from graphjit.library.variables.initializers import TruncatedNormal
from graphjit.ops import array, nn

Result = tuple[Tensor, dict[str, Tensor]]
_SPATIAL = [convolution2d, separable_convolution2d, max_pool2d, avg_pool2d]
_LINEAR: dict[str, Any] = {"activation_fn": None, "normalizer_fn": None}


def _scaling(min_depth: int, depth_multiplier: float) -> Width:
    if depth_multiplier <= 0:
        raise ValueError(f"depth_multiplier is not greater than zero, but {depth_multiplier}")
    return lambda width: max(int(width * depth_multiplier), min_depth)


def _base(inputs: Any, layers: Sequence[Layer], last: str, scaled: Width, scope: Any, default_name: str) -> Result:
    names = [layer.name for layer in layers]
    if last not in names:
        raise ValueError(f"Unknown final endpoint {last}; the end points are {', '.join(names)}")
    net, end_points = inputs, {}
    with variable_scope(scope, default_name, [inputs]), arg_scope(_SPATIAL, stride=1, padding="SAME"):
        for layer in layers[: names.index(last) + 1]:
            net = end_points[layer.name] = layer.apply(net, scaled)
    return net, end_points


def inception_v1_base(inputs: Any, final_endpoint: str = "Mixed_5c", scope: Any = "InceptionV1") -> Result:
    with arg_scope([convolution2d], weights_initializer=TruncatedNormal(0.0, 0.01)):
        return _base(inputs, V1, final_endpoint, int, scope, "InceptionV1")


def inception_v2_base(
    inputs: Any, final_endpoint: str = "Mixed_5c", min_depth: int = 16, depth_multiplier: float = 1.0, scope: Any = None
) -> Result:
    return _base(inputs, V2, final_endpoint, _scaling(min_depth, depth_multiplier), scope, "InceptionV2")


def inception_v3_base(
    inputs: Any, final_endpoint: str = "Mixed_7c", min_depth: int = 16, depth_multiplier: float = 1.0, scope: Any = None
) -> Result:
    return _base(inputs, V3, final_endpoint, _scaling(min_depth, depth_multiplier), scope, "InceptionV3")


def _fitting(net: Tensor, most: int) -> list[int]:
    """A window of that size, or all of an image that is known to be smaller."""
    sizes = net.shape.as_list()[1:3]
    return [most, most] if None in sizes else [min(size, most) for size in sizes]


def _pooled(net: Tensor, most: int, keep_prob: Any) -> Tensor:
    rows, columns = _fitting(net, most)
    net = avg_pool2d(net, [rows, columns], padding="VALID", scope=f"AvgPool_1a_{rows}x{columns}")
    return dropout(net, keep_prob, scope="Dropout_1b")


def _logits(net: Tensor, layer: Layer, squeezes: bool) -> Tensor:
    logits = layer.apply(net, int)
    return array.squeeze(logits, [1, 2], name="SpatialSqueeze") if squeezes else logits


def _result(logits: Tensor, end_points: dict[str, Tensor], prediction_fn: Callable[..., Tensor]) -> Result:
    return logits, end_points | {"Logits": logits, "Predictions": prediction_fn(logits, scope="Predictions")}


def inception_v1(
    inputs: Any, num_classes: int = 1000, is_training: Any = True, dropout_keep_prob: Any = 0.8,
    prediction_fn: Callable[..., Tensor] = softmax, spatial_squeeze: bool = True, reuse: Any = None,
    scope: Any = "InceptionV1",
) -> Result:  # fmt: skip
    with (
        variable_scope(scope, "InceptionV1", [inputs], reuse=reuse) as opened,
        arg_scope([batch_norm, dropout], is_training=is_training),
    ):
        net, end_points = inception_v1_base(inputs, scope=opened)
        with variable_scope("Logits"):
            net = avg_pool2d(net, [7, 7], stride=1, scope="MaxPool_0a_7x7")
            net = dropout(net, dropout_keep_prob, scope="Dropout_0b")
            logits = _logits(net, conv("0c", num_classes, 1, **_LINEAR), spatial_squeeze)
            return _result(logits, end_points, prediction_fn)


def inception_v2(
    inputs: Any, num_classes: int = 1000, is_training: Any = True, dropout_keep_prob: Any = 0.8, min_depth: int = 16,
    depth_multiplier: float = 1.0, prediction_fn: Callable[..., Tensor] = softmax, spatial_squeeze: bool = True,
    reuse: Any = None, scope: Any = "InceptionV2",
) -> Result:  # fmt: skip
    with (
        variable_scope(scope, "InceptionV2", [inputs], reuse=reuse) as opened,
        arg_scope([batch_norm, dropout], is_training=is_training),
    ):
        net, end_points = inception_v2_base(inputs, "Mixed_5c", min_depth, depth_multiplier, opened)
        with variable_scope("Logits"):
            net = _pooled(net, 7, dropout_keep_prob)
            logits = _logits(net, conv("1c", num_classes, 1, **_LINEAR), spatial_squeeze)
        return _result(logits, end_points, prediction_fn)


def inception_v3(
    inputs: Any, num_classes: int = 1000, is_training: Any = True, dropout_keep_prob: Any = 0.8, min_depth: int = 16,
    depth_multiplier: float = 1.0, prediction_fn: Callable[..., Tensor] = softmax, spatial_squeeze: bool = True,
    reuse: Any = None, scope: Any = "InceptionV3",
) -> Result:  # fmt: skip
    """The end point "AuxLogits" is a second classifier, on "Mixed_6e"."""
    scaled = _scaling(min_depth, depth_multiplier)
    with (
        variable_scope(scope, "InceptionV3", [inputs], reuse=reuse) as opened,
        arg_scope([batch_norm, dropout], is_training=is_training),
    ):
        net, end_points = inception_v3_base(inputs, "Mixed_7c", min_depth, depth_multiplier, opened)
        with variable_scope("AuxLogits"), arg_scope(_SPATIAL, stride=1, padding="SAME"):
            side = pool("1a", 5, "Avg", stride=3, padding="VALID").apply(end_points["Mixed_6e"], scaled)
            side = conv("1b", 128, 1).apply(side, scaled)
            side = conv("2a", 768, _fitting(side, 5), spread=0.01, padding="VALID").apply(side, scaled)
            end_points["AuxLogits"] = _logits(
                side, conv("2b", num_classes, 1, spread=0.001, **_LINEAR), spatial_squeeze
            )
        with variable_scope("Logits"):
            net = end_points["PreLogits"] = _pooled(net, 8, dropout_keep_prob)
            logits = _logits(net, conv("1c", num_classes, 1, **_LINEAR), spatial_squeeze)
        return _result(logits, end_points, prediction_fn)


inception_v1.default_image_size = inception_v2.default_image_size = 224  # type: ignore[attr-defined]
inception_v3.default_image_size = 299  # type: ignore[attr-defined]


def _arguments(weight_decay: float, collection: str, normalizes: bool = True, **changes: Any) -> dict[str, Any]:
    collections = {"beta": None, "gamma": None, "moving_mean": [collection], "moving_variance": [collection]}
    settings = {"decay": 0.9997, "epsilon": 0.001, "updates_collections": GraphKeys.UPDATE_OPS}
    settings |= changes | {"variables_collections": collections}
    options = {"normalizer_fn": batch_norm if normalizes else None, "normalizer_params": settings if normalizes else {}}
    start = variance_scaling_initializer()
    with (
        arg_scope([convolution2d, fully_connected], weights_regularizer=l2_regularizer(weight_decay)),
        arg_scope([convolution2d], weights_initializer=start, activation_fn=nn.relu, **options) as scope,
    ):
        return scope


def inception_v1_arg_scope(
    weight_decay: float = 0.00004, use_batch_norm: bool = True, batch_norm_var_collection: str = "moving_vars"
) -> dict[str, Any]:
    return _arguments(weight_decay, batch_norm_var_collection, use_batch_norm)


def inception_v2_arg_scope(
    weight_decay: float = 0.00004, batch_norm_var_collection: str = "moving_vars"
) -> dict[str, Any]:
    return _arguments(weight_decay, batch_norm_var_collection)


def inception_v3_arg_scope(
    weight_decay: float = 0.00004, batch_norm_var_collection: str = "moving_vars", batch_norm_decay: float = 0.9997,
    batch_norm_epsilon: float = 0.001, updates_collections: Any = GraphKeys.UPDATE_OPS,
    use_fused_batchnorm: bool = True,
) -> dict[str, Any]:  # fmt: skip
    changes = {"decay": batch_norm_decay, "epsilon": batch_norm_epsilon, "updates_collections": updates_collections}
    return _arguments(weight_decay, batch_norm_var_collection, True, fused=use_fused_batchnorm, **changes)
