"""`tf.contrib.losses.metric_learning`: losses that draw the embeddings of a class together, and push others apart."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from graphjit.graph import Tensor, convert_to_tensor, float32, name_scope
from graphjit.ops import array, math, nn, printing, sparse


def _off_diagonal(size: Tensor) -> Tensor:
    places = math.range(size)
    return math.not_equal(places[:, None], places)


def pairwise_distance(feature: Any, squared: bool = False) -> Tensor:
    """The Euclidean distances between all rows."""
    rows = convert_to_tensor(feature)
    lengths = math.reduce_sum(math.square(rows), 1)
    squares = lengths[:, None] + lengths - 2.0 * math.matmul(rows, rows, transpose_b=True)
    apart = (squares > 0) & _off_diagonal(array.shape(rows)[0])
    # The root has no slope at zero, so it is taken of 1 there.
    distances = squares if squared else math.sqrt(array.where(apart, squares, array.ones_like(squares)))
    return array.where(apart, distances, array.zeros_like(distances))


def _pairs(labels: Any) -> tuple[Tensor, Tensor]:
    """Which pairs of different examples are of one class, and which are not."""
    labels = array.reshape(labels, [-1])
    same = math.equal(labels[:, None], labels)
    return same & _off_diagonal(array.size(labels)), ~same


def _masked_maximum(values: Tensor, mask: Tensor) -> Tensor:
    """Along the last axis. Where the mask is empty, it is the least value."""
    least = math.reduce_min(values, -1, keepdims=True)
    return math.reduce_max((values - least) * math.cast(mask, values.dtype), -1) + least[..., 0]


def contrastive_loss(labels: Any, embeddings_anchor: Any, embeddings_positive: Any, margin: float = 1.0) -> Tensor:
    """A pair with the label 1 pays its squared distance, and one with 0 what it lacks to `margin`, squared."""
    distances = math.sqrt(math.reduce_sum(math.squared_difference(embeddings_anchor, embeddings_positive), 1))
    similar = math.cast(labels, float32)
    costs = similar * math.square(distances) + (1.0 - similar) * math.square(math.maximum(margin - distances, 0.0))
    return math.reduce_mean(costs, name="contrastive_loss")


def triplet_semihard_loss(labels: Any, embeddings: Any, margin: float = 1.0) -> Tensor:
    """Sets each positive pair against the nearest negative that is further, or else the furthest (as in FaceNet)."""
    distances, (positive, negative) = pairwise_distance(embeddings, squared=True), _pairs(labels)
    # The axes are the anchor, its positive and the negative.
    further = negative[:, None, :] & (distances[:, None, :] > distances[:, :, None])
    nearest_further = -_masked_maximum(-distances[:, None, :], further)
    furthest = _masked_maximum(distances, negative)[:, None] + array.zeros_like(distances)
    chosen, counted = array.where(math.reduce_any(further, -1), nearest_further, furthest), math.cast(positive, float32)
    costs = math.maximum((margin + distances - chosen) * counted, 0.0)
    return math.truediv(math.reduce_sum(costs), math.reduce_sum(counted), name="triplet_semihard_loss")


def lifted_struct_loss(labels: Any, embeddings: Any, margin: float = 1.0) -> Tensor:
    """Sets each positive pair against a soft maximum over the negatives of both (Song and others, 2016)."""
    distances, (positive, negative) = pairwise_distance(embeddings), _pairs(labels)
    shortfalls, counted = margin - distances, math.cast(positive, float32)
    largest = _masked_maximum(shortfalls, negative)
    terms = math.exp(array.where(negative, shortfalls - largest[:, None], array.zeros_like(shortfalls)))
    sums, shift = math.reduce_sum(terms * math.cast(negative, float32), 1), math.maximum(largest[:, None], largest)
    halves = sums[:, None] * math.exp(largest[:, None] - shift)
    costs = math.maximum((shift + math.log(halves + array.transpose(halves)) + distances) * counted, 0.0)
    return math.truediv(math.reduce_sum(math.square(costs)), 2 * math.reduce_sum(counted), name="liftedstruct_loss")


def _npairs(affinities: Tensor, anchors: Any, positives: Any, reg_lambda: float, print_losses: bool) -> Tensor:
    lengths = [math.reduce_mean(math.reduce_sum(math.square(x), 1)) for x in (anchors, positives)]
    penalty = math.multiply(0.25 * reg_lambda, lengths[0] + lengths[1], name="l2loss")
    targets = affinities / math.reduce_sum(affinities, 1, keepdims=True)
    logits = math.matmul(anchors, positives, transpose_b=True)
    loss = math.reduce_mean(nn.softmax_cross_entropy_with_logits(labels=targets, logits=logits), name="xentropy")
    return penalty + (printing.Print(loss, ["cross entropy:", loss, "l2loss:", penalty]) if print_losses else loss)


def npairs_loss(
    labels: Any, embeddings_anchor: Any, embeddings_positive: Any, reg_lambda: float = 0.002, print_losses: bool = False
) -> Tensor:
    """The cross-entropy of finding each anchor's class among the positives, and a penalty on lengths (Sohn, 2016)."""
    affinities = math.cast(~_pairs(labels)[1], float32)
    return _npairs(affinities, embeddings_anchor, embeddings_positive, reg_lambda, print_losses)


def npairs_loss_multilabel(
    sparse_labels: Sequence[sparse.SparseTensor], embeddings_anchor: Any, embeddings_positive: Any,
    reg_lambda: float = 0.002, print_losses: bool = False,
) -> Tensor:  # fmt: skip
    """`npairs_loss` where two examples are the more alike, the more labels they share."""
    if not all(isinstance(labels, sparse.SparseTensor) for labels in sparse_labels):
        raise TypeError(f"sparse_labels must be a list of SparseTensors, not {sparse_labels!r}")
    with name_scope("NpairsLossMultiLabel"):
        rows = array.stack([array.reshape(sparse.sparse_tensor_to_dense(x, 0, False), [-1]) for x in sparse_labels])
        affinities = math.cast(math.reduce_sum(math.minimum(rows[:, None], rows), -1), float32)
        return _npairs(affinities, embeddings_anchor, embeddings_positive, reg_lambda, print_losses)
