"""Four of the training models in eager PyTorch: channels last, with its fused layers and optimizers."""

from __future__ import annotations

import os
from typing import Any, Callable

import numpy as np
import torch
import torch.nn.functional as F

from .. import Model, Workload
from . import workloads as spec
from .weights import initial

Arrange = Callable[[np.ndarray], list]  # from an array in TensorFlow's layout to its parts in PyTorch's


class _Weights:
    """The tensors that stand for TensorFlow's variables. Each is made when a formula first asks for it."""

    def __init__(self, gain: float, device: str) -> None:
        self._gain, self._device = gain, device
        self._tensors: dict[str, list[Any]] = {}
        self._layouts: dict[str, tuple[tuple[int, ...], Arrange]] = {}
        self._looked_up: tuple[Any, Any] = None, None

    def parts(self, name: str, shape: tuple[int, ...], arrange: Arrange, trained: bool = True) -> list[Any]:
        if name not in self._tensors:
            self._layouts[name] = shape, arrange
            tensors = [torch.tensor(part, device=self._device) for part in arrange(initial(name, shape, self._gain))]
            tensors = [x.to(memory_format=torch.channels_last) if x.ndim == 4 else x.contiguous() for x in tensors]
            self._tensors[name] = [x.requires_grad_(trained) for x in tensors]
        return self._tensors[name]

    def __call__(self, name: str, *shape: int, trained: bool = True) -> Any:
        return self.parts(name, shape, lambda x: [x.transpose(3, 2, 0, 1) if x.ndim == 4 else x], trained)[0]

    def look_up(self, name: str, ids: Any, words: int, width: int) -> Any:
        table = self(name, words, width)
        rows = F.embedding(ids, table)
        rows.retain_grad()
        self._looked_up = table, rows
        return rows

    def trained(self) -> list[Any]:
        return [x for parts in self._tensors.values() for x in parts if x.requires_grad]

    def clip(self, limit: float) -> None:
        """TensorFlow's global norm counts each looked-up row by itself, before repeated ids are summed."""
        trained, (table, rows) = self.trained(), self._looked_up
        norm = torch.nn.utils.get_total_norm([(rows if x is table else x).grad for x in trained], foreach=True)
        torch.nn.utils.clip_grads_with_norm_(trained, limit, norm, foreach=True)

    def reset(self) -> None:
        for name, (shape, arrange) in self._layouts.items():
            for tensor, part in zip(self._tensors[name], arrange(initial(name, shape, self._gain))):
                tensor.detach().copy_(torch.from_numpy(part))

    def movements(self) -> dict[str, np.ndarray]:
        moved = {}
        for name, (shape, arrange) in self._layouts.items():
            now = np.empty(shape, np.float32)
            for tensor, places in zip(self._tensors[name], arrange(np.arange(now.size).reshape(shape))):
                now.reshape(-1)[places] = tensor.detach().cpu().numpy()
            moved[name] = now - initial(name, shape, self._gain)
        return moved


def _dense(weights: _Weights, name: str, x: Any, outputs: int, trained: bool = True, trained_bias: bool = True) -> Any:
    bias = weights(f"{name}/bias", outputs, trained=trained and trained_bias)
    return torch.addmm(bias, x, weights(f"{name}/kernel", x.shape[1], outputs, trained=trained))


def dqn_training(weights: _Weights, *inputs: Any, side: int, width: int, layout: str) -> Any:
    def q_values(scope: str, frames: Any) -> Any:
        x, trained = frames.permute(0, 3, 1, 2) / 255.0, scope == "online"
        for number, (channels, size, stride) in enumerate(spec.atari_layers(width)):
            filters = weights(f"{scope}/conv{number}/kernel", size, size, x.shape[1], channels, trained=trained)
            x = F.conv2d(x, filters, weights(f"{scope}/conv{number}/bias", channels, trained=trained), stride).relu_()
        x = (x.permute(0, 2, 3, 1) if layout == "NHWC" else x).flatten(1)
        x = _dense(weights, f"{scope}/hidden", x, 16 * width, trained).relu_()
        return _dense(weights, f"{scope}/values", x, spec.ACTIONS, trained)

    before, after, actions, rewards, ended = inputs
    target = rewards + spec.DISCOUNT * (1 - ended) * q_values("target", after).amax(1)
    return F.huber_loss(q_values("online", before).gather(1, actions.long()[:, None])[:, 0], target)


