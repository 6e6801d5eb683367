"""Each workload's sizes, initial weights and inputs: the same under every version of NumPy."""

from __future__ import annotations

import importlib
import inspect
from dataclasses import replace
from types import ModuleType
from typing import Any, Callable

import numpy as np

from .models import Workload
from .models.real import workloads as real

VISCOSITY = 0.01 / np.pi
LAYER_NORM_EPSILON = 1e-5
ADAM_BETA1, ADAM_BETA2, ADAM_EPSILON = 0.9, 0.999, 1e-8


def _uniform(seed: int, low: float, high: float, *shape: int) -> np.ndarray:
    return np.random.RandomState(seed).uniform(low, high, shape).astype(np.float32)


def _layers(widths: list[int]) -> list[np.ndarray]:
    """A matrix and a bias for each layer, in turn."""
    weights = []
    for layer, (rows, columns) in enumerate(zip(widths, widths[1:])):
        limit = np.sqrt(6 / (rows + columns))
        weights += [_uniform(100 + layer, -limit, limit, rows, columns), _uniform(200 + layer, -0.1, 0.1, columns)]
    return weights


def _labelled_batch(batch: int, features: int, classes: int) -> list[np.ndarray]:
    labels = _uniform(1, 0, 1, batch, classes).argmax(axis=1)
    return [_uniform(0, 0, 1, batch, features), np.eye(classes, dtype=np.float32)[labels]]


def tiny() -> Workload:
    """Linear regression on two fed scalars; gradient descent."""
    weight, bias, x, y = (np.array(value, np.float32) for value in (0.5, -0.25, 1.5, 4.0))
    return Workload("regression", [weight, bias], [x, y], "sgd", 0.01)


def softmax(batch: int = 512, features: int = 784, classes: int = 10) -> Workload:
    """Softmax regression; gradient descent."""
    return Workload("classifier", _layers([features, classes]), _labelled_batch(batch, features, classes), "sgd", 0.01)


def dataset(batch: int = 512, batches: int = 20, features: int = 784, classes: int = 10) -> Workload:
    """Softmax regression on batches that come through tf.data; gradient descent."""
    return replace(dataset_fed(batch, batches, features, classes), through_dataset=True)


def dataset_fed(batch: int = 512, batches: int = 20, features: int = 784, classes: int = 10) -> Workload:
    """The same model, fed the same batches."""
    rows = _labelled_batch(batch * batches, features, classes)
    return replace(softmax(batch, features, classes), inputs=[x[:batch] for x in rows], rows=rows)


def mlp(batch: int = 128, features: int = 784, hidden: int = 256, layers: int = 2, classes: int = 10) -> Workload:
    """A ReLU classifier; Adam."""
    weights = _layers([features, *[hidden] * layers, classes])
    return Workload("classifier", weights, _labelled_batch(batch, features, classes), "adam", 0.001)


