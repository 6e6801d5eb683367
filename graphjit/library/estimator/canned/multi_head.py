"""A head for a model with several objectives."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from graphjit.graph import Tensor, convert_to_tensor, name_scope
from graphjit.library.estimator.canned.head import Head, LossSpec, train_op_for
from graphjit.library.estimator.canned.keys import MetricKeys
from graphjit.library.estimator.export import ExportOutput, PredictOutput
from graphjit.library.estimator.model_fn import EstimatorSpec, ModeKeys
from graphjit.library.metrics import means
from graphjit.ops import array, control, math, summaries


class MultiHead(Head):
    """Trains on the weighted sum of the heads' losses. Labels are a dict by the heads' names.

    So are the logits, or else they are side by side in one tensor. A prediction's key is (head's name, key).
    """

    def __init__(self, heads: Sequence[Head], head_weights: Sequence[float] | None = None) -> None:
        if not heads:
            raise ValueError("Must specify heads: multi_head needs at least one")
        if head_weights and len(head_weights) != len(heads):
            raise ValueError(f"There are {len(heads)} heads, but {len(head_weights)} head_weights")
        if not all(head.name for head in heads):
            raise ValueError("All given heads must have name specified, since it tells their results apart")
        self._heads = {str(head.name): head for head in heads}
        self._weights = dict(zip(self._heads, head_weights or [1.0] * len(heads)))

    @property
    def name(self) -> str:
        return "_".join(self._heads)

    @property
    def logits_dimension(self) -> int:
        return sum(head.logits_dimension for head in self._heads.values())

    def _by_head(self, logits: Any) -> Mapping[str, Tensor]:
        if isinstance(logits, dict):
            return logits
        logits, widths = convert_to_tensor(logits), [head.logits_dimension for head in self._heads.values()]
        if logits.shape.rank and logits.shape[-1].value not in (None, sum(widths)):
            raise ValueError(f"Could not split logits of shape {logits.shape} among heads that take {widths}")
        return dict(zip(self._heads, array.split(logits, widths, -1)))

    def _total(self, losses: Mapping[str, Tensor]) -> Tensor:
        return math.add_n([losses[name] * weight for name, weight in self._weights.items()])

    def create_loss(self, features: Any, mode: str, logits: Any, labels: Any) -> LossSpec:
        logits = self._by_head(logits)
        fits = {name: x.create_loss(features, mode, logits[name], labels[name]) for name, x in self._heads.items()}
        return LossSpec(
            self._total({name: fit.training_loss for name, fit in fits.items()}),
            {name: fit.unreduced_loss * self._weights[name] for name, fit in fits.items()},
            {name: math.multiply(fit.weights, self._weights[name]) for name, fit in fits.items()},
            {name: fit.processed_labels for name, fit in fits.items()},
        )

    def create_estimator_spec(
        self, features: Any, mode: str, logits: Any, labels: Any = None, optimizer: Any = None,
        train_op_fn: Callable[[Tensor], Any] | None = None, regularization_losses: Sequence[Tensor] | None = None,
    ) -> EstimatorSpec:  # fmt: skip
        if not isinstance(labels, dict | None):
            raise ValueError(f"labels must be a dict by the heads' names, not {labels!r}")
        logits = self._by_head(logits)
        specs = {
            name: head.create_estimator_spec(
                features, mode, logits[name], labels[name] if labels else None, train_op_fn=lambda _: control.no_op()
            )
            for name, head in self._heads.items()
        }
        predictions = {(name, key): x for name, spec in specs.items() for key, x in spec.predictions.items()}
        if mode == ModeKeys.PREDICT:
            return EstimatorSpec(mode, predictions, export_outputs=_export_outputs(specs))
        loss = math.add_n([self._total({name: x.loss for name, x in specs.items()}), *(regularization_losses or ())])
        if mode == ModeKeys.EVAL:
            metrics = {f"{MetricKeys.LOSS}/{name}": means.mean(spec.loss) for name, spec in specs.items()}
            metrics |= {key: metric for spec in specs.values() for key, metric in spec.eval_metric_ops.items()}
            return EstimatorSpec(mode, predictions, loss, eval_metric_ops=metrics)
        with name_scope(""):
            summaries.scalar(MetricKeys.LOSS, loss)
        return EstimatorSpec(mode, predictions, loss, train_op_for(loss, optimizer, train_op_fn))


def _export_outputs(specs: Mapping[str, EstimatorSpec]) -> dict[str, ExportOutput]:
    """Each head's under its name. The first head's default is the default, and "predict" has all predictions."""
    outputs = {"serving_default": next(iter(specs.values())).export_outputs["serving_default"]}
    predicted: dict[str, Tensor] = {}
    for name, spec in specs.items():
        for key, output in spec.export_outputs.items():
            outputs[name if key == "serving_default" else f"{name}/{key}"] = output
            if key == "predict":
                predicted |= {f"{name}/{label}": tensor for label, tensor in output.outputs.items()}
    return outputs | {"predict": PredictOutput(predicted)}
