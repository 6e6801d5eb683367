"""The metrics of `contrib.metrics` that keep every value, and so are exact and need no thresholds."""

from __future__ import annotations

import statistics
from typing import Any, NamedTuple

from graphjit.graph import Tensor, control_dependencies, convert_to_tensor, float32, float64, int32, int64
from graphjit.library.control_flow import cond
from graphjit.library.metrics.streaming import Metric, aligned, metric_variable, publish
from graphjit.library.variables import variable_scope
from graphjit.ops import array, control, math, state

_TINY = 1e-7


def streaming_concat(
    values: Any, axis: int = 0, max_size: int | None = None, metrics_collections: Any = None,
    updates_collections: Any = None, name: str | None = None,
) -> Metric:  # fmt: skip
    """All values so far, joined along `axis`, up to `max_size` of them. The update gives their number."""
    with variable_scope(name, "streaming_concat", [values]):
        values = convert_to_tensor(values)
        if values.shape.rank is None:
            raise ValueError("The values must have a statically known rank")
        rank, dtype = len(values.shape), values.dtype.base_dtype
        if not -rank <= axis < rank:
            raise ValueError(f"axis = {axis} not in [0, {rank})")
        order = [axis % rank, *(k for k in range(rank) if k != axis % rank)]
        if None in (row := [values.shape[k].value for k in order[1:]]):
            raise ValueError(f"All axes but {axis} must have statically known size, but the shape is {values.shape}")
        store = metric_variable([max_size or 0, *row], dtype, validate_shape=False, name="array")
        size = metric_variable([], int32, name="size")
        kept = store[:size]
        kept.set_shape([None, *row])

        rows = array.transpose(values, order)
        rows = rows if max_size is None else rows[: max_size - size]
        start, room = size + 0, array.shape(store)[0]
        end = start + array.shape(rows)[0]

        def grow() -> Any:
            """To twice what is needed, so that copying costs no more than appending does."""
            larger = array.concat([store, array.zeros([2 * end - room, *row], dtype)], 0)
            return control.group(state.assign(store, larger, validate_shape=False))

        with control_dependencies([cond(end > room, grow, control.no_op)] if max_size is None else []):
            appended = state.scatter_update(store, math.range(start, end), rows)
        with control_dependencies([appended]):
            update = state.assign(size, end)
        joined = array.transpose(kept, [order.index(k) for k in range(rank)], name="concat")
        return publish((joined, update), metrics_collections, updates_collections)


class _Ties(NamedTuple):
    """The weight of the positive and of the negative labels at each distinct score, from the highest down."""

    positives: Tensor
    negatives: Tensor


def _ranked(labels: Any, predictions: Any, weights: Any) -> tuple[_Ties, Any]:
    labels, scores = aligned(labels, predictions)
    scores, labels = array.reshape(math.cast(scores, float64), [-1]), array.reshape(math.cast(labels, int64), [-1])
    shares = array.ones_like(scores) * (1 if weights is None else array.reshape(math.cast(weights, float64), [-1]))
    checks = [
        control.Assert(math.reduce_all(labels >= 0), ["labels must be 0 or 1, at least one is <0"]),
        control.Assert(math.reduce_all(labels <= 1), ["labels must be 0 or 1, at least one is >1"]),
    ]
    truth = math.cast(control.with_dependencies(checks, labels), float64)
    seen, update = streaming_concat(array.stack([scores, truth * shares, (1 - truth) * shares], 1), name="samples")
    ordered = array.gather(seen, math.argsort(seen[:, 0], direction="DESCENDING"))
    totals = math.segment_sum(ordered[:, 1:], array.unique(ordered[:, 0])[1])
    return _Ties(totals[:, 0], totals[:, 1]), control.group(update)


def _share_above(weights: Tensor) -> Tensor:
    """For each score, the share of the weight at higher scores, and half of that at this one."""
    return math.div_no_nan(math.cumsum(weights) - weights / 2, math.reduce_sum(weights))


def streaming_dynamic_auc(
    labels: Any, predictions: Any, curve: str = "ROC", metrics_collections: Any = (), updates_collections: Any = (),
    name: str | None = None, weights: Any = None,
) -> tuple[Tensor, Any]:  # fmt: skip
    """The area under the "ROC" or "PR" curve, with each score as a threshold. It is 0 until both labels occur."""
    if curve not in ("ROC", "PR"):
        raise ValueError(f"curve must be 'ROC' or 'PR', not {curve!r}")
    with variable_scope(name, "dynamic_auc", [labels, predictions, weights]):
        (positives, negatives), update = _ranked(labels, predictions, weights)
        if curve == "ROC":
            widths, heights = negatives, _share_above(positives)
        else:
            precisions = math.cumsum(positives) / math.cumsum(positives + negatives)
            widths, heights = positives, (precisions + array.concat([[1.0], precisions], 0)[:-1]) / 2
        area = math.reduce_sum(widths * heights) / math.reduce_sum(widths)
        has_both = math.not_equal(math.reduce_sum(positives) * math.reduce_sum(negatives), 0)
        area = array.where(has_both, area, array.zeros_like(area))
        return publish((area, update), metrics_collections, updates_collections)


class AucData(NamedTuple):
    auc: Tensor
    lower: Tensor
    upper: Tensor


def auc_with_confidence_intervals(
    labels: Any, predictions: Any, weights: Any = None, alpha: float = 0.95, logit_transformation: bool = True,
    metrics_collections: Any = (), updates_collections: Any = (), name: str | None = None,
) -> tuple[AucData, Any]:  # fmt: skip
    """The area under the ROC curve, and its confidence interval at the level `alpha` by DeLong's method.

    All three are 0 until both labels occur, with a total weight of 1 or more.
    """
    if not 0 < alpha < 1:
        raise ValueError(f"alpha must be between 0 and 1, not {alpha}")
    with variable_scope(name, "auc_with_confidence_intervals", [labels, predictions, weights]):
        (positives, negatives), update = _ranked(labels, predictions, weights)
        totals = [math.reduce_sum(x) for x in (positives, negatives)]
        area = math.reduce_sum(negatives * _share_above(positives)) / totals[1]
        placements = (positives, 1 - _share_above(negatives)), (negatives, _share_above(positives))
        variance = math.add_n([
            math.reduce_sum(shares * math.square(places - area)) / (total - 1 + _TINY) / total
            for (shares, places), total in zip(placements, totals)
        ])  # fmt: skip
        reach = math.sqrt(variance) * statistics.NormalDist().inv_cdf((1 + alpha) / 2)
        ends = [area - reach, area + reach]
        if logit_transformation:
            middle, reach = math.log(area / (1 - area)), reach / (area * (1 - area))
            ends = [math.sigmoid(middle - reach), math.sigmoid(middle + reach)]
        ends = [array.where((area > 0) & (area < 1), end, area) for end in ends]
        known = (totals[0] > 0) & (totals[1] > 0) & (totals[0] + totals[1] >= 1)
        data = AucData(*(array.where(known, math.cast(x, float32), 0.0) for x in (area, *ends)))
        return publish((data, update), metrics_collections, updates_collections)
