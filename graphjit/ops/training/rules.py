"""The optimizers' update rules. Variables and `grad` have one shape; every other input has rank 0.

Products of scalars are bracketed, so that they are computed once and not for each element.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np

from graphjit.compiler import prim
from graphjit.compiler.ir.nodes import Node
from graphjit.ops.training.forms import rule

Values: TypeAlias = Sequence[Node]


def _towards(average: Node, value: Node, decay: Node) -> Node:
    return average + (value - average) * (1 - decay)


def _shrink(x: Node, amount: Node) -> Node:
    """Moves x towards zero by `amount`, and stops there."""
    return x if prim.uniform_value(amount) == 0 else x - prim.minimum(prim.maximum(x, -amount), amount)


def _proximal_step(var: Node, grad: Node, rate: Node, l1: Node, l2: Node) -> Node:
    var = var - grad * rate
    if prim.uniform_value(l1) != 0:
        var = _shrink(var, rate * prim.maximum(l1, 0))
    if prim.uniform_value(l2) == 0:
        return var
    return var / (1 + l2 * rate) if rate.rank else var * (1 / (1 + l2 * rate))


def _check_rate_and_strengths(lr: Node, **strengths: Node) -> None:
    prim.check(~(lr > 0), lambda value: f"lr must be positive, but is {value}", lr)
    for name, strength in strengths.items():
        prim.check(~(strength >= 0), f"{name} must not be negative, but is {{}}".format, strength)


def _sign(x: Node) -> Node:
    return prim.cast(x > 0, x.dtype) - prim.cast(x < 0, x.dtype)


@rule("GradientDescent", "var", "alpha delta", sparse=False)
def gradient_descent(var: Node, grad: Node, alpha: Node) -> Values:
    return [var - grad * alpha]


@rule("ProximalGradientDescent", "var", "alpha l1 l2 delta")
def proximal_gradient_descent(var: Node, grad: Node, alpha: Node, l1: Node, l2: Node) -> Values:
    return [_proximal_step(var, grad, alpha, l1, l2)]


@rule("Momentum", "var accum", "lr grad momentum", use_nesterov=False)
def momentum(var: Node, accum: Node, grad: Node, lr: Node, momentum: Node, use_nesterov: bool) -> Values:
    accum = accum * momentum + grad
    return var - (grad * lr + accum * (momentum * lr) if use_nesterov else accum * lr), accum


@rule("KerasMomentum", "var accum", "lr grad momentum", refs=False, use_nesterov=False)
def keras_momentum(var: Node, accum: Node, grad: Node, lr: Node, momentum: Node, use_nesterov: bool) -> Values:
    accum = accum * momentum - grad * lr
    return var + (accum * momentum - grad * lr if use_nesterov else accum), accum


@rule("Adagrad", "var accum", "lr grad", update_slots=True)
def adagrad(var: Node, accum: Node, grad: Node, lr: Node, update_slots: bool) -> Values:
    if update_slots:
        accum = accum + grad * grad
    return var - grad * lr / prim.sqrt(accum), accum


@rule("ProximalAdagrad", "var accum", "lr l1 l2 grad")
def proximal_adagrad(var: Node, accum: Node, grad: Node, lr: Node, l1: Node, l2: Node) -> Values:
    _check_rate_and_strengths(lr, l1=l1, l2=l2)
    accum = accum + grad * grad
    return _proximal_step(var, grad, lr / prim.sqrt(accum), l1, l2), accum


@rule("AdagradDA", "var gradient_accumulator gradient_squared_accumulator", "grad lr l1 l2 global_step")
def adagrad_da(
    var: Node, total: Node, squares: Node, grad: Node, lr: Node, l1: Node, l2: Node, global_step: Node
) -> Values:
    total, squares, steps = total + grad, squares + grad * grad, prim.cast(global_step, var.dtype)
    return _shrink(total, steps * prim.maximum(l1, 0)) * -lr / (prim.sqrt(squares) + l2 * steps * lr), total, squares


@rule("Adadelta", "var accum accum_update", "lr rho epsilon grad")
def adadelta(var: Node, accum: Node, updates: Node, grad: Node, lr: Node, rho: Node, epsilon: Node) -> Values:
    accum = accum * rho + grad * grad * (1 - rho)
    # One root of the ratio, not a ratio of roots. The ratio has twice the range, which float16 lacks.
    above, below = (prim.cast(x + epsilon, np.promote_types(var.dtype, np.float32)) for x in (updates, accum))
    update = prim.cast(prim.sqrt(above / below), var.dtype) * grad
    return var - update * lr, accum, updates * rho + update * update * (1 - rho)


@rule("RMSProp", "var ms mom", "lr rho momentum epsilon grad")
def rms_prop(var: Node, ms: Node, mom: Node, grad: Node, lr: Node, rho: Node, momentum: Node, epsilon: Node) -> Values:
    ms = _towards(ms, grad * grad, rho)
    mom = mom * momentum + grad * lr / prim.sqrt(ms + epsilon)
    return var - mom, ms, mom


@rule("CenteredRMSProp", "var mg ms mom", "lr rho momentum epsilon grad")
def centered_rms_prop(
    var: Node, mg: Node, ms: Node, mom: Node, grad: Node, lr: Node, rho: Node, momentum: Node, epsilon: Node
) -> Values:
    mg, ms = _towards(mg, grad, rho), _towards(ms, grad * grad, rho)
    mom = mom * momentum + grad * lr / prim.sqrt(ms - mg * mg + epsilon)
    return var - mom, mg, ms, mom


def _adam_moments(
    m: Node, v: Node, grad: Node, beta1_power: Node, beta2_power: Node, lr: Node, beta1: Node, beta2: Node
) -> Values:
    """The new moments, and the step size that corrects both for their start at zero."""
    step = lr * prim.sqrt(1 - beta2_power) / (1 - beta1_power)
    return _towards(m, grad, beta1), _towards(v, grad * grad, beta2), step


_ADAM_INPUTS = "beta1_power beta2_power lr beta1 beta2 epsilon grad"


@rule("Adam", "var m v", _ADAM_INPUTS, sparse=False, use_nesterov=False)
def adam(var: Node, m: Node, v: Node, grad: Node, epsilon: Node, use_nesterov: bool, **scalars: Node) -> Values:
    m, v, step = _adam_moments(m, v, grad, **scalars)
    direction = grad * (1 - scalars["beta1"]) + m * scalars["beta1"] if use_nesterov else m
    return var - direction * step / (prim.sqrt(v) + epsilon), m, v


@rule("AdamWithAmsgrad", "var m v vhat", _ADAM_INPUTS, sparse=False, refs=False)
def amsgrad(var: Node, m: Node, v: Node, vhat: Node, grad: Node, epsilon: Node, **scalars: Node) -> Values:
    m, v, step = _adam_moments(m, v, grad, **scalars)
    vhat = prim.maximum(vhat, v)
    return var - m * step / (prim.sqrt(vhat) + epsilon), m, v, vhat


@rule("AdaMax", "var m v", "beta1_power lr beta1 beta2 epsilon grad", sparse=False)
def ada_max(
    var: Node, m: Node, v: Node, grad: Node, beta1_power: Node, lr: Node, beta1: Node, beta2: Node, epsilon: Node
) -> Values:
    m, v = _towards(m, grad, beta1), prim.maximum(v * beta2, prim.absolute(grad))
    return var - m / (v + epsilon) * (lr / (1 - beta1_power)), m, v


@rule("AddSign", "var m", "lr alpha sign_decay beta grad", sparse=False)
def add_sign(var: Node, m: Node, grad: Node, lr: Node, alpha: Node, sign_decay: Node, beta: Node) -> Values:
    m = m * beta + grad * (1 - beta)
    return var - lr * (alpha + sign_decay * _sign(grad) * _sign(m)) * grad, m


@rule("PowerSign", "var m", "lr logbase sign_decay beta grad", sparse=False)
def power_sign(var: Node, m: Node, grad: Node, lr: Node, logbase: Node, sign_decay: Node, beta: Node) -> Values:
    m = m * beta + grad * (1 - beta)
    return var - lr * prim.exp((logbase * sign_decay) * _sign(grad) * _sign(m)) * grad, m


def _ftrl(
    var: Node, accum: Node, linear: Node, grad: Node, lr: Node, l1: Node, l2: Node, lr_power: Node, **shrinkage: Node
) -> Values:
    _check_rate_and_strengths(lr, l1=l1, l2=l2, **shrinkage)
    prim.check(~(lr_power <= 0), "lr_power must not be positive, but is {}".format, lr_power)
    new_accum = accum + grad * grad
    is_root = prim.uniform_value(lr_power) == -0.5
    before, after = (prim.sqrt(x) if is_root else prim.power(x, -lr_power) for x in (accum, new_accum))
    if shrinkage:
        grad = grad + var * (2 * shrinkage["l2_shrinkage"])
    linear = linear + (grad - (after - before) * (1 / lr) * var)
    var = prim.select(prim.absolute(linear) > l1, -_shrink(linear, l1) / (after * (1 / lr) + 2 * l2), 0)
    return var, new_accum, linear


ftrl = rule("Ftrl", "var accum linear", "grad lr l1 l2 lr_power")(_ftrl)
ftrl_with_shrinkage = rule("FtrlV2", "var accum linear", "grad lr l1 l2 l2_shrinkage lr_power")(_ftrl)
