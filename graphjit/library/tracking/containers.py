"""The trackable lists and dicts of `tf.contrib.checkpoint`. Plain ones do the same job as attributes."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from graphjit.library.tracking.base import Trackable, TrackableReference, is_container, is_trackable
from graphjit.library.variables import Variable


def _checked(value: Any) -> Any:
    if not (is_trackable(value) or is_container(value)):
        raise ValueError(f"Only trackable objects, such as layers and variables, may be stored here, not {value!r}")
    return value


def _leaves(value: Any) -> list[Any]:
    if not isinstance(value, list | dict):
        return [value]
    return [leaf for item in (value.values() if isinstance(value, dict) else value) for leaf in _leaves(item)]


class TrackableDataStructure(Trackable):
    """Like a layer, it lists the weights, losses and updates of what it holds."""

    __hash__ = object.__hash__

    @property
    def layers(self) -> list[Any]:
        return [leaf for leaf in _leaves(self) if hasattr(leaf, "trainable_weights")]

    def _gathered(self, attribute: str) -> list[Any]:
        return [item for layer in self.layers for item in getattr(layer, attribute, ())]

    def _variables(self, trainable: bool) -> list[Variable]:
        return [leaf for leaf in _leaves(self) if isinstance(leaf, Variable) and leaf.trainable == trainable]

    @property
    def trainable_weights(self) -> list[Variable]:
        return self._gathered("trainable_weights") + self._variables(True)

    @property
    def non_trainable_weights(self) -> list[Variable]:
        return self._gathered("non_trainable_weights") + self._variables(False)

    trainable_variables, non_trainable_variables = trainable_weights, non_trainable_weights
    variables = weights = property(lambda self: self.trainable_weights + self.non_trainable_weights)
    losses = property(lambda self: self._gathered("losses"))
    updates = property(lambda self: self._gathered("updates"))


class List(TrackableDataStructure, list):  # type: ignore[misc]
    def __init__(self, values: Iterable[Any] = ()) -> None:
        super().__init__(map(_checked, values))

    def append(self, value: Any) -> None:
        super().append(_checked(value))

    def extend(self, values: Iterable[Any]) -> None:
        super().extend(map(_checked, values))

    @property
    def _checkpoint_dependencies(self) -> list[TrackableReference]:
        return [TrackableReference(str(index), value) for index, value in enumerate(self)]


class Mapping(TrackableDataStructure, dict):  # type: ignore[misc]
    """Its keys are strings, and each is set once."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        self.update(*args, **kwargs)

    def __setitem__(self, key: str, value: Any) -> None:
        if not isinstance(key, str):
            raise TypeError(f"A Mapping accepts only string keys, not {key!r}")
        if self.setdefault(key, _checked(value)) is not value:
            raise ValueError(f"A Mapping is append-only, and it has the key '{key}' already")

    def update(self, *args: Any, **kwargs: Any) -> None:
        for key, value in dict(*args, **kwargs).items():
            self[key] = value

    @property
    def _checkpoint_dependencies(self) -> list[TrackableReference]:
        return [TrackableReference(*item) for item in self.items()]


class UniqueNameTracker(Mapping):
    def track(self, trackable: Any, base_name: str) -> Any:
        """Adds a dependency under the first free one of `base_name`, `base_name_1` and so on."""
        names = (f"{base_name}_{number}" if number else base_name for number in range(len(self) + 1))
        self[next(name for name in names if name not in self)] = trackable
        return trackable
