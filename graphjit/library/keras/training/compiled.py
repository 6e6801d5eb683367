"""What `compile` builds: each output's loss and metrics, and the tensors that compute them."""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from graphjit.graph import Tensor, is_tensor, name_scope
from graphjit.library.keras import backend, losses, metrics
from graphjit.library.keras.loss_classes import Loss, LossFunctionWrapper, Reduction, compute_weighted_loss
from graphjit.library.keras.training.arrays import check_keys, shape_of
from graphjit.library.keras.weighting import ranked_like
from graphjit.ops import array, math
from graphjit.util import logs

# For each target that is fed, its rank and whether it comes with weights.
Layout = tuple[tuple[int | None, bool], ...]

_SAME_SHAPE_LOSSES = (losses.mean_squared_error, losses.binary_crossentropy, losses.categorical_crossentropy)
_BROADCAST_WARNING = (
    "Output %s is a vector, and its target becomes a column. As in TensorFlow 1.14, the loss then compares each "
    "prediction with every target. Give the output a last axis of size 1."
)


def _for_each_output(given: Any, names: Sequence[str], what: str, default: Any = None) -> list[Any]:
    """One of `compile`'s arguments for each output, from a dict, a list, or a value that holds for all."""
    if isinstance(given, Mapping):
        check_keys(what, given, names)
        return [given.get(name, default) for name in names]
    if not isinstance(given, list | tuple):
        return [default if given is None else given] * len(names)
    if len(given) != len(names):
        rule = f"When passing a list{' of lists' * what.endswith('metrics')} as `{what}`, it should have one entry"
        raise ValueError(f"{rule} per model output. The model has {len(names)} outputs, but you passed {what}={given}")
    return list(given)


def _as_loss(identifier: Any) -> Any:
    loss = losses.get(identifier)
    if isinstance(loss, type):
        raise ValueError(f"A loss must be a function or an instance, but got the class {loss.__name__}")
    if isinstance(loss, Loss) or not hasattr(loss, "__name__"):
        return loss
    return LossFunctionWrapper(loss, Reduction.SUM_OVER_BATCH_SIZE, loss.__name__)


def _metric_lists(given: Any, names: Sequence[str]) -> list[list[Any]]:
    if given and not isinstance(given, list | tuple | Mapping):
        raise TypeError(f"Type of `metrics` argument not understood. Expected a list or dictionary, found: {given}")
    if not given or not isinstance(given, Mapping) and not any(isinstance(each, list | tuple) for each in given):
        return [metrics.clone_metrics(given or []) if len(names) > 1 else given or [] for _ in names]
    lists = _for_each_output(given, names, "metrics", [])
    return [list(each) if isinstance(each, list | tuple) else [each] for each in lists]


