"""Mixes datasets: by a dataset of choices, at random, and so that classes come in wanted proportions."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from graphjit.graph import SCALAR, Tensor, convert_to_tensor, float32, float64, int64, static_value
from graphjit.library.data import structure
from graphjit.library.data.arguments import as_seeds
from graphjit.library.data.dataset import Dataset
from graphjit.library.data.experimental import Transformation, scan, unbatch
from graphjit.library.data.structure import TensorStructure
from graphjit.ops import array, math, random

_NUMBER = TensorStructure(int64, SCALAR)
# TensorFlow estimates the classes' shares anew after this many elements, as if it had seen each class ten times before.
_ESTIMATE_EVERY, _SEEN_BEFORE = 32, 10


class RandomDataset(Dataset):
    """Random int64 numbers below 2**32, without end."""

    def __init__(self, seed: Any = None) -> None:
        self._become(Dataset._make("ExperimentalRandomDataset", as_seeds(seed), _NUMBER))


def choose_from_datasets(datasets: Sequence[Dataset], choice_dataset: Dataset) -> Dataset:
    """Each choice is the index of the dataset that gives the next element. One that has ended is passed over."""
    if not _NUMBER.is_compatible_with(choice_dataset._structure):
        raise TypeError("`choice_dataset` must be a dataset of scalar `tf.int64` tensors.")
    if not datasets:
        raise ValueError("There must be at least one dataset to choose from")
    specs = datasets[0]._structure
    for dataset in datasets[1:]:
        try:
            datasets[0]._paired_with(dataset)
        except (TypeError, ValueError) as error:
            raise TypeError(f"All datasets must have the same type and class. {error}") from None
        specs = structure.covering(specs, dataset._structure)
    inputs = [choice_dataset._variant_tensor, [dataset._variant_tensor for dataset in datasets]]
    return Dataset._make("ExperimentalDirectedInterleaveDataset", inputs, specs, [choice_dataset, *datasets])


def _choice(logits: Any, seeds: Tensor) -> Tensor:
    return array.reshape(random.stateless_multinomial(logits, 1, seeds), [])


def sample_from_datasets(datasets: Sequence[Dataset], weights: Any = None, seed: Any = None) -> Dataset:
    """Picks the dataset of each element at random. `weights` is a vector, or a dataset with one for each pick."""
    if isinstance(weights, Dataset):
        rows = weights.map(lambda *parts: array.reshape(math.log(parts), [1, -1]))
        return choose_from_datasets(datasets, Dataset.zip((rows, RandomDataset(seed).batch(2))).map(_choice))
    logits: Any = [[1.0] * len(datasets)]
    if weights is not None:
        weights = convert_to_tensor(weights, name="weights")
        if weights.dtype not in (float32, float64):
            raise TypeError("`weights` must be convertible to a tensor of `tf.float32` or `tf.float64` elements.")
        if not weights.shape.is_compatible_with([len(datasets)]):
            raise ValueError("`weights` must be a vector of length `len(datasets)`.")
        logits = array.expand_dims(math.log(weights, name="logits"), 0)
    if len(datasets) == 1:
        return datasets[0]
    return choose_from_datasets(datasets, RandomDataset(seed).batch(2).map(lambda seeds: _choice(logits, seeds)))


def _estimated_shares(classes: Dataset, count: Any) -> Dataset:
    def update(seen: Tensor, batch: Tensor) -> tuple[Tensor, Tensor]:
        seen += math.reduce_sum(array.one_hot(batch, count, dtype=int64), 0)
        shares = math.cast(seen / math.reduce_sum(seen), float32)
        return seen, array.tile(shares[None], [_ESTIMATE_EVERY, 1])

    first = array.fill([count], np.int64(_SEEN_BEFORE))
    return classes.batch(_ESTIMATE_EVERY).apply(scan(first, update)).apply(unbatch())


def rejection_resample(
    class_func: Callable[..., Any], target_dist: Any, initial_dist: Any = None, seed: Any = None
) -> Transformation:
    """Pairs of a class and an element, in which the classes have the shares of `target_dist`.

    With ratio = target / initial, a share min(ratio) of the result is the input as it is. The rest is a second reading
    of the input that keeps an element with the chance (ratio - min(ratio)) / (max(ratio) - min(ratio)).
    """

    def apply(dataset: Dataset) -> Dataset:
        target, classes = convert_to_tensor(target_dist, name="target_dist"), dataset.map(class_func)
        labelled, fixed = Dataset.zip((classes, dataset)), None
        if initial_dist is None:
            shares = _estimated_shares(classes, target.shape[0].value or array.shape(target)[0])
        else:
            initial = convert_to_tensor(initial_dist, name="initial_dist")
            shares, fixed = Dataset.from_tensors(initial).repeat(), (static_value(initial), static_value(target))
        ratios = shares.map(lambda x: target / (x + np.finfo(x.dtype.numpy).tiny))

        def is_kept(ratio: Tensor, pair: tuple[Tensor, Any]) -> Tensor:
            least = math.reduce_min(ratio)
            chance = (array.gather(ratio, pair[0]) - least) / (math.reduce_max(ratio) - least)
            return random.random_uniform([], dtype=chance.dtype, seed=seed) < chance

        thinned = Dataset.zip((ratios, labelled)).filter(is_kept).map(lambda ratio, pair: pair)
        if fixed is not None and fixed[0] is not None and fixed[1] is not None:
            least = np.min(fixed[1] / fixed[0])
            if least in (0, 1):
                return labelled if least else thinned
        mixture = ratios.map(lambda x: array.stack([math.reduce_min(x), 1 - math.reduce_min(x)]))
        return sample_from_datasets([labelled, thinned], mixture, seed)

    return apply
