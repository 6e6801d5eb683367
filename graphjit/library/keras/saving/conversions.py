"""Brings saved weights into the form that a layer has: from Keras 1, from Theano, and from and to cuDNN's layers.

What cannot be converted is given back as it is, and the caller reports that the shapes differ.
"""

from __future__ import annotations

from typing import Any

import numpy as np

_Arrays = list[np.ndarray]
_CONVOLUTIONS = {"Conv1D": 1, "Conv2D": 1, "Conv3D": 1, "Conv2DTranspose": 1, "ConvLSTM2D": 2}  # with their kernels
_GATES = {"LSTM": 4, "CuDNNLSTM": 4, "GRU": 3, "CuDNNGRU": 3}


def saved_order(layer: Any) -> list[Any]:
    """A layer's weights as files list them, which for a model is not the order of its `weights`."""
    return layer.trainable_weights + layer.non_trainable_weights


def convert_kernel(kernel: Any) -> np.ndarray:
    """Flips a kernel's spatial axes, since Theano convolves where TensorFlow correlates."""
    if not 3 <= np.ndim(kernel) <= 5:
        raise ValueError(f"Invalid kernel shape: {np.shape(kernel)}")
    return np.flip(kernel, tuple(range(np.ndim(kernel) - 2))).copy()


def preprocess_weights_for_loading(
    layer: Any, weights: Any, original_keras_version: str | None = None, original_backend: str | None = None
) -> _Arrays:
    kind, values = type(layer).__name__, list(weights)

    def converted(inner: Any, part: _Arrays) -> _Arrays:
        return preprocess_weights_for_loading(inner, part, original_keras_version, original_backend)

    if kind == "Bidirectional":
        half = len(values) // 2
        return converted(layer.forward_layer, values[:half]) + converted(layer.backward_layer, values[half:])
    if kind == "TimeDistributed":
        return converted(layer.layer, values)
    if kind in ("Model", "Sequential"):
        places = {id(weight): place for place, weight in enumerate(saved_order(layer))}
        saved = list(values)
        for inner in layer.layers if len(values) == len(places) else ():
            own = [places[id(weight)] for weight in saved_order(inner)]
            for place, value in zip(own, converted(inner, [saved[place] for place in own])):
                values[place] = value
        return values
    if original_keras_version == "1" and values:
        values = _from_keras_1(layer, kind, values)
    for place, weight in enumerate(layer.weights[: min(_CONVOLUTIONS.get(kind, 0), len(values))]):
        values[place] = _as_kernel(values[place], tuple(weight.shape.as_list()), original_backend)
    return _convert_rnn_weights(layer, values)


def _as_kernel(value: np.ndarray, shape: tuple[int, ...], backend: str | None) -> np.ndarray:
    if backend == "theano" and 3 <= value.ndim <= 5:
        value = convert_kernel(value)
    if value.ndim == 4 and value.shape != shape and value.transpose(3, 2, 0, 1).shape == shape:
        return value.transpose(3, 2, 0, 1)
    return value


def _from_keras_1(layer: Any, kind: str, values: _Arrays) -> _Arrays:
    """Keras 1 kept three arrays for each gate, and the axes of a kernel depended on the data format."""
    is_first = getattr(layer, "data_format", None) == "channels_first"
    gates = {"GRU": (0, 1, 2), "LSTM": (0, 2, 1, 3), "ConvLSTM2D": (0, 2, 1, 3)}.get(kind, ())
    if len(values) == 3 * len(gates):
        values = [np.concatenate([values[3 * gate + role] for gate in gates], -1) for role in range(3)]
        return [value.transpose(2, 3, 1, 0) if is_first and value.ndim == 4 else value for value in values]
    kernel = values[0]
    if kind == "Conv1D" and kernel.ndim == 4:
        is_in_order = kernel.shape[:2] == (layer.kernel_size[0], 1) and kernel.shape[3] == layer.filters
        kernel = (kernel if is_in_order else kernel.transpose(2, 3, 1, 0))[:, 0]
    elif kind == "Conv2DTranspose" and kernel.ndim == 4:
        kernel = kernel.transpose((2, 3, 0, 1) if is_first else (0, 1, 3, 2))
    elif kind in ("Conv2D", "Conv3D") and is_first and kernel.ndim > 2:
        kernel = kernel.transpose(*range(2, kernel.ndim), 1, 0)
    return [kernel, *values[1:]]


def _convert_rnn_weights(layer: Any, weights: _Arrays) -> _Arrays:
    """cuDNN has two biases for each gate, and stores each gate's matrices transposed."""
    kind = type(layer).__name__
    gates = _GATES.get(kind)
    if gates is None or [value.ndim for value in weights[:2]] != [2, 2] or len(weights) != 3:
        return weights
    kernel, recurrent, bias = weights
    width = gates * len(recurrent)
    names: dict[tuple[int, ...], str] = {(2 * width,): "CuDNNLSTM", (width,): "LSTM"}
    if gates == 3:
        names = {(2 * width,): "CuDNNGRU", (2, width): "GRU(reset_after=True)", (width,): "GRU(reset_after=False)"}
    source, target = names.get(bias.shape), f"GRU(reset_after={layer.reset_after})" if kind == "GRU" else kind
    if source in (None, target) or (kernel.shape[1], recurrent.shape[1]) != (width, width):
        return weights
    if "GRU(reset_after=False)" in (source, target):
        raise ValueError(f"{source} is not compatible with {target}")
    if kind.startswith("CuDNN"):
        parts = [part.T.reshape(part.shape) for part in np.hsplit(kernel, gates)]
        bias = bias.ravel() if gates == 3 else np.tile(bias / 2, 2)
    else:
        parts = [part.reshape(part.shape[::-1]).T for part in np.hsplit(kernel, gates)]
        bias = bias.reshape(2, -1) if gates == 3 else bias.reshape(2, -1).sum(0)
    return [np.hstack(parts), np.hstack([part.T for part in np.hsplit(recurrent, gates)]), bias]