def cnn(batch: int = 64, side: int = 28, window: int = 5, channels: int = 32, hidden: int = 256) -> Workload:
    """Two convolutions with ReLU and max pooling, and two dense layers; Adam."""
    if side < 4 or window % 2 == 0:
        raise ValueError("cnn needs a side of at least 4 and an odd window")
    weights = []
    for layer, (inputs, outputs) in enumerate([(1, channels), (channels, 2 * channels)]):
        limit = np.sqrt(6 / (window * window * (inputs + outputs)))
        filters = _uniform(300 + layer, -limit, limit, window, window, inputs, outputs)
        weights += [filters, _uniform(400 + layer, -0.1, 0.1, outputs)]
    weights += _layers([(side // 4) ** 2 * 2 * channels, hidden, 10])
    pixels, labels = _labelled_batch(batch, side * side, 10)
    return Workload("convnet", weights, [pixels.reshape(batch, side, side, 1), labels], "adam", 0.001)


def pinn(points: int = 1000, hidden: int = 20, layers: int = 4) -> Workload:
    """A tanh network fitted to Burgers' equation, through its first and second derivatives; Adam."""
    x, t = _uniform(0, -1, 1, points, 1), _uniform(1, 0, 1, points, 1)
    observed = (-np.sin(np.pi * x) * np.exp(-t)).astype(np.float32)
    return Workload("burgers", _layers([2, *[hidden] * layers, 1]), [x, t, observed], "adam", 0.001)


def chain(rows: int = 2048, columns: int = 1024) -> Workload:
    """GELU, layer norm, a sigmoid gate and softmax, returning the whole array; no training."""
    scale, offset = _uniform(1, 0.5, 1.5, columns), _uniform(2, -0.5, 0.5, columns)
    return Workload("chain", [scale, offset], [_uniform(0, -3, 3, rows, columns)])


def lstm(batch: int = 32, steps: int = 28, features: int = 28, hidden: int = 64) -> Workload:
    """An unrolled LSTM, and a classifier on its last output; Adam."""
    weights = _layers([features + hidden, 4 * hidden]) + _layers([hidden, 10])
    sequences, labels = _labelled_batch(batch, steps * features, 10)
    return Workload("unrolled", weights, [sequences.reshape(batch, steps, features), labels], "adam", 0.001)


def dynamic_rnn(batch: int = 32, steps: int = 28, features: int = 28, hidden: int = 64) -> Workload:
    """The same network as a loop."""
    return replace(lstm(batch, steps, features, hidden), formula="looped")


def transformer(batch: int = 8, length: int = 64, heads: int = 4, width: int = 128) -> Workload:
    """A pre-norm transformer block, with a squared error; Adam."""
    if width % heads:
        raise ValueError("transformer needs a width that its heads divide")
    norms = [_uniform(500 + k, *bounds, width) for k, bounds in enumerate([(0.5, 1.5), (-0.1, 0.1)] * 2)]
    # No bias for the keys: its gradient is zero but for rounding, which Adam would magnify.
    joint = _layers([width, 3 * width])[0].reshape(width, 3, heads, width // heads)
    weights = [*norms, joint, *_layers([width, width]), *_layers([width, 4 * width, width])]
    return Workload("attention", weights, [_uniform(k, -1, 1, batch, length, width) for k in (0, 1)], "adam", 0.001)


def matmul(
    rows: int = 2048, depth: int = 2048, columns: int = 2048, batch: int = 1, bits: int = 32, form: int = 1
) -> Workload:
    """A fed matrix times a variable; forms 1 to 4 are A B, A Bt, At B and At Bt. NumPy is a peer."""
    if bits not in (32, 64) or form > 4:
        raise ValueError("matmul takes 32 or 64 bits, and a form from 1 to 4")
    shapes = [(rows, depth)[:: -1 if form > 2 else 1], (depth, columns)[:: 1 if form % 2 else -1]]
    a, b = (_uniform(k, -1, 1, *[batch][: batch > 1], *shape).astype(f"float{bits}") for k, shape in enumerate(shapes))
    return Workload("product", [b], [a], settings={"flip_a": form > 2, "flip_b": form % 2 == 0})


_SMALL = (tiny, softmax, dataset, mlp, cnn, lstm, pinn, chain, dataset_fed, dynamic_rnn, transformer, matmul)
WORKLOADS: dict[str, Callable[..., Workload]] = {make.__name__: make for make in _SMALL}
WORKLOADS.update(real.WORKLOADS)
REAL = list(real.WORKLOADS)
FORMATS = ("nhwc", "nchw")


def models_of(name: str, library: str) -> ModuleType:
    """The module whose `build` makes this workload's model in this library."""
    module = "tensorflow" if library == "graphjit" else library
    return importlib.import_module(f".models.real.{module}" if name in REAL else f".models.{module}", __package__)


def has_model(name: str, library: str, variant: str) -> bool:
    """Whether this workload is written for that peer."""
    if name in REAL:
        return name in real.PEERS.get(library, ()) and not variant
    if name == "dataset":  # the others have no tf.data, and run dataset_fed
        return library == "tensorflow"
    return library != "openvino"


def default_sizes(name: str) -> dict[str, Any]:
    return {size: parameter.default for size, parameter in inspect.signature(WORKLOADS[name]).parameters.items()}


def parse(text: str) -> tuple[str, dict[str, Any]]:
    """The name and all the sizes that `mlp` or `mlp:batch=64,hidden=32` stands for."""
    name, _, settings = text.partition(":")
    if name not in WORKLOADS:
        raise ValueError(f"unknown workload {name!r}; choose from {', '.join(WORKLOADS)}")
    sizes = default_sizes(name)
    for setting in settings.split(",") if settings else ():
        size, _, value = setting.partition("=")
        if size not in sizes:
            raise ValueError(f"{name} has no size {size!r}; it has {', '.join(sizes) or 'none'}")
        if size == "format":
            if value not in FORMATS:
                raise ValueError(f"format must be {' or '.join(FORMATS)}, not {value!r}")
        elif not value.isdecimal() or int(value) < 1:
            raise ValueError(f"{size} must be a positive integer, not {value!r}")
        sizes[size] = value if size == "format" else int(value)
    return name, sizes
