"""k-means, by Lloyd's iterations over the whole data or by Sculley's mini-batch updates."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np

from graphjit.compiler.reference import philox
from graphjit.graph import Tensor, control_dependencies, convert_to_tensor, float32, int32, int64
from graphjit.library.variables import Variable
from graphjit.ops import array, control, math, random, state

SQUARED_EUCLIDEAN_DISTANCE, COSINE_DISTANCE = "squared_euclidean", "cosine"
RANDOM_INIT, KMEANS_PLUS_PLUS_INIT = "random", "kmeans_plus_plus"


def _words(seed: int) -> Iterator[int]:
    """TensorFlow's stream for this seed."""
    seeds = np.array([seed % 2**64, 0], np.uint64)
    for block in itertools.count(0, 64):
        yield from philox.draw("uniform", seeds, block, 256, np.dtype(np.uint32)).tolist()


def _spread_out(points: np.ndarray, count: int, retries: int, seed: int) -> np.ndarray:
    """The positions of k-means++'s centers: each is the best of a few drawn by their squared distance to the others."""
    if count >= len(points):
        return np.arange(len(points))
    words, points = _words(seed), points.astype(np.float64)
    trials = 1 + (retries if retries >= 0 else 2 + int(np.log(max(count, 1))))
    squares, nearest, chosen = (points * points).sum(1), np.full(len(points), np.inf), list[int]()

    def draw(running: np.ndarray) -> int:
        if not chosen:
            return (next(words) | next(words) << 32) % len(points)
        if not 0 < running[-1] < np.inf:  # no point is further away than another
            return min(set(range(len(chosen) + 1)).difference(chosen))
        return int(running.searchsorted(next(words) % 2**23 / 2**23 * running[-1], "right"))

    for _ in range(count):
        running = nearest.cumsum()
        drawn = [draw(running) for _ in range(trials)]
        distances = np.clip(squares[drawn, None] - 2 * points[drawn] @ points.T + squares, 0, nearest)
        best = distances.sum(1).argmin()
        chosen.append(drawn[best])
        nearest = distances[best]
        nearest[drawn[best]] = 0
    return np.array(chosen, np.int64)


def _squared_distances(points: Tensor, centers: Tensor) -> Tensor:
    lengths = math.reduce_sum(math.square(points), 1, keepdims=True) + math.reduce_sum(math.square(centers), 1)
    return lengths - 2 * math.matmul(points, centers, transpose_b=True)


