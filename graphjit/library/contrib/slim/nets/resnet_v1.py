"""The original residual network, which rectifies after each sum."""

from __future__ import annotations

from typing import Any

from graphjit.graph import Tensor
from graphjit.library.contrib.framework.arguments import add_arg_scope
from graphjit.library.contrib.layers import utils
from graphjit.library.contrib.slim.nets import resnet_utils
from graphjit.library.contrib.slim.nets.resnet_utils import Family, narrowed, projection, subsample
from graphjit.library.variables import variable_scope
from graphjit.ops import nn


@add_arg_scope
def bottleneck(
    inputs: Any, depth: int, depth_bottleneck: int, stride: int, rate: int = 1, outputs_collections: Any = None,
    scope: Any = None,
) -> Tensor:  # fmt: skip
    with variable_scope(scope, "bottleneck_v1", [inputs]) as opened:
        if depth == utils.last_dimension(inputs.shape, min_rank=4):
            shortcut = subsample(inputs, stride, "shortcut")
        else:
            shortcut = projection(inputs, depth, stride, "shortcut")
        residual = projection(narrowed(inputs, depth_bottleneck, stride, rate), depth, 1, "conv3")
        return utils.collect_named_outputs(outputs_collections, opened.name, nn.relu(shortcut + residual))


_family = Family("resnet_v1", bottleneck, preactivated=False)
resnet_v1, resnet_v1_block, resnet_arg_scope = _family.network, _family.block, resnet_utils.resnet_arg_scope
resnet_v1_50, resnet_v1_101, resnet_v1_152, resnet_v1_200 = map(_family.of_depth, (50, 101, 152, 200))
