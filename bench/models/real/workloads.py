"""Each real model's sizes and inputs: the same under every version of NumPy."""

from __future__ import annotations

from typing import Any, Callable

import numpy as np

from .. import Workload

HEAD_WIDTH = 64  # of one attention head, in BERT and GPT-2 of every size
BERT_POSITIONS, GPT2_POSITIONS = 512, 1024
ACTIONS, DISCOUNT = 6, 0.99
RATES = {
    "dqn_training": 2.5e-4, "resnet20": 0.01, "unet": 1e-4, "bert_training": 2e-5, "language_model": 1.0,
    "word2vec": 1.0, "deepfm": 0.05, "gcn": 0.01,
}  # fmt: skip
MOMENTUM, RESNET20_DECAY, BATCH_NORM_MOMENTUM, BATCH_NORM_EPSILON = 0.9, 2e-4, 0.997, 1e-5
RMSPROP_DECAY, RMSPROP_EPSILON = 0.99, 1e-10
BERT_BETAS, BERT_EPSILON, BERT_DECAY, BERT_NORM_EPSILON = (0.9, 0.999), 1e-6, 0.01, 1e-12
BERT_CLIP, LANGUAGE_MODEL_CLIP = 1.0, 5.0
_RELU_GAIN, _LINEAR_GAIN = 2.0, 0.5


def atari_layers(width: int) -> list[tuple[int, int, int]]:
    """The channels, window and stride of each convolution."""
    return [(width, 8, 4), (2 * width, 4, 2), (2 * width, 3, 1)]


def _workload(formula: str, inputs: list[np.ndarray], gain: float = _RELU_GAIN, **settings: Any) -> Workload:
    return Workload(formula, [], inputs, learning_rate=RATES.get(formula, 0), settings=settings, gain=gain)


def _floats(seed: int, *shape: int) -> np.ndarray:
    return np.random.RandomState(seed).uniform(-1, 1, shape).astype(np.float32)


def _integers(seed: int, limit: int, *shape: int) -> np.ndarray:
    return np.random.RandomState(seed).randint(limit, size=shape, dtype=np.int32)


def _words(seed: int, limit: int, *shape: int) -> np.ndarray:
    """Ids below `limit` by Zipf's law, so that the common ones repeat."""
    return (np.exp(np.random.RandomState(seed).uniform(0, np.log(limit + 1), shape)) - 1).astype(np.int32)


def _frames(seed: int, batch: int, side: int) -> np.ndarray:
    if side < 36:
        raise ValueError("the Atari network needs a side of at least 36")
    return _integers(seed, 256, batch, side, side, 4).astype(np.uint8)


def _check_transformer(width: int, tokens: int, positions: int) -> None:
    if width % HEAD_WIDTH or tokens > positions:
        raise ValueError(f"the width must be a multiple of {HEAD_WIDTH}, and the tokens at most {positions}")


