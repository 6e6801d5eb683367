"""The pre-activation residual network, whose shortcuts pass through unchanged."""

from __future__ import annotations

from typing import Any

from graphjit.graph import Tensor
from graphjit.library.contrib.framework.arguments import add_arg_scope
from graphjit.library.contrib.layers import utils
from graphjit.library.contrib.layers.batch_normalization import batch_norm
from graphjit.library.contrib.slim.nets import resnet_utils
from graphjit.library.contrib.slim.nets.resnet_utils import Family, narrowed, projection, subsample
from graphjit.library.variables import variable_scope
from graphjit.ops import nn


@add_arg_scope
def bottleneck(
    inputs: Any, depth: int, depth_bottleneck: int, stride: int, rate: int = 1, outputs_collections: Any = None,
    scope: Any = None,
) -> Tensor:  # fmt: skip
    with variable_scope(scope, "bottleneck_v2", [inputs]) as opened:
        active = batch_norm(inputs, activation_fn=nn.relu, scope="preact")
        if depth == utils.last_dimension(inputs.shape, min_rank=4):
            shortcut = subsample(inputs, stride, "shortcut")
        else:
            shortcut = projection(active, depth, stride, "shortcut", normalizer_fn=None)
        residual = projection(narrowed(active, depth_bottleneck, stride, rate), depth, 1, "conv3", normalizer_fn=None)
        return utils.collect_named_outputs(outputs_collections, opened.name, shortcut + residual)


_family = Family("resnet_v2", bottleneck, preactivated=True)
resnet_v2, resnet_v2_block, resnet_arg_scope = _family.network, _family.block, resnet_utils.resnet_arg_scope
resnet_v2_50, resnet_v2_101, resnet_v2_152, resnet_v2_200 = map(_family.of_depth, (50, 101, 152, 200))
