"""The Keras layers of `compat.v2` that differ from those of 1.x."""

from __future__ import annotations

import inspect
from typing import Any

from graphjit.library.keras import layers


def _with_defaults(base: type, **defaults: Any) -> type:
    signature = inspect.signature(base.__init__)  # type: ignore[misc]

    def __init__(self: Any, *args: Any, **kwargs: Any) -> None:
        given = signature.bind(self, *args, **kwargs).arguments
        others = {name: value for name, value in defaults.items() if name not in given}
        base.__init__(self, *args, **kwargs, **others)  # type: ignore[misc]

    return type(base.__name__, (base,), {"__init__": __init__, "__module__": __name__})


LSTM = _with_defaults(layers.LSTM, recurrent_activation="sigmoid", implementation=2)
LSTMCell = _with_defaults(layers.LSTMCell, recurrent_activation="sigmoid", implementation=2)
GRU = _with_defaults(layers.GRU, recurrent_activation="sigmoid", implementation=2, reset_after=True)
GRUCell = _with_defaults(layers.GRUCell, recurrent_activation="sigmoid", implementation=2, reset_after=True)


class BatchNormalization(layers.BatchNormalization):
    """While it is not trainable, it uses its moving averages, even in training."""

    _USE_V2_BEHAVIOR = True

    def call(self, inputs: Any, training: Any = None) -> Any:
        return super().call(inputs, training if self.trainable else False)