@dataclasses.dataclass
class Output:
    """An output that has a loss."""

    name: str
    tensor: Tensor
    loss: Any
    loss_weight: Any
    target: Any  # of the rank that TensorFlow expects, which is the output's
    is_temporal: bool
    mean_loss: metrics.Metric | None = None
    plain_metrics: list[metrics.Metric] = dataclasses.field(default_factory=list)
    weighted_metrics: list[metrics.Metric] = dataclasses.field(default_factory=list)

    @property
    def loss_function(self) -> Any:
        return self.loss.fn if isinstance(self.loss, LossFunctionWrapper) else None

    def metric_named(self, identifier: Any) -> tuple[str, Any]:
        """The meaning of "accuracy" and "crossentropy" depends on the loss and on the output's shape."""
        if identifier not in ("accuracy", "acc", "crossentropy", "ce"):
            found = metrics.get(identifier)
            return getattr(found, "name", None) or found.__name__, found
        if self.loss_function is losses.binary_crossentropy or (shape_of(self.tensor) or (None,))[-1] == 1:
            kind = "binary"
        else:
            kind = "sparse_" * (self.loss_function is losses.sparse_categorical_crossentropy) + "categorical"
        if identifier.startswith("acc"):
            return "acc", getattr(metrics, f"{kind}_accuracy")
        return "ce", getattr(losses, f"{kind}_crossentropy")

    def check_target(self, target: Any) -> None:
        """Catches the mistakes that broadcasting would hide."""
        if is_tensor(target) or (function := self.loss_function) not in _SAME_SHAPE_LOSSES:
            return
        shape, own = target.shape, shape_of(self.tensor) or ()
        if function is losses.categorical_crossentropy and shape[-1] == 1:
            raise ValueError(
                f"You are passing a target array of shape {shape} to the loss `categorical_crossentropy`, which takes "
                "one-hot rows. Make them with `to_categorical`, or use `sparse_categorical_crossentropy`"
            )
        if shape[1:] != own[1:] and any(size not in (None, given) for given, size in zip(shape[1:], own[1:])):
            raise ValueError(
                f"A target array with shape {shape} was passed for an output of shape {own} while using as loss "
                f"`{self.loss.name or function.__name__}`, which needs the two to have the same shape"
            )

    def masked(self, weights: Tensor | None) -> Tensor | None:
        if (mask := getattr(self.tensor, "_keras_mask", None)) is None:
            return weights
        mask = math.cast(mask, self.tensor.dtype)
        return mask if weights is None else ranked_like(weights, mask) * mask

    def loss_for(self, target: Any, weights: Tensor | None) -> Tensor:
        with name_scope(f"loss/{self.name}_loss"):
            if hasattr(self.loss, "reduction"):
                return compute_weighted_loss(self.loss.call(target, self.tensor), weights, self.loss.reduction)
            return self.loss(target, self.tensor, sample_weight=weights)


class Objective(NamedTuple):
    """The tensors for one layout of the data. `weights` has None for each output that gets none."""

    targets: list[Any]
    weights: list[Tensor | None]
    total_loss: Tensor
    figures: list[Tensor]  # in the order of `Compiled.names`, after the loss


