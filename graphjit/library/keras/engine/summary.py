"""The table that `Model.summary` prints."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any

from graphjit.library.keras.engine.calls import distinct


def count_params(weights: Iterable[Any]) -> int:
    return sum(weight.shape.num_elements() for weight in distinct(weights))


def _is_a_chain(model: Any) -> bool:
    if (topology := model._keras_topology) is None:
        return True
    nodes = topology.nodes
    is_narrow = len(set(topology.depths.values())) == len(nodes) and all(len(node.sources) < 2 for node in nodes)
    return is_narrow and len(topology.layers) == len(nodes)


def _output_shape(layer: Any) -> Any:
    return getattr(layer, "output_shape", "multiple") if layer._inbound_nodes else "multiple"


def _connections(model: Any, layer: Any) -> list[str]:
    nodes = [node for node in layer._inbound_nodes if node in model._keras_topology.depths]
    return [f"{source.name}[{call}][{output}]" for node in nodes for source, call, output, _ in node.iterate_inbound()]


def print_summary(
    model: Any, line_length: int | None = None, positions: Any = None, print_fn: Callable[[str], Any] | None = None
) -> None:
    is_chain = _is_a_chain(model)
    width = line_length or (65 if is_chain else 98)
    ends: Any = positions or ((0.45, 0.85, 1) if is_chain else (0.33, 0.55, 0.67, 1))
    ends = [int(end * width) for end in ends] if ends[-1] <= 1 else ends

    def row(*fields: Any) -> str:
        line = ""
        for field, end in zip(fields[: 3 if is_chain else 4], ends):
            line = f"{line[:-1]} {field}" if line else str(field)
            line = line[:end].ljust(end)
        return line

    lines = [f'Model: "{model.name}"', "_" * width, row("Layer (type)", "Output Shape", "Param #", "Connected to")]
    lines.append("=" * width)
    for layer in model.layers:
        first, *others = ([] if is_chain else _connections(model, layer)) or [""]
        title, shape = f"{layer.name} ({type(layer).__name__})", _output_shape(layer)
        lines += [row(title, shape, count_params(layer.weights), first), *(row("", "", "", each) for each in others)]
        lines.append("_" * width)
    # A compiled model trains the weights that were trainable when it was compiled.
    trained = getattr(model, "_collected_trainable_weights", None)
    trainable = count_params(model.trainable_weights if trained is None else trained)
    frozen = count_params(model.non_trainable_weights)
    lines[-1:] = ["=" * width, f"Total params: {trainable + frozen:,}", f"Trainable params: {trainable:,}"]
    for line in [*lines, f"Non-trainable params: {frozen:,}", "_" * width]:
        (print_fn or print)(line)
