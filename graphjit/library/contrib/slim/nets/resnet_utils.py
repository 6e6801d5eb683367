"""What both versions of the residual network (He et al., 2015 and 2016) are made of."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from graphjit.graph import GraphKeys, Tensor
from graphjit.library.contrib.framework.arguments import add_arg_scope, arg_scope
from graphjit.library.contrib.layers import utils
from graphjit.library.contrib.layers.batch_normalization import batch_norm
from graphjit.library.contrib.layers.convolutional import convolution2d, max_pool2d
from graphjit.library.contrib.layers.core import softmax
from graphjit.library.contrib.layers.initializers import variance_scaling_initializer
from graphjit.library.contrib.layers.regularizers import l2_regularizer
from graphjit.library.variables import variable_scope
from graphjit.ops import array, math, nn

_UNITS = {50: (3, 4, 6, 3), 101: (3, 4, 23, 3), 152: (3, 8, 36, 3), 200: (3, 24, 36, 3)}  # in each block, by depth
_ROOT_STRIDE = 4


class Block(NamedTuple):
    """A run of units. `args` has a dict of keyword arguments to `unit_fn` for each."""

    scope: str
    unit_fn: Callable[..., Tensor]
    args: Sequence[dict[str, Any]]


def subsample(inputs: Any, factor: int, scope: str | None = None) -> Tensor:
    return inputs if factor == 1 else max_pool2d(inputs, [1, 1], stride=factor, scope=scope)


def conv2d_same(
    inputs: Any, num_outputs: int, kernel_size: int, stride: int, rate: int = 1, scope: Any = None
) -> Tensor:
    """Equals a "SAME" convolution of stride 1 that is then subsampled, whatever the size of the input."""
    if stride > 1:
        margin = (kernel_size - 1) * rate
        sides = [margin // 2, margin - margin // 2]
        inputs = array.pad(inputs, [[0, 0], sides, sides, [0, 0]])
    padding = "VALID" if stride > 1 else "SAME"
    return convolution2d(inputs, num_outputs, kernel_size, stride=stride, rate=rate, padding=padding, scope=scope)


@add_arg_scope
def stack_blocks_dense(
    net: Any, blocks: Sequence[Block], output_stride: Any = None, outputs_collections: Any = None
) -> Tensor:
    """Applies every unit. Once the strides amount to `output_stride`, further ones become dilations."""
    reached = rate = 1
    for block in blocks:
        with variable_scope(block.scope, "block", [net]) as scope:
            for number, unit in enumerate(block.args, 1):
                with variable_scope(f"unit_{number}", values=[net]):
                    if reached == output_stride:
                        net = block.unit_fn(net, rate=rate, **{**unit, "stride": 1})
                        rate *= unit.get("stride", 1)
                    else:
                        net = block.unit_fn(net, rate=1, **unit)
                        reached *= unit.get("stride", 1)
            net = utils.collect_named_outputs(outputs_collections, scope.name, net)
    if output_stride not in (None, reached):
        raise ValueError(f"The strides of the blocks cannot amount to an output_stride of {output_stride}")
    return net


def resnet_arg_scope(
    weight_decay: float = 0.0001, batch_norm_decay: float = 0.997, batch_norm_epsilon: float = 1e-5,
    batch_norm_scale: bool = True,
) -> dict[str, Any]:  # fmt: skip
    """The scope that the published networks were trained in."""
    normalization = {
        "decay": batch_norm_decay, "epsilon": batch_norm_epsilon, "scale": batch_norm_scale,
        "updates_collections": GraphKeys.UPDATE_OPS,
    }  # fmt: skip
    convolution = {
        "weights_regularizer": l2_regularizer(weight_decay), "activation_fn": nn.relu,
        "weights_initializer": variance_scaling_initializer(), "normalizer_fn": batch_norm,
    }  # fmt: skip
    with (
        arg_scope([convolution2d], **convolution),
        arg_scope([batch_norm], **normalization),
        arg_scope([max_pool2d], padding="SAME") as scope,
    ):
        return scope


def projection(inputs: Any, depth: int, stride: int, scope: str, **options: Any) -> Tensor:
    """A 1x1 convolution with no activation."""
    return convolution2d(inputs, depth, [1, 1], stride=stride, activation_fn=None, scope=scope, **options)


def narrowed(inputs: Any, depth: int, stride: int, rate: int) -> Tensor:
    """The first two convolutions of a bottleneck."""
    return conv2d_same(convolution2d(inputs, depth, [1, 1], stride=1, scope="conv1"), depth, 3, stride, rate, "conv2")


class Family:
    """The blocks and networks of one version. With `preactivated`, units normalise and rectify their own inputs."""

    def __init__(self, name: str, unit: Callable[..., Tensor], preactivated: bool) -> None:
        self._name, self._unit, self._preactivated = name, unit, preactivated

    def block(self, scope: str, base_depth: int, num_units: int, stride: int) -> Block:
        """Bottlenecks, of which only the last has the stride."""
        depths = {"depth": 4 * base_depth, "depth_bottleneck": base_depth}
        return Block(scope, self._unit, [{**depths, "stride": step} for step in [*[1] * (num_units - 1), stride]])

    def network(
        self, inputs: Any, blocks: Sequence[Block], num_classes: int | None = None, is_training: Any = True,
        global_pool: bool = True, output_stride: Any = None, include_root_block: bool = True, reuse: Any = None,
        scope: Any = None,
    ) -> tuple[Tensor, dict[str, Tensor]]:  # fmt: skip
        """The logits, or the features if `num_classes` is None, and the activations on the way by their scopes."""
        if include_root_block and output_stride is not None:
            if output_stride % _ROOT_STRIDE:
                raise ValueError(f"output_stride must be a multiple of {_ROOT_STRIDE}, not {output_stride}")
            output_stride //= _ROOT_STRIDE
        plain = {"activation_fn": None, "normalizer_fn": None}
        with variable_scope(scope, self._name, [inputs], reuse=reuse) as opened:
            collection = f"{opened.original_name_scope}_end_points"
            with (
                arg_scope([convolution2d, self._unit, stack_blocks_dense], outputs_collections=collection),
                arg_scope([] if is_training is None else [batch_norm], is_training=is_training),
            ):
                net = inputs
                if include_root_block:
                    with arg_scope([convolution2d] if self._preactivated else [], **plain):
                        net = conv2d_same(net, 64, 7, stride=2, scope="conv1")
                    net = max_pool2d(net, [3, 3], stride=2, scope="pool1")
                net = stack_blocks_dense(net, blocks, output_stride)
                if self._preactivated:
                    net = batch_norm(net, activation_fn=nn.relu, scope="postnorm")
                if global_pool:
                    net = math.reduce_mean(net, [1, 2], keepdims=True, name="pool5")
                if num_classes is not None:
                    net = convolution2d(net, num_classes, [1, 1], scope="logits", **plain)
                end_points = utils.convert_collection_to_dict(collection)
                if num_classes is not None:
                    end_points["predictions"] = softmax(net, scope="predictions")
        return net, end_points

    def of_depth(self, depth: int) -> Callable[..., Any]:
        def network(
            inputs: Any, num_classes: int | None = None, is_training: Any = True, global_pool: bool = True,
            output_stride: Any = None, reuse: Any = None, scope: Any = f"{self._name}_{depth}",
        ) -> tuple[Tensor, dict[str, Tensor]]:  # fmt: skip
            blocks = [
                self.block(f"block{i + 1}", 64 << i, units, stride)
                for i, (units, stride) in enumerate(zip(_UNITS[depth], (2, 2, 2, 1)))
            ]
            return self.network(
                inputs, blocks, num_classes, is_training, global_pool, output_stride, True, reuse, scope
            )

        network.__name__ = network.__qualname__ = f"{self._name}_{depth}"
        return network
