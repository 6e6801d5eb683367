"""The workloads in JAX: the whole step is one jitted function, which updates its state in place."""

from __future__ import annotations

import functools
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from ..workloads import ADAM_BETA1, ADAM_BETA2, ADAM_EPSILON, LAYER_NORM_EPSILON, VISCOSITY, Workload
from . import Model, affine, dense_layers, product, regression


def classifier(weights: Any, x: Any, labels: Any) -> Any:
    logits = dense_layers(weights, x, affine, jax.nn.relu)
    return -jnp.mean(jnp.sum(labels * jax.nn.log_softmax(logits), axis=1))


def convnet(weights: Any, x: Any, labels: Any) -> Any:
    for filters, bias in (weights[0:2], weights[2:4]):
        x = jax.lax.conv_general_dilated(x, filters, (1, 1), "SAME", dimension_numbers=("NHWC", "HWIO", "NHWC"))
        x = jax.lax.reduce_window(jax.nn.relu(x + bias), -jnp.inf, jax.lax.max, (1, 2, 2, 1), (1, 2, 2, 1), "VALID")
    return classifier(weights[4:], x.reshape(len(x), -1), labels)


def burgers(weights: Any, x: Any, t: Any, observed: Any) -> Any:
    def network(x: Any, t: Any) -> Any:
        return dense_layers(weights, jnp.concatenate([x, t], 1), affine, jnp.tanh)

    def along(function: Any, point: Any) -> Any:
        return jax.jvp(function, (point,), (jnp.ones_like(point),))

    (u, u_x), (_, u_xx) = along(lambda x: along(lambda x: network(x, t), x), x)
    _, u_t = along(lambda t: network(x, t), t)
    return jnp.mean((u_t + u * u_x - VISCOSITY * u_xx) ** 2) + jnp.mean((u - observed) ** 2)


def _layer_norm(x: Any, scale: Any, offset: Any) -> Any:
    return jax.nn.standardize(x, epsilon=LAYER_NORM_EPSILON) * scale + offset


def chain(weights: Any, x: Any) -> Any:
    return jax.nn.softmax(_layer_norm(jax.nn.gelu(x), *weights) * jax.nn.sigmoid(x))


def looped(weights: Any, x: Any, labels: Any) -> Any:
    (kernel, bias), features = weights[:2], x.shape[2]

    def step(state: Any, given: Any) -> Any:
        admit, keep, candidate, show = jnp.split(given + state[1] @ kernel[features:], 4, axis=1)
        memory = state[0] * jax.nn.sigmoid(keep) + jax.nn.sigmoid(admit) * jnp.tanh(candidate)
        return (memory, jnp.tanh(memory) * jax.nn.sigmoid(show)), None

    zeros = jnp.zeros((len(x), len(bias) // 4))
    state, _ = jax.lax.scan(step, (zeros, zeros), x.swapaxes(0, 1) @ kernel[:features] + bias)
    return classifier(weights[2:], state[1], labels)


def unrolled(weights: Any, x: Any, labels: Any) -> Any:
    return looped(weights, x, labels)  # unrolled, it is slower both to compile and to run


def attention(weights: Any, x: Any, target: Any) -> Any:
    q, k, v = jnp.einsum("blw,wphs->pblhs", _layer_norm(x, *weights[0:2]), weights[4])
    x += affine(jax.nn.dot_product_attention(q, k, v).reshape(x.shape), *weights[5:7])
    x += dense_layers(weights[7:], _layer_norm(x, *weights[2:4]), affine, jax.nn.gelu)
    return jnp.mean((x - target) ** 2)


_ALL: list[Any] = [regression, classifier, convnet, unrolled, looped, burgers, chain, attention, product]
FORMULAS = {formula.__name__: formula for formula in _ALL}


def _adam(state: dict[str, Any], gradients: Any, rate: float) -> dict[str, Any]:
    count = state["count"] + 1
    means = [m + (1 - ADAM_BETA1) * (g - m) for m, g in zip(state["means"], gradients)]
    squares = [v + (1 - ADAM_BETA2) * (g * g - v) for v, g in zip(state["squares"], gradients)]
    scale = rate * jnp.sqrt(1 - ADAM_BETA2**count) / (1 - ADAM_BETA1**count)
    weights = [w - scale * m / (jnp.sqrt(v) + ADAM_EPSILON) for w, m, v in zip(state["weights"], means, squares)]
    return {"weights": weights, "means": means, "squares": squares, "count": count}


def build(workload: Workload, variant: str) -> Model:
    formula, rate = functools.partial(FORMULAS[workload.formula], **workload.settings), workload.learning_rate
    jax.config.update("jax_enable_x64", workload.weights[0].dtype == np.float64)
    initial: dict[str, Any] = {"weights": workload.weights}
    if workload.optimizer == "adam":
        zeros = [np.zeros_like(weight) for weight in workload.weights]
        initial.update(means=zeros, squares=zeros, count=np.float32(0))
    state = jax.tree.map(jnp.array, initial)
    predict = jax.jit(formula)

    @functools.partial(jax.jit, donate_argnums=0)
    def update(state: Any, *inputs: Any) -> Any:
        loss, gradients = jax.value_and_grad(formula)(state["weights"], *inputs)
        if workload.optimizer == "adam":
            return _adam(state, gradients, rate), loss
        return {"weights": [w - rate * g for w, g in zip(state["weights"], gradients)]}, loss

    def train(*inputs: Any) -> Any:
        nonlocal state
        state, loss = update(state, *inputs)
        return np.asarray(loss)

    return Model(
        step=train if workload.optimizer else lambda *inputs: np.asarray(predict(state["weights"], *inputs)),
        weights=lambda: state["weights"],
        reset=lambda: state.update(jax.tree.map(jnp.array, initial)),
    )
