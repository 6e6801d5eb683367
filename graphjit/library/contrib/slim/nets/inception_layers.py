"""The layers of the three Inception networks, as tables.

The names are those of the published checkpoints, slips included. Each layer is called with its input, and with the
function that scales a number of channels.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from graphjit.graph import Tensor
from graphjit.library.contrib.layers.convolutional import avg_pool2d, convolution2d, max_pool2d, separable_convolution2d
from graphjit.library.variables import variable_scope
from graphjit.library.variables.initializers import TruncatedNormal
from graphjit.ops import array

Width = Callable[[int], int]
_VALID: dict[str, Any] = {"padding": "VALID"}
_HALVING: dict[str, Any] = {"stride": 2}
_CROPPING = _VALID | _HALVING


class Layer(NamedTuple):
    name: str
    apply: Callable[[Tensor, Width], Tensor]


def conv(place: str, width: int, size: int | Sequence[int], name: str = "", spread: float = 0, **options: Any) -> Layer:
    """With a `spread`, its weights start from a truncated normal distribution of that deviation."""
    kernel = [size, size] if isinstance(size, int) else list(size)
    name = name or f"Conv2d_{place}_{kernel[0]}x{kernel[1]}"
    options |= {"weights_initializer": TruncatedNormal(0.0, spread)} if spread else {}
    return Layer(name, lambda net, scaled: convolution2d(net, scaled(width), kernel, scope=name, **options))


def pool(place: str, size: int = 3, kind: str = "Max", **options: Any) -> Layer:
    name, function = f"{kind}Pool_{place}_{size}x{size}", max_pool2d if kind == "Max" else avg_pool2d
    return Layer(name, lambda net, scaled: function(net, [size, size], scope=name, **options))


def _fork(*layers: Layer) -> Layer:
    return Layer("", lambda net, scaled: array.concat([layer.apply(net, scaled) for layer in layers], 3))


def _mixed(place: str, *branches: Sequence[Layer]) -> Layer:
    def apply(net: Tensor, scaled: Width) -> Tensor:
        ends = [net] * len(branches)
        with variable_scope(f"Mixed_{place}"):
            for number, branch in enumerate(branches):
                with variable_scope(f"Branch_{number}"):
                    for layer in branch:
                        ends[number] = layer.apply(ends[number], scaled)
            return array.concat(ends, 3)

    return Layer(f"Mixed_{place}", apply)


def _v1_block(place: str, *widths: int, name: str = "") -> Layer:
    direct, reduced, wide, narrow, second, pooled = widths
    return _mixed(
        place,
        [conv("0a", direct, 1)],
        [conv("0a", reduced, 1), conv("0b", wide, 3)],
        [conv("0a", narrow, 1), conv("0b", second, 3, name)],
        [pool("0a"), conv("0b", pooled, 1)],
    )


V1 = [
    conv("1a", 64, 7, **_HALVING),
    pool("2a", **_HALVING),
    conv("2b", 64, 1),
    conv("2c", 192, 3),
    pool("3a", **_HALVING),
    _v1_block("3b", 64, 96, 128, 16, 32, 32),
    _v1_block("3c", 128, 128, 192, 32, 96, 64),
    pool("4a", **_HALVING),
    _v1_block("4b", 192, 96, 208, 16, 48, 64),
    _v1_block("4c", 160, 112, 224, 24, 64, 64),
    _v1_block("4d", 128, 128, 256, 24, 64, 64),
    _v1_block("4e", 112, 144, 288, 32, 64, 64),
    _v1_block("4f", 256, 160, 320, 32, 128, 128),
    pool("5a", 2, **_HALVING),
    _v1_block("5b", 256, 160, 320, 32, 128, 128, name="Conv2d_0a_3x3"),
    _v1_block("5c", 384, 192, 384, 48, 128, 128),
]


def _v2_stem(net: Tensor, scaled: Width) -> Tensor:
    options = {"depth_multiplier": min(scaled(64) // 3, 8), "weights_initializer": TruncatedNormal(0.0, 1.0)}
    return separable_convolution2d(net, scaled(64), [7, 7], scope="Conv2d_1a_7x7", **_HALVING, **options)


def _v2_block(place: str, *widths: int, kind: str = "Avg") -> Layer:
    direct, reduced, wide, narrow, twice, pooled = widths
    return _mixed(
        place,
        [conv("0a", direct, 1)],
        [conv("0a", reduced, 1, spread=0.09), conv("0b", wide, 3)],
        [conv("0a", narrow, 1, spread=0.09), conv("0b", twice, 3), conv("0c", twice, 3)],
        [pool("0a", kind=kind), conv("0b", pooled, 1, spread=0.1)],
    )


def _v2_reduction(place: str, wide: int, narrow: int, twice: int) -> Layer:
    return _mixed(
        place,
        [conv("0a", 128, 1, spread=0.09), conv("1a", wide, 3, **_HALVING)],
        [conv("0a", narrow, 1, spread=0.09), conv("0b", twice, 3), conv("1a", twice, 3, **_HALVING)],
        [pool("1a", **_HALVING)],
    )


V2 = [
    Layer("Conv2d_1a_7x7", _v2_stem),
    pool("2a", **_HALVING),
    conv("2b", 64, 1, spread=0.1),
    conv("2c", 192, 3),
    pool("3a", **_HALVING),
    _v2_block("3b", 64, 64, 64, 64, 96, 32),
    _v2_block("3c", 64, 64, 96, 64, 96, 64),
    _v2_reduction("4a", 160, 64, 96),
    _v2_block("4b", 224, 64, 96, 96, 128, 128),
    _v2_block("4c", 192, 96, 128, 96, 128, 128),
    _v2_block("4d", 160, 128, 160, 128, 160, 96),
    _v2_block("4e", 96, 128, 192, 160, 192, 96),
    _v2_reduction("5a", 192, 192, 256),
    _v2_block("5b", 352, 192, 320, 160, 224, 128),
    _v2_block("5c", 352, 192, 320, 192, 224, 128, kind="Max"),
]


def _v3_pooled(width: int) -> list[Layer]:
    return [pool("0a", kind="Avg"), conv("0b", width, 1)]


def _v3_block_of_35(place: str, pooled: int, names: Sequence[str] = ("", "")) -> Layer:
    return _mixed(
        place,
        [conv("0a", 64, 1)],
        [conv("0a", 48, 1, names[0]), conv("0b", 64, 5, names[1])],
        [conv("0a", 64, 1), conv("0b", 96, 3), conv("0c", 96, 3)],
        _v3_pooled(pooled),
    )


def _v3_block_of_17(place: str, width: int) -> Layer:
    row, column = (1, 7), (7, 1)
    twice = [conv("0b", width, column), conv("0c", width, row), conv("0d", width, column), conv("0e", 192, row)]
    return _mixed(
        place,
        [conv("0a", 192, 1)],
        [conv("0a", width, 1), conv("0b", width, row), conv("0c", 192, column)],
        [conv("0a", width, 1), *twice],
        _v3_pooled(192),
    )


def _v3_block_of_8(place: str, column_place: str) -> Layer:
    return _mixed(
        place,
        [conv("0a", 320, 1)],
        [conv("0a", 384, 1), _fork(conv("0b", 384, (1, 3)), conv(column_place, 384, (3, 1)))],
        [conv("0a", 448, 1), conv("0b", 384, 3), _fork(conv("0c", 384, (1, 3)), conv("0d", 384, (3, 1)))],
        _v3_pooled(192),
    )


V3 = [
    conv("1a", 32, 3, **_CROPPING),
    conv("2a", 32, 3, **_VALID),
    conv("2b", 64, 3),
    pool("3a", **_CROPPING),
    conv("3b", 80, 1, **_VALID),
    conv("4a", 192, 3, **_VALID),
    pool("5a", **_CROPPING),
    _v3_block_of_35("5b", 32),
    _v3_block_of_35("5c", 64, ("Conv2d_0b_1x1", "Conv_1_0c_5x5")),
    _v3_block_of_35("5d", 64),
    _mixed(
        "6a",
        [conv("1a", 384, 3, "Conv2d_1a_1x1", **_CROPPING)],
        [conv("0a", 64, 1), conv("0b", 96, 3), conv("1a", 96, 3, "Conv2d_1a_1x1", **_CROPPING)],
        [pool("1a", **_CROPPING)],
    ),
    *map(_v3_block_of_17, ("6b", "6c", "6d", "6e"), (128, 160, 160, 192)),
    _mixed(
        "7a",
        [conv("0a", 192, 1), conv("1a", 320, 3, **_CROPPING)],
        [conv("0a", 192, 1), conv("0b", 192, (1, 7)), conv("0c", 192, (7, 1)), conv("1a", 192, 3, **_CROPPING)],
        [pool("1a", **_CROPPING)],
    ),
    _v3_block_of_8("7b", "0b"),
    _v3_block_of_8("7c", "0c"),
]
