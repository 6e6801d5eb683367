"""The VGG networks (Simonyan and Zisserman, 2014), for images of 224 by 224, with convolutions as dense layers."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from graphjit.graph import Tensor
from graphjit.library.contrib.framework.arguments import arg_scope
from graphjit.library.contrib.layers import utils
from graphjit.library.contrib.layers.convolutional import convolution2d, max_pool2d
from graphjit.library.contrib.layers.core import dropout, fully_connected, repeat
from graphjit.library.contrib.layers.regularizers import l2_regularizer
from graphjit.library.variables import variable_scope
from graphjit.library.variables.initializers import Zeros
from graphjit.ops import array, nn

_WIDTHS = (64, 128, 256, 512, 512)


def vgg_arg_scope(weight_decay: float = 0.0005) -> dict[str, Any]:
    options = {"weights_regularizer": l2_regularizer(weight_decay), "biases_initializer": Zeros()}
    with (
        arg_scope([convolution2d, fully_connected], activation_fn=nn.relu, **options),
        arg_scope([convolution2d], padding="SAME") as scope,
    ):
        return scope


def _network(name: str, convolutions: tuple[int, ...]) -> Callable[..., Any]:
    def network(
        inputs: Any, num_classes: int = 1000, is_training: Any = True, dropout_keep_prob: Any = 0.5,
        spatial_squeeze: bool = True, scope: Any = name,
    ) -> tuple[Tensor, dict[str, Tensor]]:  # fmt: skip
        """The logits, and the activations on the way by their scopes."""
        with variable_scope(scope, name, [inputs]) as opened:
            collection, net = f"{opened.original_name_scope}_end_points", inputs
            with arg_scope([convolution2d, max_pool2d], outputs_collections=collection):
                for stage, (count, width) in enumerate(zip(convolutions, _WIDTHS), 1):
                    net = repeat(net, count, convolution2d, width, [3, 3], scope=f"conv{stage}")
                    net = max_pool2d(net, [2, 2], scope=f"pool{stage}")
                for stage, options in (6, {"kernel_size": 7, "padding": "VALID"}), (7, {"kernel_size": 1}):
                    net = convolution2d(net, 4096, scope=f"fc{stage}", **options)
                    net = dropout(net, dropout_keep_prob, is_training=is_training, scope=f"dropout{stage}")
                net = convolution2d(net, num_classes, 1, activation_fn=None, normalizer_fn=None, scope="fc8")
            end_points = utils.convert_collection_to_dict(collection)
            if spatial_squeeze:
                net = end_points[f"{opened.name}/fc8"] = array.squeeze(net, [1, 2], name="fc8/squeezed")
        return net, end_points

    network.__name__ = network.__qualname__ = name
    network.default_image_size = 224  # type: ignore[attr-defined]
    return network


vgg_a = _network("vgg_a", (1, 1, 2, 2, 2))
vgg_16 = vgg_d = _network("vgg_16", (2, 2, 3, 3, 3))
vgg_19 = vgg_e = _network("vgg_19", (2, 2, 4, 4, 4))
