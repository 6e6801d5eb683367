"""What a layer's calls give beside their outputs: losses, updates and metrics."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from graphjit.graph import convert_to_tensor, is_tensor
from graphjit.library.keras.engine.calls import distinct, following, is_in_call
from graphjit.util import nest


class SideResults:
    """A base of Layer. Each property also has the results of the layers inside."""

    trainable: Any
    stateful: Any
    _sublayers: Callable[[], list[Any]]
    _keras_losses: list[tuple[Any, bool]]  # each with whether it depends on inputs
    _keras_updates: list[tuple[Any, bool]]
    _keras_metrics: dict[str, Any]
    _keras_metric_results: list[tuple[str, Any]]

    def add_loss(self, losses: Any, inputs: Any = None) -> None:
        """A function is called each time that `losses` is read."""
        self._keras_losses += [(loss, inputs is not None) for loss in nest.flatten(losses) if loss is not None]

    def add_update(self, updates: Any, inputs: Any = None) -> None:
        for given in nest.flatten(updates):
            update = given() if callable(given) else given
            self._keras_updates.append((getattr(update, "op", update), inputs is not None))

    def _family(self, only_trainable: bool = False) -> list[Any]:
        if only_trainable and not (self.trainable or self.stateful):
            return []
        nested = [layer._family(only_trainable) for layer in self._sublayers()]
        return distinct([self, *(layer for family in nested for layer in family)])

    def _loss_entries(self) -> list[tuple[Any, bool]]:
        """As in TensorFlow, a layer that two inner models share has its losses counted twice."""
        entries = sorted(self._keras_losses, key=lambda entry: callable(entry[0]))
        made = [(loss() if callable(loss) else loss, conditional) for loss, conditional in entries]
        own = [(convert_to_tensor(loss), conditional) for loss, conditional in made if loss is not None]
        return own + [entry for layer in self._sublayers() for entry in layer._loss_entries()]

    def _update_entries(self) -> list[tuple[Any, bool]]:
        return [entry for layer in self._family(only_trainable=True) for entry in layer._keras_updates]

    @property
    def losses(self) -> list[Any]:
        return [loss for loss, _ in self._loss_entries()]

    @property
    def updates(self) -> list[Any]:
        return [update for update, _ in self._update_entries()]

    def get_losses_for(self, inputs: Any) -> list[Any]:
        return following(self._loss_entries(), inputs)

    def get_updates_for(self, inputs: Any) -> list[Any]:
        return following(self._update_entries(), inputs)

    def add_metric(self, value: Any, aggregation: str | None = None, name: str | None = None) -> None:
        """Adds the metric that gave `value`, or else its running mean, which values of one name share."""
        from graphjit.library.keras.metrics.base import Mean  # which is itself a layer

        if aggregation not in (None, "mean"):
            raise ValueError(f"We currently support only `mean` sample-wise metric aggregation, not {aggregation!r}")
        metric = getattr(value, "_metric_obj", None)
        if metric is None and name is None:
            raise ValueError("Please provide a name for your metric like this: add_metric(x, 'mean', name='mean_x')")
        if not is_tensor(value) and not is_in_call():
            raise ValueError(f"Expected a symbolic Tensor for the metric value, not {value!r}")
        if aggregation is None and metric is None:
            raise ValueError(
                "We do not support adding an aggregated metric result tensor that is not the output of a "
                "`tf.keras.metrics.Metric` metric instance. Pass aggregation='mean' to average the tensor"
            )
        if aggregation is not None:
            metric = self._keras_metrics.get(name) or Mean(name)  # type: ignore[arg-type]
            value = metric(value)
        assert metric is not None
        self._keras_metrics.setdefault(metric.name, metric)
        self._keras_metric_results.append((metric.name, value))

    @property
    def metrics(self) -> list[Any]:
        from graphjit.library.keras.metrics.base import Metric

        found = [[*layer._held(Metric), *layer._keras_metrics.values()] for layer in self._family()]
        return distinct(metric for metrics in found for metric in metrics)

    def _forget_what_follows(self, inputs: Any) -> None:
        lists = [(x._keras_losses, x._keras_updates, x._keras_metric_results) for x in self._family()]
        entries = [entry for group in lists for each in group for entry in each]
        items = [(item, True) for entry in entries for item in entry if hasattr(item, "graph")]
        lost = set(map(id, following(items, inputs)))
        for each in (each for group in lists for each in group):
            each[:] = [entry for entry in each if lost.isdisjoint(map(id, entry))]