class KMeans:
    """`inputs` is a matrix of points or a list of them. `initial_clusters` is "random", "kmeans_plus_plus", a matrix of
    centers, or a function from the list of inputs and the number of centers still wanted to such a matrix.
    """

    def __init__(
        self,
        inputs: Any,
        num_clusters: Any,
        initial_clusters: Any = RANDOM_INIT,
        distance_metric: str = SQUARED_EUCLIDEAN_DISTANCE,
        use_mini_batch: bool = False,
        mini_batch_steps_per_iteration: int = 1,
        random_seed: int = 0,
        kmeans_plus_plus_num_retries: int = 2,
        kmc2_chain_length: int = 200,
    ) -> None:
        if isinstance(initial_clusters, str) and initial_clusters not in (RANDOM_INIT, KMEANS_PLUS_PLUS_INIT):
            error = NotImplementedError if initial_clusters == "kmc2" else ValueError
            raise error(f"initial_clusters may be 'random' or 'kmeans_plus_plus', but not {initial_clusters!r}")
        if distance_metric not in (SQUARED_EUCLIDEAN_DISTANCE, COSINE_DISTANCE):
            raise ValueError(f"distance_metric may be 'squared_euclidean' or 'cosine', but not {distance_metric!r}")
        self._inputs = inputs if isinstance(inputs, list) else [inputs]
        self._num_clusters, self._initial_clusters = num_clusters, initial_clusters
        self._is_cosine, self._use_mini_batch = distance_metric == COSINE_DISTANCE, use_mini_batch
        self._steps = int(mini_batch_steps_per_iteration) if use_mini_batch else 1
        self._seed, self._retries = random_seed, kmeans_plus_plus_num_retries

    def training_graph(self) -> tuple[Any, ...]:
        """(all_scores, cluster_idx, scores, cluster_centers_initialized, init_op, training_op).

        The first three have a tensor for each input: every point's distance to each center, the nearest center, and
        the distance to that. Run `init_op` until `cluster_centers_initialized`, and then `training_op` for each step.
        """
        inputs = [convert_to_tensor(x, float32) for x in self._inputs]
        empty = array.placeholder_with_default([], None)
        centers = Variable(empty, name="clusters", validate_shape=False)
        initialized = Variable(False, name="initialized")
        # Between two iterations, the mini-batches move a copy of the centers.
        moving = Variable(empty, name="clusters_updated", validate_shape=False) if self._steps > 1 else centers
        init_op = self._initialize(inputs, list(dict.fromkeys([centers, moving])), initialized)

        points, current = [self._scaled(x) for x in inputs], self._scaled(centers)
        distances = [_squared_distances(x, current) for x in points]
        nearest = [math.argmin(x, 1) for x in distances]
        if self._is_cosine:
            all_scores = [1 - math.matmul(x, current, transpose_b=True) for x in points]
            scores = [0.5 * math.reduce_min(x, 1) for x in distances]
        else:
            all_scores, scores = distances, [math.reduce_min(x, 1) for x in distances]

        def totals(rows: list[Tensor]) -> Tensor:
            return math.add_n([math.unsorted_segment_sum(x, k, self._num_clusters) for x, k in zip(rows, nearest)])

        sums, counts = totals(points), totals([array.ones_like(k) for k in nearest])
        if self._use_mini_batch:
            training_op = self._mini_batch_step(centers, moving, sums, counts)
        else:
            means = sums / (math.cast(counts, float32)[:, None] + 1e-6)
            training_op = state.assign(centers, self._scaled(means))
        return tuple(all_scores), tuple(nearest), tuple(scores), initialized, init_op, training_op

    def _scaled(self, rows: Any) -> Any:
        return math.l2_normalize(rows, 1) if self._is_cosine else rows

    def _new_centers(self, inputs: list[Tensor], wanted: Tensor) -> Tensor:
        method = self._initial_clusters
        if not isinstance(method, str):
            given = convert_to_tensor(method(inputs, wanted) if callable(method) else method, float32)
            return given[: array.shape(given)[0] * math.cast(wanted > 0, int32)]
        points = array.concat(inputs, 0)
        available = array.shape(points)[0]
        if method == KMEANS_PLUS_PLUS_INIT:
            count = array.where(available <= wanted, available, array.shape(inputs[0])[0])  # it draws from the first
            arguments = [self._scaled(points[:count]), wanted, self._retries, self._seed or 0]
            positions = control.py_func(lambda x, *n: _spread_out(x, *map(int, n)), arguments, int64, stateful=False)
            return array.gather(points, array.reshape(positions, [-1]))
        is_scarce = math.cast(available <= wanted, int32)  # then every point is taken, and none is drawn
        drawn = random.random_uniform([wanted * (1 - is_scarce)], 0, math.cast(available, int64), int64, self._seed)
        return array.concat([points[: available * is_scarce], array.gather(points, drawn)], 0)

    def _initialize(self, inputs: list[Tensor], targets: list[Variable], initialized: Variable) -> Tensor:
        """Adds as many of the missing centers as this batch can give. Its value says whether there are enough now."""
        present, total = array.shape(targets[0])[0], math.cast(self._num_clusters, int32)
        new = self._scaled(self._new_centers(inputs, math.maximum(total - present, 0)))
        joined = array.concat([array.reshape(targets[0], [present, array.shape(new)[1]]), new], 0)
        with control_dependencies([state.assign(target, joined, validate_shape=False) for target in targets]):
            return array.identity(state.assign(initialized, math.equal(array.shape(joined)[0], total)))

    def _mini_batch_step(self, centers: Variable, moving: Variable, sums: Tensor, counts: Tensor) -> Any:
        """Each center becomes the mean of all the points that it has had, and of its start in the simple form."""
        updates = []
        if moving is centers:
            seen = Variable(array.ones([self._num_clusters], int64))
            total = seen + counts
        else:
            countdown: Any = Variable(self._steps, dtype=int64, name="update_in_steps")
            seen = Variable(array.zeros([self._num_clusters], int64))
            is_due = countdown <= 0
            total = seen * math.cast(~is_due, int64) + counts
            with control_dependencies([sums, total]):
                updates.append(state.assign(centers, array.where(is_due, self._scaled(moving), centers)))
                updates.append(state.assign(countdown, countdown - 1 + self._steps * math.cast(is_due, int64)))
        pull = sums - math.cast(counts, float32)[:, None] * moving
        step = pull / math.cast(math.maximum(total, 1), float32)[:, None]
        with control_dependencies(updates):
            return control.group(state.assign_add(moving, step), state.assign(seen, total))
