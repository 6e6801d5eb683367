"""The workloads in PyTorch, with its fused optimizers: eager, or with the formula under torch.compile."""

from __future__ import annotations

import functools
import os
from typing import Any

import torch
import torch.nn.functional as F

from ..workloads import ADAM_BETA1, ADAM_BETA2, ADAM_EPSILON, LAYER_NORM_EPSILON, VISCOSITY, Workload
from . import Model, dense_layers, product, regression


def _affine(x: Any, matrix: Any, bias: Any) -> Any:
    return torch.addmm(bias, x, matrix)


def classifier(weights: Any, x: Any, labels: Any) -> Any:
    return F.cross_entropy(dense_layers(weights, x, _affine, F.relu), labels)


def convnet(weights: Any, x: Any, labels: Any) -> Any:
    x = x.permute(0, 3, 1, 2)  # the channels stay last in memory
    for filters, bias in (weights[0:2], weights[2:4]):
        filters = filters.permute(3, 2, 0, 1).contiguous(memory_format=torch.channels_last)
        x = F.max_pool2d(F.relu(F.conv2d(x, filters, bias, padding=filters.shape[-1] // 2)), 2)
    return classifier(weights[4:], x.permute(0, 2, 3, 1).flatten(1), labels)


def burgers(weights: Any, x: Any, t: Any, observed: Any) -> Any:
    # torch.func, because torch.compile cannot differentiate through torch.autograd.grad.
    def total(x: Any, t: Any) -> Any:
        u = dense_layers(weights, torch.cat([x, t], 1), _affine, torch.tanh)
        return u.sum(), u

    def total_slope(x: Any) -> Any:
        (u_x, u_t), u = torch.func.grad(total, argnums=(0, 1), has_aux=True)(x, t)
        return u_x.sum(), (u, u_x, u_t)

    u_xx, (u, u_x, u_t) = torch.func.grad(total_slope, has_aux=True)(x)
    return (u_t + u * u_x - VISCOSITY * u_xx).square().mean() + F.mse_loss(u, observed)


def chain(weights: Any, x: Any) -> Any:
    normalised = F.layer_norm(F.gelu(x, approximate="tanh"), x.shape[1:], weights[0], weights[1], LAYER_NORM_EPSILON)
    return F.softmax(normalised * torch.sigmoid(x), dim=1)


def unrolled(weights: Any, x: Any, labels: Any) -> Any:
    (kernel, bias), features = weights[:2], x.shape[2]
    memory = output = x.new_zeros(len(x), len(bias) // 4)
    if not torch.compiler.is_compiling():  # the fused layer behind nn.LSTM, which torch.compile does not take
        parameters = [kernel[:features].T.contiguous(), kernel[features:].T.contiguous(), bias, torch.zeros_like(bias)]
        _, last, _ = torch.lstm(x, (output[None], memory[None]), parameters, True, 1, 0.0, True, False, True)
        return classifier(weights[2:], last[0], labels)
    recurrent = kernel[features:]
    for given in F.linear(x, kernel[:features].T, bias).unbind(1):
        admit, keep, candidate, show = torch.addmm(given, output, recurrent).chunk(4, 1)
        memory = memory * keep.sigmoid() + admit.sigmoid() * candidate.tanh()
        output = memory.tanh() * show.sigmoid()
    return classifier(weights[2:], output, labels)


def looped(weights: Any, x: Any, labels: Any) -> Any:
    return unrolled(weights, x, labels)  # Python's loop is PyTorch's


def attention(weights: Any, x: Any, target: Any) -> Any:
    (batch, length, width), x = x.shape, x.flatten(0, 1)
    joint = F.layer_norm(x, [width], *weights[0:2], LAYER_NORM_EPSILON) @ weights[4].flatten(1)
    mixed = F.scaled_dot_product_attention(*joint.view(batch, length, *weights[4].shape[1:]).permute(2, 0, 3, 1, 4))
    x = x + _affine(mixed.transpose(1, 2).reshape(-1, width), *weights[5:7])
    hidden = F.layer_norm(x, [width], *weights[2:4], LAYER_NORM_EPSILON)
    x = x + dense_layers(weights[7:], hidden, _affine, functools.partial(F.gelu, approximate="tanh"))
    return F.mse_loss(x, target.flatten(0, 1))


_ALL: list[Any] = [regression, classifier, convnet, unrolled, looped, burgers, chain, attention, product]
FORMULAS = {formula.__name__: formula for formula in _ALL}


def build(workload: Workload, variant: str) -> Model:
    formula: Any = functools.partial(FORMULAS[workload.formula], **workload.settings)
    if variant == "compile":
        formula = torch.compile(formula, fullgraph=True)
    device = os.environ["GRAPHJIT_DEVICE"]
    to_device = torch.from_numpy if device == "cpu" else lambda value: torch.from_numpy(value).to(device)
    weights = [torch.tensor(value, device=device, requires_grad=bool(workload.optimizer)) for value in workload.weights]

    def on_host() -> list[Any]:
        return [weight.detach().cpu() for weight in weights]

    if workload.optimizer is None:
        return Model(lambda *inputs: formula(weights, *map(to_device, inputs)).cpu().numpy(), on_host, list)

    if workload.optimizer == "adam":
        betas = (ADAM_BETA1, ADAM_BETA2)
        optimizer = torch.optim.Adam(weights, workload.learning_rate, betas, ADAM_EPSILON, fused=True)
    else:
        optimizer = torch.optim.SGD(weights, workload.learning_rate, fused=True)

    steps = 0

    def train(*inputs: Any) -> float:
        nonlocal steps
        steps += 1
        if workload.optimizer == "adam":
            # PyTorch adds epsilon after correcting the bias, and TensorFlow before.
            optimizer.param_groups[0]["eps"] = ADAM_EPSILON / (1 - ADAM_BETA2**steps) ** 0.5
        optimizer.zero_grad()
        loss = formula(weights, *map(to_device, inputs))
        loss.backward()
        optimizer.step()
        return loss.item()

    def reset() -> None:
        nonlocal steps
        steps = 0
        for weight, value in zip(weights, workload.weights):
            weight.detach().copy_(torch.from_numpy(value))
            for moment in optimizer.state[weight].values():
                moment.zero_()

    return Model(train, on_host, reset)
