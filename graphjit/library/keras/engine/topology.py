"""The steps that lead from a model's inputs to its outputs, which can be taken again from other inputs.

A step is the call of a layer, or a plain op between layers.
"""

from __future__ import annotations

from typing import Any

from graphjit.graph import Operation, Tensor, get_default_graph
from graphjit.library.keras.engine.base_layer import Layer, distinct
from graphjit.library.keras.engine.calls import Call, accepts
from graphjit.library.keras.engine.input_layer import InputLayer
from graphjit.util import nest


def _step_of(tensor: Tensor) -> Any:
    return getattr(tensor, "_keras_call", tensor.op)


def _operands(step: Any) -> list[Tensor]:
    if isinstance(step, Operation):
        return list(step.inputs)
    return [x for x in nest.flatten([step.inputs, step.args, step.kwargs]) if isinstance(x, Tensor)]


class Topology:
    def __init__(self, inputs: list[Tensor], outputs: Any) -> None:
        self._inputs, self._outputs = inputs, outputs
        self._starts = {_step_of(x) for x in inputs}
        self._steps: list[Any] = []  # each after those that it needs
        met: dict[Any, None] = {}  # in the order of a search from the outputs
        live: set[Any] = set()
        pending = [(_step_of(y), False) for y in reversed(nest.flatten(outputs))]
        while pending:
            step, is_explored = pending.pop()
            if is_explored:
                if isinstance(step, Call) or step in self._starts or live.intersection(self._sources(step)):
                    live.add(step)
                    self._steps.append(step)
            elif step not in met:
                if isinstance(step, Call) and isinstance(step.layer, InputLayer) and step not in self._starts:
                    raise ValueError(f"Graph disconnected: the outputs need {step.layer.name}, which is not an input")
                met[step] = None
                pending += [(step, True), *((source, False) for source in reversed(self._sources(step)))]
        depths = self._depths()
        layers = distinct(step.layer for step in met if isinstance(step, Call))
        self.layers: list[Layer] = sorted(layers, key=lambda layer: -depths[layer])

    def _sources(self, step: Any) -> list[Any]:
        return [] if step in self._starts else [_step_of(x) for x in _operands(step)]

    def _depths(self) -> dict[Any, int]:
        """For each step and each layer, the longest way to an output."""
        depths: dict[Any, int] = {}
        for step in reversed(self._steps):
            owner = getattr(step, "layer", step)
            depth = depths[owner] = max(depths.get(step, 0), depths.get(owner, 0))
            for source in self._sources(step):
                depths[source] = max(depths.get(source, 0), depth + 1)
        return depths

    def repeat(self, inputs: list[Any], training: Any) -> Any:
        values = dict(zip(self._inputs, inputs))

        def now(x: Any) -> Any:
            return values.get(x, x) if isinstance(x, Tensor) else x

        for step in self._steps:
            if step in self._starts:
                continue
            if isinstance(step, Call):
                x, args, kwargs = nest.map_structure(now, (step.inputs, step.args, step.kwargs))
                if training is not None and accepts(step.layer.call, "training") and not args:
                    kwargs.setdefault("training", training)
                results = nest.flatten(step.layer(x, *args, **kwargs))
            elif step.type in ("Enter", "Switch", "Merge"):
                raise NotImplementedError("To call this model again, put its tf.cond or loop into a Lambda layer")
            else:
                operands = [now(x) for x in step.inputs]
                results = list(get_default_graph().create_op(step.type, operands, attrs=step.attrs).outputs)
            values.update(zip(nest.flatten(step.outputs if isinstance(step, Call) else list(step.outputs)), results))
        return nest.map_structure(now, self._outputs)