class Compiled:
    """A step without sample weights should not pay for them, so each layout of the data has its own Objective."""

    def __init__(self, model: Any, target_tensors: Any) -> None:
        names = model.output_names
        self._model = model
        self.loss_functions = [_as_loss(each) for each in _for_each_output(model.loss, names, "loss")]
        for name in names if isinstance(model.loss, Mapping) else ():
            if name not in model.loss:
                logs.warning(f"Output {name} missing from loss dictionary, so it has no loss and takes no target.")
        if not isinstance(model.loss_weights, list | tuple | Mapping | None):
            raise TypeError(f"loss_weights must be a list or a dict, not {model.loss_weights!r}")
        if not (isinstance(target_tensors, list | tuple | Mapping | None) or is_tensor(target_tensors)):
            raise TypeError(f"target_tensors must be a tensor, a list or a dict, not {target_tensors!r}")
        self.loss_weights = _for_each_output(model.loss_weights, names, "loss_weights", 1.0)
        targets = _for_each_output(None if target_tensors in ([], ()) else target_tensors, names, "target_tensors")
        modes = _for_each_output(model.sample_weight_mode, names, "sample_weight_mode", ...)
        kept = [i for i, loss in enumerate(self.loss_functions) if loss is not None]
        self.outputs = [self._output(i, targets[i], modes[i]) for i in kept]
        self.fed = [output for output in self.outputs if backend.is_placeholder(output.target)]
        self.fed_names = [output.name for output in self.fed]

        self.names = ["loss"]
        for output in self.outputs if len(names) > 1 else ():
            output.mean_loss = metrics.Mean()
            self.names.append(f"{output.name}_loss")
        plain, weighted = (_metric_lists(x, names) for x in (model._compile_metrics, model._compile_weighted_metrics))
        for i, output in zip(kept, self.outputs):
            prefix = f"{output.name}_" * (len(names) > 1)
            output.plain_metrics = self._named_metrics(output, plain[i], prefix)
            output.weighted_metrics = self._named_metrics(output, weighted[i], f"{prefix}weighted_")
        self.metrics = [each for output in self.outputs for each in output.plain_metrics + output.weighted_metrics]

        self._objectives: dict[Layout, Objective] = {}
        self.usual_layout: Layout = tuple((output.target.shape.rank, output.is_temporal) for output in self.fed)
        self.objective(self.usual_layout)

    def _output(self, index: int, target: Any, mode: Any) -> Output:
        name, tensor = self._model.output_names[index], self._model.outputs[index]
        if mode is ... and self._model.sample_weight_mode is not None:
            raise ValueError(f"Output {name} is missing from the sample_weight_mode dictionary")
        if mode not in (..., None, "samplewise", "temporal"):
            raise ValueError(f'sample_weight_mode must be None or "temporal", not {mode!r}')
        if target is None:
            target = self._placeholder(name, tensor, tensor.shape.rank)
        return Output(name, tensor, self.loss_functions[index], self.loss_weights[index], target, mode == "temporal")

    @staticmethod
    def _placeholder(name: str, output: Tensor, rank: int | None) -> Any:
        is_sparse = backend.is_sparse(output)
        return backend.placeholder(ndim=rank, dtype=output.dtype.base_dtype, sparse=is_sparse, name=f"{name}_target")

    def _named_metrics(self, output: Output, identifiers: Sequence[Any], prefix: str) -> list[metrics.Metric]:
        made = []
        for suffix, metric in dict(map(output.metric_named, identifiers)).items():
            name, number = prefix + suffix, 0
            while name in self.names:
                number += 1
                name = f"{prefix}{suffix}_{number}"
            self.names.append(name)
            made.append(metric if isinstance(metric, metrics.Metric) else metrics.MeanMetricWrapper(metric, name))
            made[-1]._name = name
        return made

    def follow_outputs(self) -> None:
        """For a model that was called again on new inputs. The metrics keep their state."""
        tensors = dict(zip(self._model.output_names, self._model.outputs))
        for output in self.outputs:
            output.tensor = tensors[output.name]
        self._objectives.clear()

    def objective(self, layout: Layout) -> Objective:
        if layout not in self._objectives:
            self._objectives[layout] = self._build(layout)
        return self._objectives[layout]

    def _build(self, layout: Layout) -> Objective:
        targets, weights = {output.name: output.target for output in self.outputs}, {}
        for output, (rank, has_weights) in zip(self.fed, layout):
            if output.target.shape.rank not in (None, rank):
                targets[output.name] = self._placeholder(output.name, output.tensor, rank)
                if output.tensor.shape.rank == 1 and output.loss_function in _SAME_SHAPE_LOSSES:
                    logs.warning(_BROADCAST_WARNING, output.name)
            if has_weights:
                axes, name = 1 + output.is_temporal, f"{output.name}_sample_weights"
                ones = backend.constant(1, shape=[1] * axes)
                weights[output.name] = array.placeholder_with_default(ones, [None] * axes, name)

        terms, mean_losses, figures = [], [], []
        for output in self.outputs:
            target, mask, weight = targets[output.name], output.masked(None), output.masked(weights.get(output.name))
            loss = output.loss_for(target, weight)
            terms.append(output.loss_weight * loss)
            if output.mean_loss is not None:
                mean_losses.append(output.mean_loss(loss))
            for group, given in ((output.plain_metrics, mask), (output.weighted_metrics, weight)):
                for metric in group:
                    with name_scope(f"metrics/{metric.name.strip('<>')}"):
                        figures.append(metric(target, output.tensor, sample_weight=given))
        with name_scope("loss"):
            if added := self._model.get_losses_for(None) + self._model.get_losses_for(self._model.inputs):
                terms.append(sum(added[1:], added[0]))
            if not terms:
                raise ValueError("The model cannot be compiled because it has no loss to optimize")
            total = sum(terms[1:], terms[0])
        fed = [targets[name] for name in self.fed_names]
        return Objective(fed, [weights.get(name) for name in self.fed_names], total, mean_losses + figures)