def resnet20(weights: _Weights, images: Any, labels: Any, side: int, width: int, blocks: int, layout: str) -> Any:
    kernels = []

    def layer(name: str, x: Any, channels: int, size: int, stride: int = 1) -> Any:
        kernels.append(weights(f"{name}/kernel", size, size, x.shape[1], channels))
        moving = [weights(f"{name}_norm/moving_{part}", channels, trained=False) for part in ("mean", "variance")]
        affine = [weights(f"{name}_norm/{part}", channels) for part in ("gamma", "beta")]
        x = F.conv2d(x, kernels[-1], None, stride, size // 2)
        return F.batch_norm(x, *moving, *affine, True, 1 - spec.BATCH_NORM_MOMENTUM, spec.BATCH_NORM_EPSILON)

    x = layer("first", images.permute(0, 3, 1, 2), width, 3).relu_()
    for stage in range(3):
        for block in range(blocks):
            scope, channels, stride = f"stage{stage}/block{block}", width << stage, 2 if stage and not block else 1
            shortcut = layer(f"{scope}/shortcut", x, channels, 1, stride) if stride > 1 else x
            x = layer(f"{scope}/conv1", x, channels, 3, stride).relu_()
            x = layer(f"{scope}/conv2", x, channels, 3).add_(shortcut).relu_()
    loss = F.cross_entropy(_dense(weights, "logits", x.mean((2, 3)), 10), labels.long())
    with torch.no_grad():  # the optimizer applies the decay
        norm = torch.nn.utils.get_total_norm([*kernels, weights("logits/kernel")], foreach=True)
    return loss + spec.RESNET20_DECAY / 2 * norm.square()


def bert_training(weights: _Weights, *inputs: Any, tokens: int, width: int, layers: int, words: int) -> Any:
    def norm(name: str, x: Any) -> Any:
        gamma, beta = weights(f"{name}/gamma", width), weights(f"{name}/beta", width)
        return F.layer_norm(x, [width], gamma, beta, spec.BERT_NORM_EPSILON)

    def by_head(scope: str, part: str, x: Any) -> Any:
        x = _dense(weights, f"{scope}/{part}", x, width, trained_bias=part != "key")
        return x.view(len(ids), tokens, -1, spec.HEAD_WIDTH).transpose(1, 2)

    ids, mask, segments, labels = inputs
    x = weights.look_up("word_embeddings", ids, words, width)
    x = x + F.embedding(segments, weights("segment_embeddings", 2, width))
    x = norm("embedding_norm", x + weights("position_embeddings", spec.BERT_POSITIONS, width)[:tokens]).flatten(0, 1)
    hidden = (1.0 - mask[:, None, None, :]) * -10000.0
    for scope in map("layer_{}".format, range(layers)):
        mixed = F.scaled_dot_product_attention(*(by_head(scope, part, x) for part in ("query", "key", "value")), hidden)
        attended = _dense(weights, f"{scope}/attended", mixed.transpose(1, 2).reshape(-1, width), width)
        x = norm(f"{scope}/attention_norm", attended + x)
        inner = F.gelu(_dense(weights, f"{scope}/intermediate", x, 4 * width), approximate="tanh")
        x = norm(f"{scope}/output_norm", _dense(weights, f"{scope}/output", inner, width) + x)
    pooled = _dense(weights, "pooler", x[::tokens], width).tanh()
    return F.cross_entropy(_dense(weights, "logits", pooled, 2), labels.long())


def _in_gate_order(x: np.ndarray) -> np.ndarray:
    admit, candidate, keep, show = np.split(x, 4, -1)
    return np.concatenate([admit, keep, candidate, show], -1).T


def language_model(
    weights: _Weights, ids: Any, targets: Any, *state: Any, batch: int, tokens: int, width: int, layers: int, words: int
) -> Any:
    parameters = []
    for cell in map("rnn/multi_rnn_cell/cell_{}/basic_lstm_cell".format, range(layers)):
        kernels = weights.parts(f"{cell}/kernel", (2 * width, 4 * width), lambda x: np.split(_in_gate_order(x), 2, 1))
        (bias,) = weights.parts(f"{cell}/bias", (4 * width,), lambda x: [_in_gate_order(x)])
        parameters += [*kernels, bias, torch.zeros_like(bias)]
    x, first = weights.look_up("embeddings", ids, words, width), (torch.stack(state[1::2]), torch.stack(state[::2]))
    outputs = torch.lstm(x, first, parameters, True, layers, 0.0, True, False, True)[0]  # what nn.LSTM calls
    logits = torch.addmm(weights("softmax_b", words), outputs.flatten(0, 1), weights("softmax_w", width, words))
    return F.cross_entropy(logits, targets.flatten().long()) * tokens


def _with_decay(tensors: list[Any], decay: float) -> list[dict[str, Any]]:
    """The optimizer's groups: matrices and filters decay, and vectors do not."""
    return [
        {"params": [x for x in tensors if x.ndim > 1], "weight_decay": decay},
        {"params": [x for x in tensors if x.ndim == 1], "weight_decay": 0.0},
    ]


def _rmsprop(weights: _Weights, rate: float) -> Callable[[], object]:
    optimizer = torch.optim.RMSprop(weights.trained(), rate, spec.RMSPROP_DECAY, spec.RMSPROP_EPSILON, foreach=True)
    for x in weights.trained():  # TensorFlow starts the mean square at one
        optimizer.state[x].update(step=torch.zeros(()), square_avg=torch.ones_like(x))
    return optimizer.step


def _momentum(weights: _Weights, rate: float) -> Callable[[], object]:
    return torch.optim.SGD(_with_decay(weights.trained(), spec.RESNET20_DECAY), rate, spec.MOMENTUM, fused=True).step


def _clipped_adam(weights: _Weights, rate: float) -> Callable[[], object]:
    optimizer = torch.optim.AdamW(_with_decay(weights.trained(), spec.BERT_DECAY), rate, spec.BERT_BETAS, fused=True)
    steps = 0

    def update() -> None:
        nonlocal steps
        steps += 1
        # These settings undo PyTorch's correction of the bias, which BERT's optimizer does not have.
        first, second = (1 - beta**steps for beta in spec.BERT_BETAS)
        for group in optimizer.param_groups:
            group.update(lr=rate * first / second**0.5, eps=spec.BERT_EPSILON / second**0.5)
        optimizer.param_groups[0]["weight_decay"] = spec.BERT_DECAY * second**0.5 / first
        weights.clip(spec.BERT_CLIP)
        optimizer.step()

    return update


def _clipped_descent(weights: _Weights, rate: float) -> Callable[[], object]:
    optimizer = torch.optim.SGD(weights.trained(), rate, fused=True)

    def update() -> None:
        weights.clip(spec.LANGUAGE_MODEL_CLIP)
        optimizer.step()

    return update


_FORMULAS: dict[str, tuple[Callable[..., Any], Callable[[_Weights, float], Callable[[], object]]]] = {
    "dqn_training": (dqn_training, _rmsprop),
    "resnet20": (resnet20, _momentum),
    "bert_training": (bert_training, _clipped_adam),
    "language_model": (language_model, _clipped_descent),
}


def build(workload: Workload, variant: str) -> Model:
    (formula, make_update), device = _FORMULAS[workload.formula], os.environ["GRAPHJIT_DEVICE"]
    weights = _Weights(workload.gain, device)
    update = None

    def train(*inputs: np.ndarray) -> float:
        nonlocal update
        for tensor in weights.trained():
            tensor.grad = None
        loss = formula(weights, *(torch.from_numpy(x).to(device) for x in inputs), **workload.settings)
        loss.backward()
        update = update or make_update(weights, workload.learning_rate)
        update()
        return loss.item()

    # The optimizer keeps its state, since making it anew would add to the time of the next step.
    return Model(train, list, weights.reset, movements=weights.movements)
