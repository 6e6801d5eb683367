"""AlexNet (Krizhevsky, 2014) and OverFeat (Sermanet et al., 2013): five convolutions, and three as dense layers."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from graphjit.graph import Tensor
from graphjit.library.contrib.framework.arguments import arg_scope
from graphjit.library.contrib.layers import utils
from graphjit.library.contrib.layers.convolutional import convolution2d, max_pool2d
from graphjit.library.contrib.layers.core import dropout, fully_connected
from graphjit.library.contrib.layers.regularizers import l2_regularizer
from graphjit.library.variables import variable_scope
from graphjit.library.variables.initializers import Constant, TruncatedNormal, Zeros
from graphjit.ops import array, nn

_VALID = {"padding": "VALID"}
_POOLED = (1, 2, 5)  # the convolutions that a pooling follows


def _arguments(weight_decay: float, biases: Any) -> dict[str, Any]:
    options = {"weights_regularizer": l2_regularizer(weight_decay), "biases_initializer": biases}
    with (
        arg_scope([convolution2d, fully_connected], activation_fn=nn.relu, **options),
        arg_scope([convolution2d], padding="SAME"),
        arg_scope([max_pool2d], **_VALID) as scope,
    ):
        return scope


def alexnet_v2_arg_scope(weight_decay: float = 0.0005) -> dict[str, Any]:
    return _arguments(weight_decay, Constant(0.1))


def overfeat_arg_scope(weight_decay: float = 0.0005) -> dict[str, Any]:
    return _arguments(weight_decay, Zeros())


def _network(
    name: str, layers: list[tuple[int, int, dict[str, Any]]], pooling: dict[str, int], image_size: int
) -> Callable[..., Any]:
    """`layers` has the width, the kernel's size and the other arguments of all but the last layer."""

    def network(
        inputs: Any, num_classes: int = 1000, is_training: Any = True, dropout_keep_prob: Any = 0.5,
        spatial_squeeze: bool = True, scope: Any = name,
    ) -> tuple[Tensor, dict[str, Tensor]]:  # fmt: skip
        """The logits, and the activations on the way by their scopes."""
        with variable_scope(scope, name, [inputs]) as opened:
            collection, net = f"{opened.original_name_scope}_end_points", inputs
            with arg_scope([convolution2d, max_pool2d], outputs_collections=collection):
                for number, (width, size, options) in enumerate(layers[:5], 1):
                    net = convolution2d(net, width, size, scope=f"conv{number}", **options)
                    net = max_pool2d(net, scope=f"pool{number}", **pooling) if number in _POOLED else net
                with arg_scope([convolution2d], weights_initializer=TruncatedNormal(0.0, 0.005)):
                    for number, (width, size, options) in enumerate(layers[5:], 6):
                        options = {"biases_initializer": Constant(0.1), **options}
                        net = convolution2d(net, width, size, scope=f"fc{number}", **options)
                        net = dropout(net, dropout_keep_prob, is_training=is_training, scope=f"dropout{number}")
                    linear = {"activation_fn": None, "normalizer_fn": None, "biases_initializer": Zeros()}
                    net = convolution2d(net, num_classes, 1, scope="fc8", **linear)
            end_points = utils.convert_collection_to_dict(collection)
            if spatial_squeeze:
                net = end_points[f"{opened.name}/fc8"] = array.squeeze(net, [1, 2], name="fc8/squeezed")
        return net, end_points

    network.__name__ = network.__qualname__ = name
    network.default_image_size = image_size  # type: ignore[attr-defined]
    return network


_FIRST, _SEVENTH = (64, 11, {"stride": 4, **_VALID}), (4096, 1, dict[str, Any]())
alexnet_v2 = _network(
    "alexnet_v2",
    [_FIRST, (192, 5, {}), (384, 3, {}), (384, 3, {}), (256, 3, {}), (4096, 5, _VALID), _SEVENTH],
    {"kernel_size": 3, "stride": 2},
    224,
)
overfeat = _network(
    "overfeat",
    [_FIRST, (256, 5, _VALID), (512, 3, {}), (1024, 3, {}), (1024, 3, {}), (3072, 6, _VALID), _SEVENTH],
    {"kernel_size": 2},
    231,
)
