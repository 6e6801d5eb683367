"""The weights of layers in an HDF5 group: a subgroup for each layer, with an array for each weight.

Everything is read and checked before any variable is set.
"""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np

from graphjit.library.keras import __version__, backend
from graphjit.library.keras.saving import hdf5
from graphjit.library.keras.saving.conversions import preprocess_weights_for_loading, saved_order

_Assignments = list[tuple[Any, np.ndarray]]


def write_origin(group: Any) -> None:
    group.attrs["backend"], group.attrs["keras_version"] = backend.backend().encode(), __version__.encode()


def save_weights_to_hdf5_group(f: Any, layers: Sequence[Any]) -> None:
    names = [layer.name for layer in layers]
    if len(set(names)) != len(names):
        repeated = next(name for name in names if names.count(name) > 1)
        raise ValueError(f"Two layers are named {repeated}, and an HDF5 file needs a name of its own for each")
    weights = [saved_order(layer) for layer in layers]
    values = iter(backend.batch_get_value([weight for own in weights for weight in own]))
    hdf5.save_attributes_to_hdf5_group(f, "layer_names", [name.encode() for name in names])
    write_origin(f)
    for name, own in zip(names, weights):
        # One name may be the start of another, as "block" is of "block/conv".
        group = f.require_group(name)
        hdf5.write_weights(group, [weight.name for weight in own], list(itertools.islice(values, len(own))))


class _SavedLayers:
    def __init__(self, group: Any) -> None:
        self._group, self.file = group, group.file.filename
        with hdf5.watching(group, "its list of layers"):
            self._version, self._backend = hdf5.text(group, "keras_version") or "1", hdf5.text(group, "backend")
            self.names = hdf5.load_attributes_from_hdf5_group(group, "layer_names")
            is_listed = "layer_names" in group.attrs or self.names
        if not is_listed:
            raise ValueError(f"{self.file} holds no weights of Keras: it has no list of layers")

    def datasets(self, name: str) -> list[Any]:
        with hdf5.watching(self._group, f"layer {name}"):
            group = hdf5.member(self._group, name)
            if not {"weight_names", "weight_names0"} & set(group.attrs):
                raise ValueError("it has no list of weights")
            return hdf5.weight_datasets(group)

    def assignments(self, name: str, number: int, layer: Any) -> _Assignments:
        weights, values = saved_order(layer), self.datasets(name)
        shapes = [tuple(weight.shape.as_list()) for weight in weights]
        subject = f'Cannot load {self.file}: Layer #{number} (named "{layer.name}")'
        source = "" if name == layer.name else f'. In the file, that layer is named "{name}"'
        # No conversion more than halves the weights, so larger ones need not be read to be refused.
        if sum(dataset.size for dataset in values) <= 2 * sum(weight.shape.num_elements() for weight in weights):
            with hdf5.watching(self._group, f"layer {name}"):
                values = [np.asarray(dataset[()]) for dataset in values]
            try:
                values = preprocess_weights_for_loading(layer, values, self._version, self._backend)
            except ValueError as error:
                raise ValueError(f"{subject} cannot take the saved weights: {error}{source}") from None
        if len(values) != len(weights):
            counts = f"expects {len(weights)} weight(s), but the saved weights have {len(values)} element(s)"
            raise ValueError(f"{subject} {counts}{source}.")
        for weight, shape, value in zip(weights, shapes, values):
            if value.shape != shape:
                if sorted(shapes) == sorted(value.shape for value in values):
                    source += ". The order of a nested model's weights depends on which of its layers are trainable"
                problem = f"has shape {shape}, but the saved weight has shape {value.shape}"
                raise ValueError(f"{subject}, weight {weight!r} {problem}. The shapes are incompatible{source}")
        return list(zip(weights, values))


def load_weights_from_hdf5_group(f: Any, layers: Sequence[Any]) -> None:
    """Pairs the layers that have weights with those of the file, in order."""
    saved = _SavedLayers(f)
    names, holders = [name for name in saved.names if saved.datasets(name)], [x for x in layers if saved_order(x)]
    if len(names) != len(holders):
        own = [layer.name for layer in holders]
        longer, shorter = (names, own) if len(names) > len(own) else (own, names)
        odd = next((name for name in longer if name not in shorter), longer[-1])
        raise ValueError(
            f"Cannot load {saved.file}: You are trying to load a weight file containing {len(names)} layers into a "
            f"model with {len(holders)} layers. Only the {'file' if longer is names else 'model'} has a layer {odd}. "
            + ("To load those whose names agree, pass by_name=True" if holders else "Call or build the model first")
        )
    pairs = enumerate(zip(names, holders))
    backend.batch_set_value([x for number, (name, layer) in pairs for x in saved.assignments(name, number, layer)])


def load_weights_from_hdf5_group_by_name(f: Any, layers: Sequence[Any]) -> None:
    """Loads the layers whose names the file has, and leaves the others."""
    saved = _SavedLayers(f)
    numbers = {name: number for number, name in enumerate(saved.names)}
    named = [layer for layer in layers if layer.name in numbers]
    backend.batch_set_value([x for layer in named for x in saved.assignments(layer.name, numbers[layer.name], layer)])