def _sentences(batch: int, tokens: int, words: int) -> list[np.ndarray]:
    """The ids, mask and segments of pairs of sentences, with some padding."""
    places, lengths = np.arange(tokens), tokens - _integers(1, tokens // 4 + 1, batch, 1)
    mask = (places < lengths).astype(np.int32)
    return [_words(0, words, batch, tokens) * mask, mask, (places >= lengths // 2) * mask]


def resnet50(batch: int = 1, side: int = 224, width: int = 64, format: str = "nhwc") -> Workload:
    """ResNet-50 v1 as slim builds it; inference."""
    return _workload("resnet50", [_floats(0, batch, side, side, 3)], side=side, width=width, layout=format.upper())


def mobilenet(batch: int = 1, side: int = 224, width: int = 32, format: str = "nhwc") -> Workload:
    """MobileNet v1 as slim builds it; inference."""
    return _workload("mobilenet", [_floats(0, batch, side, side, 3)], side=side, width=width, layout=format.upper())


def bert(batch: int = 1, tokens: int = 128, width: int = 768, layers: int = 12, words: int = 30522) -> Workload:
    """BERT-base's encoder and pooler; inference."""
    _check_transformer(width, tokens, BERT_POSITIONS)
    inputs = _sentences(batch, tokens, words)
    return _workload("bert", inputs, _LINEAR_GAIN, tokens=tokens, width=width, layers=layers, words=words)


def gpt2(
    batch: int = 1, tokens: int = 1, past: int = 64, width: int = 768, layers: int = 12, words: int = 50257
) -> Workload:
    """GPT-2 124M, given the keys and values of the past tokens; inference."""
    _check_transformer(width, past + tokens, GPT2_POSITIONS)
    inputs = [_words(0, words, batch, tokens), _floats(1, batch, layers, 2, width // HEAD_WIDTH, past, HEAD_WIDTH)]
    return _workload("gpt2", inputs, _LINEAR_GAIN, batch=batch, width=width, layers=layers, words=words)


def dqn(batch: int = 1, side: int = 84, width: int = 32, format: str = "nhwc") -> Workload:
    """The Atari Q-network on a stack of four frames; inference."""
    return _workload("dqn", [_frames(0, batch, side)], side=side, width=width, layout=format.upper())


def dqn_training(batch: int = 32, side: int = 84, width: int = 32, format: str = "nhwc") -> Workload:
    """The same with a target network and Huber's loss; RMSProp."""
    outcomes = [_integers(2, ACTIONS, batch), _floats(3, batch).round(), (_floats(4, batch) > 0.9).astype(np.float32)]
    inputs = [_frames(0, batch, side), _frames(1, batch, side), *outcomes]
    return _workload("dqn_training", inputs, side=side, width=width, layout=format.upper())


def resnet20(batch: int = 64, side: int = 32, width: int = 16, blocks: int = 3, format: str = "nhwc") -> Workload:
    """ResNet-20 with batch norm and weight decay; momentum."""
    # Each class has a colour. With nothing to learn, the gradients would be sums of noise, which rounding can swing.
    labels = _words(1, 10, batch)
    inputs = [_floats(0, batch, side, side, 3) / 2 + _floats(2, 10, 1, 1, 3)[labels], labels]
    return _workload("resnet20", inputs, side=side, width=width, blocks=blocks, layout=format.upper())


def unet(batch: int = 4, side: int = 64, width: int = 16, levels: int = 4, format: str = "nhwc") -> Workload:
    """A U-Net that predicts a mask; Adam."""
    if side % 2 ** (levels - 1):
        raise ValueError(f"a unet of {levels} levels needs a side that {2 ** (levels - 1)} divides")
    images = _floats(0, batch, side, side, 3)
    inputs = [images, (images[..., :1] > 0.5).astype(np.float32)]
    return _workload("unet", inputs, 1.0, side=side, width=width, levels=levels, layout=format.upper())


def bert_training(batch: int = 8, tokens: int = 128, width: int = 256, layers: int = 4, words: int = 30522) -> Workload:
    """A small BERT fine-tuned as a classifier; clipping by global norm, and BERT's Adam with weight decay."""
    _check_transformer(width, tokens, BERT_POSITIONS)
    inputs = [*_sentences(batch, tokens, words), _integers(2, 2, batch)]
    return _workload("bert_training", inputs, _LINEAR_GAIN, tokens=tokens, width=width, layers=layers, words=words)


def language_model(
    batch: int = 20, tokens: int = 20, width: int = 200, layers: int = 2, words: int = 10000
) -> Workload:
    """The Penn Treebank model of unrolled LSTMs; clipping by global norm, and gradient descent."""
    text = _words(0, words, batch, tokens + 1)
    inputs = [text[:, :-1].copy(), text[:, 1:].copy(), *(_floats(k, batch, width) / 4 for k in range(2 * layers))]
    sizes = {"batch": batch, "tokens": tokens, "width": width, "layers": layers, "words": words}
    return _workload("language_model", inputs, _LINEAR_GAIN, **sizes)


def word2vec(batch: int = 128, width: int = 128, words: int = 50000, sampled: int = 64) -> Workload:
    """Skip-gram with noise-contrastive estimation; gradient descent."""
    if sampled > words:
        raise ValueError("word2vec cannot sample more words than it has")
    inputs = [_words(0, words, batch), _words(1, words, batch, 1)]
    return _workload("word2vec", inputs, batch=batch, width=width, words=words, sampled=sampled)


def deepfm(batch: int = 1024, fields: int = 26, ids: int = 1000000, width: int = 16, hidden: int = 400) -> Workload:
    """A factorization machine and two dense layers on shared embeddings; Adagrad."""
    if fields > ids:
        raise ValueError("deepfm needs an id for each field")
    chosen = _words(0, ids // fields, batch, fields) + np.arange(fields, dtype=np.int32) * (ids // fields)
    inputs = [chosen, (_floats(1, batch) > 0.5).astype(np.float32)]
    return _workload("deepfm", inputs, fields=fields, ids=ids, width=width, hidden=hidden)


def gcn(nodes: int = 20000, edges: int = 100000, features: int = 128, width: int = 64) -> Workload:
    """Two graph convolutions by a fed sparse matrix, with a loss on a tenth of the nodes; Adam."""
    ends = _integers(0, nodes, edges, 2).astype(np.int64)
    ends = ends[np.lexsort(ends.T[::-1])]
    shares = (1 / np.bincount(ends[:, 0])[ends[:, 0]]).astype(np.float32)
    labelled = (np.arange(nodes) % 10 == 0).astype(np.float32)
    inputs: list[np.ndarray] = [ends, shares, _floats(1, nodes, features), _words(2, 16, nodes), labelled]
    return _workload("gcn", inputs, features=features, width=width, classes=16)


def records(batch: int = 128, side: int = 32) -> Workload:
    """Images from a TFRecord file: parsed, cropped, flipped and standardised through tf.data."""
    return _workload("records", [], images=_integers(0, 256, 4 * batch, side, side, 3).astype(np.uint8), batch=batch)


def lines(batch: int = 64, tokens: int = 40, words: int = 10000) -> Workload:
    """Lines from a text file: split, looked up and padded through tf.data."""
    ids, lengths = _words(0, words + words // 10, 16 * batch, tokens), _integers(1, tokens, 16 * batch) + 1
    text = [" ".join(f"word{k}" for k in row[:length]) for row, length in zip(ids, lengths)]
    return _workload("lines", [], text=text, vocabulary=[f"word{k}" for k in range(words)], batch=batch)


_INFERENCE: dict[Any, str] = {
    resnet50: "ResNet-50, one image", mobilenet: "MobileNet v1, one image", bert: "BERT-base, 128 tokens",
    gpt2: "GPT-2 124M, one token", dqn: "Atari DQN, one frame",
}  # fmt: skip
_OTHERS: dict[Any, str] = {
    dqn_training: "Atari DQN, training", resnet20: "ResNet-20, training", unet: "U-Net, training",
    bert_training: "Small BERT, training", language_model: "LSTM language model, training",
    word2vec: "word2vec, training", deepfm: "DeepFM, training", gcn: "Graph convolution, training",
    records: "Images from TFRecords", lines: "Lines of text to ids",
}  # fmt: skip
_ALL = {**_INFERENCE, **_OTHERS}
WORKLOADS: dict[str, Callable[..., Workload]] = {make.__name__: make for make in _ALL}
TITLES = {make.__name__: title for make, title in _ALL.items()}  # at the default sizes
# The models that each peer has.
PEERS = {
    "tensorflow": list(WORKLOADS),
    "openvino": [make.__name__ for make in _INFERENCE],
    "torch": ["dqn_training", "resnet20", "bert_training", "language_model"],
}
