"""The base classes of objects that a `tf.train.Checkpoint` can hold.

An object's dependencies are found when a checkpoint needs them, by looking at it. So lists and dicts among its
attributes stay plain ones.
"""

from __future__ import annotations

import collections
import functools
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

OBJECT_GRAPH_PROTO_KEY = "_CHECKPOINTABLE_OBJECT_GRAPH"
VARIABLE_VALUE_KEY = "VARIABLE_VALUE"
OBJECT_CONFIG_JSON_KEY = "OBJECT_CONFIG_JSON"


class TrackableReference(NamedTuple):
    name: str
    ref: Any


class NoDependency:
    """Assigning `NoDependency(value)` to an attribute assigns `value`, and keeps it out of checkpoints."""

    def __init__(self, value: Any) -> None:
        self.value = value


class Links:
    """What an object has declared. It is no container, so that searches of the object's attributes pass it by."""

    def __init__(self) -> None:
        self.declared: dict[str, Any] = {}
        self.excluded: set[str] = set()  # names of attributes
        self.waiting: dict[str, list[Callable[[], None]]] = {}  # to call when a dependency of this name arrives

    def announce(self, name: str) -> None:
        for callback in self.waiting.pop(name, ()):
            callback()


def links_of(trackable: object) -> Links:
    """Subclasses often skip the base class's constructor, so the links are made on first use."""
    attributes = vars(trackable)
    if "_self_links" not in attributes:
        attributes["_self_links"] = Links()
    return attributes["_self_links"]


def is_container(value: object) -> bool:
    """As in TensorFlow 1.14, tuples and subclasses do not count."""
    return type(value) in (list, dict, collections.OrderedDict)


def is_trackable(value: object) -> bool:
    """Layers, lookup tables and iterators are known by their members."""
    members = "_gather_saveables_for_checkpoint", "_keras_style", "resource_handle"
    return any(hasattr(type(value), name) for name in members) or "resource_handle" in getattr(value, "__dict__", ())


def references(items: Iterable[tuple[Any, Any]]) -> list[TrackableReference]:
    """Those of these names and values that lead to something to save."""

    def leads_on(value: Any) -> bool:
        inner = value.values() if isinstance(value, dict) else value
        return any(is_container(item) or is_trackable(item) for item in inner)

    return [TrackableReference(name, x) for name, x in items if (leads_on(x) if is_container(x) else is_trackable(x))]


class Trackable:
    """An object that declares its dependencies with `_track_trackable`, and may have values of its own to save."""

    def _maybe_initialize_trackable(self) -> None:
        links_of(self)

    def _track_trackable(self, trackable: Any, name: str, overwrite: bool = False) -> Any:
        if not (is_trackable(trackable) or is_container(trackable)):
            raise TypeError(f"The dependency '{name}' is a {type(trackable).__name__}, which is not a Trackable")
        known = None if overwrite else Trackable._lookup_dependency(self, name)
        if known is not None and known is not trackable:
            raise ValueError(f"Another object is already declared as the dependency '{name}'; pass overwrite=True")
        links_of(self).declared[name] = trackable
        links_of(self).announce(name)
        return trackable

    @property
    def _checkpoint_dependencies(self) -> list[TrackableReference]:
        links = vars(self).get("_self_links")
        return [TrackableReference(*item) for item in links.declared.items()] if links else []

    def _lookup_dependency(self, name: str) -> Any:
        return dict(self._checkpoint_dependencies).get(name)

    def _gather_saveables_for_checkpoint(self) -> dict[str, Any]:
        """By the name of each value: a variable, or a function from `name=` a key to a SaveableObject."""
        return {}

    def _add_variable_with_custom_getter(
        self,
        name: str,
        shape: Any = None,
        dtype: Any = "float32",
        initializer: Any = None,
        getter: Any = None,
        overwrite: bool = False,
        **kwargs_for_getter: Any,
    ) -> Any:
        variable = getter(name=name, shape=shape, dtype=dtype, initializer=initializer, **kwargs_for_getter)
        return self._track_trackable(variable, name, overwrite) if is_trackable(variable) else variable

    def _no_dependency(self, value: Any) -> Any:
        return value


def attribute_references(holder: object) -> list[TrackableReference]:
    excluded = links_of(holder).excluded
    return references([item for item in vars(holder).items() if item[0] not in excluded])


class AutoTrackable(Trackable):
    """Each attribute that is trackable, or a list or dict of such, is a dependency under the attribute's name."""

    def __setattr__(self, name: str, value: Any) -> None:
        links = links_of(self)
        if isinstance(value, NoDependency) or not vars(self).get("_self_setattr_tracking", True):
            links.excluded.add(name)
        else:
            links.excluded.discard(name)
        super().__setattr__(name, value.value if isinstance(value, NoDependency) else value)
        links.announce(name)

    @property
    def _checkpoint_dependencies(self) -> list[TrackableReference]:
        named = dict(super()._checkpoint_dependencies) | dict(attribute_references(self))
        return [TrackableReference(*item) for item in named.items()]

    def _no_dependency(self, value: Any) -> Any:
        return NoDependency(value)


def no_automatic_dependency_tracking(method: Callable[..., Any]) -> Callable[..., Any]:
    """The attributes that the decorated method sets do not become dependencies."""

    @functools.wraps(method)
    def untracked(self: Any, *args: Any, **kwargs: Any) -> Any:
        before = vars(self).get("_self_setattr_tracking", True)
        vars(self)["_self_setattr_tracking"] = False
        try:
            return method(self, *args, **kwargs)
        finally:
            vars(self)["_self_setattr_tracking"] = before

    return untracked
