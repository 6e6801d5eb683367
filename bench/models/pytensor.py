"""The workloads in PyTensor: one compiled function with updates, which trusts its inputs."""

from __future__ import annotations

from typing import Any

import numpy as np
import pytensor
import pytensor.tensor as pt

from ..workloads import ADAM_BETA1, ADAM_BETA2, ADAM_EPSILON, LAYER_NORM_EPSILON, VISCOSITY, Workload
from . import Model, affine, dense_layers, product, regression

pytensor.config.floatX = "float32"


def classifier(weights: Any, x: Any, labels: Any) -> Any:
    logits = dense_layers(weights, x, affine, lambda h: pt.maximum(h, 0))
    return -(labels * pt.special.log_softmax(logits, axis=1)).sum(axis=1).mean()


def convnet(weights: Any, x: Any, labels: Any) -> Any:
    # PyTensor has no layers for images, so a convolution is a product with the gathered windows of its input.
    batch, side = x.type.shape[:2]
    for filters, bias in (weights[0:2], weights[2:4]):
        window, _, inputs, outputs = filters.type.shape
        edge, half = window // 2, side // 2
        padded = pt.zeros((batch, side + 2 * edge, side + 2 * edge, inputs))
        padded = padded[:, edge : edge + side, edge : edge + side].set(x)
        pixels = np.arange(batch * (side + 2 * edge) ** 2).reshape(batch, side + 2 * edge, -1)
        windows = np.lib.stride_tricks.sliding_window_view(pixels, (1, window, window)).ravel()
        patches = padded.reshape((pixels.size, inputs))[windows].reshape((batch * side * side, -1))
        rows = patches @ filters.reshape((-1, outputs))
        x = pt.maximum(rows + bias, 0).reshape((batch, side, side, outputs))
        x, side = x[:, : 2 * half, : 2 * half].reshape((batch, half, 2, half, 2, outputs)).max(axis=(2, 4)), half
    return classifier(weights[4:], x.reshape((batch, -1)), labels)


def burgers(weights: Any, x: Any, t: Any, observed: Any) -> Any:
    u = dense_layers(weights, pt.concatenate([x, t], 1), affine, pt.tanh)
    u_x, u_t = pytensor.grad(u.sum(), [x, t])
    u_xx = pytensor.grad(u_x.sum(), x)
    return pt.square(u_t + u * u_x - VISCOSITY * u_xx).mean() + pt.square(u - observed).mean()


def _gelu(x: Any) -> Any:
    return 0.5 * x * (1 + pt.tanh(float(np.sqrt(2 / np.pi)) * (x + 0.044715 * x**3)))


def _layer_norm(x: Any, scale: Any, offset: Any) -> Any:
    centred = x - x.mean(axis=1, keepdims=True)
    return centred / pt.sqrt(pt.square(centred).mean(axis=1, keepdims=True) + LAYER_NORM_EPSILON) * scale + offset


def chain(weights: Any, x: Any) -> Any:
    return pt.special.softmax(_layer_norm(_gelu(x), *weights) * pt.sigmoid(x), axis=1)


def _step(given: Any, memory: Any, output: Any, recurrent: Any) -> Any:
    gates, size = given + output @ recurrent, recurrent.type.shape[0]
    admit, keep, candidate, show = (gates[:, k * size : (k + 1) * size] for k in range(4))
    memory = memory * pt.sigmoid(keep) + pt.sigmoid(admit) * pt.tanh(candidate)
    return memory, pt.tanh(memory) * pt.sigmoid(show)


def looped(weights: Any, x: Any, labels: Any) -> Any:
    (kernel, bias), (batch, _, features) = weights[:2], x.type.shape
    given, zeros = x.swapaxes(0, 1) @ kernel[:features] + bias, pt.zeros((batch, bias.type.shape[0] // 4))
    _, outputs = pytensor.scan(_step, [given], [zeros, zeros], [kernel[features:]], return_updates=False)
    return classifier(weights[2:], outputs[-1], labels)


def unrolled(weights: Any, x: Any, labels: Any) -> Any:
    return looped(weights, x, labels)  # unrolled, it takes many minutes to compile


def attention(weights: Any, x: Any, target: Any) -> Any:
    (batch, length, width), (heads, size) = x.type.shape, weights[4].type.shape[2:]
    x = x.reshape((-1, width))
    joint = _layer_norm(x, *weights[0:2]) @ weights[4].reshape((width, -1))
    joint = joint.reshape((batch, length, 3, heads, size)).transpose(2, 0, 3, 1, 4)
    q, k, v = joint[0], joint[1], joint[2]
    mixed = pt.special.softmax(q @ k.swapaxes(2, 3) * size**-0.5, axis=3) @ v
    x += affine(mixed.swapaxes(1, 2).reshape((-1, width)), *weights[5:7])
    x += dense_layers(weights[7:], _layer_norm(x, *weights[2:4]), affine, _gelu)
    return pt.square(x - target.reshape((-1, width))).mean()


_ALL: list[Any] = [regression, classifier, convnet, unrolled, looped, burgers, chain, attention, product]
FORMULAS = {formula.__name__: formula for formula in _ALL}


def _adam(weights: Any, gradients: Any, rate: float) -> dict[Any, Any]:
    count = pytensor.shared(np.float32(0))
    scale = rate * pt.sqrt(1 - ADAM_BETA2 ** (count + 1)) / (1 - ADAM_BETA1 ** (count + 1))
    updates = {count: count + 1}
    for weight, gradient in zip(weights, gradients):
        mean, square = (pytensor.shared(np.zeros_like(weight.get_value()), shape=weight.type.shape) for _ in range(2))
        updates[mean] = mean + (1 - ADAM_BETA1) * (gradient - mean)
        updates[square] = square + (1 - ADAM_BETA2) * (gradient * gradient - square)
        updates[weight] = weight - scale * updates[mean] / (pt.sqrt(updates[square]) + ADAM_EPSILON)
    return updates


def build(workload: Workload, variant: str) -> Model:
    weights = [pytensor.shared(value, shape=value.shape) for value in workload.weights]
    inputs = [pt.tensor(dtype=value.dtype.name, shape=value.shape) for value in workload.inputs]
    result = FORMULAS[workload.formula](weights, *inputs, **workload.settings)
    updates = {}
    if workload.optimizer == "adam":
        updates = _adam(weights, pytensor.grad(result, weights), workload.learning_rate)
    elif workload.optimizer == "sgd":
        updates = {w: w - workload.learning_rate * g for w, g in zip(weights, pytensor.grad(result, weights))}
    initial = {variable: variable.get_value() for variable in updates}
    return Model(
        step=pytensor.function(inputs, result, updates=updates, trust_input=True),
        weights=lambda: [weight.get_value() for weight in weights],
        reset=lambda: [variable.set_value(value) for variable, value in initial.items()],
    )
