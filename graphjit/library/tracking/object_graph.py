"""Walks from a root object to all that it depends on, and describes that graph as a checkpoint does."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple

from graphjit.formats import protos
from graphjit.formats.files import Path
from graphjit.graph import Graph, get_default_graph
from graphjit.library.tracking.base import OBJECT_GRAPH_PROTO_KEY, is_container, is_trackable
from graphjit.library.train.checkpoints import CheckpointReader
from graphjit.library.train.saveables import SaveableObject, TableSaveable, saveable_objects_for_op, table_handle
from graphjit.library.variables import Variable
from graphjit.library.variables.parts import part_of


class Node(NamedTuple):
    target: Any
    path: str  # the shortest from the root; the keys of its values start with it


def _escaped(name: str) -> str:
    return name.replace(".", "..").replace("/", ".S")


def _holds_trackable(value: Any) -> bool:
    if not is_container(value):
        return is_trackable(value)
    return any(map(_holds_trackable, value.values() if isinstance(value, dict) else value))


def dependencies(target: Any) -> dict[str, Any]:
    if is_container(target):
        items = target.items() if isinstance(target, dict) else ((str(k), x) for k, x in enumerate(target))
        named = {name: x for name, x in items if is_container(x) or is_trackable(x)}
        if odd := [name for name, value in named.items() if not isinstance(name, str) and _holds_trackable(value)]:
            raise ValueError(f"Cannot track a dict that has a trackable value under the non-string key {odd[0]!r}")
        return {name: value for name, value in named.items() if isinstance(name, str)}
    if hasattr(type(target), "_keras_style"):
        from graphjit.library.tracking.layers import layer_dependencies  # it loads Keras

        return layer_dependencies(target)
    return dict(getattr(target, "_checkpoint_dependencies", ()))


def values_of(target: Any) -> dict[str, Any]:
    """What the object itself saves, as `Trackable._gather_saveables_for_checkpoint` gives it."""
    if (handle := table_handle(target)) is not None:
        return {"table": lambda name=None: TableSaveable(handle, name)}
    return target._gather_saveables_for_checkpoint() if hasattr(target, "_gather_saveables_for_checkpoint") else {}


def slot_of(optimizer: Any, variable: Any, name: str) -> Any:
    try:
        return optimizer.get_slot(variable, name) if isinstance(variable, Variable) else None
    except (AttributeError, KeyError):  # as Keras' optimizers answer for a variable that they do not train
        return None


class SaveableCache:
    """Saveables may build ops, so each is made once for a graph."""

    def __init__(self) -> None:
        self._made: dict[tuple[Graph, int, str, str], tuple[Any, list[SaveableObject]]] = {}

    def get(self, target: Any, name: str, key: str) -> list[SaveableObject]:
        identity = get_default_graph(), id(target), name, key
        if identity not in self._made:
            source = values_of(target)[name]
            made = saveable_objects_for_op(source(name=key) if callable(source) else source, key)
            self._made[identity] = target, list(made)  # holding the target keeps its id from being used again
        return self._made[identity][1]


class ObjectGraph:
    """The objects in breadth-first order, and then the slots that their optimizers have for their variables."""

    def __init__(self, root: Any) -> None:
        self.nodes, self._numbers = [Node(root, "")], {id(root): 0}
        self._message = protos.TrackableObjectGraph()
        for node in self.nodes:
            children = self._message.nodes.add().children
            for name, child in dependencies(node.target).items():
                path = f"{node.path}/{_escaped(name)}" if node.path else _escaped(name)
                children.add(node_id=self._number(child, path), local_name=name)
        owners = list(self.nodes)
        for number, (optimizer, optimizer_path) in enumerate(owners):
            for name, primary, slot in self._slots(optimizer, owners):
                if id(slot) in self._numbers:
                    raise NotImplementedError(f"The slot variable {slot.name} is also a dependency of another object")
                path = f"{owners[primary].path}/.OPTIMIZER_SLOT/{optimizer_path}/{_escaped(name)}"
                link = {"original_variable_node_id": primary, "slot_variable_node_id": self._number(slot, path)}
                self._message.nodes.add()
                self._message.nodes[number].slot_variables.add(slot_name=name, **link)

    def _number(self, target: Any, path: str) -> int:
        if id(target) not in self._numbers:
            self._numbers[id(target)] = len(self.nodes)
            self.nodes.append(Node(target, path))
        return self._numbers[id(target)]

    @staticmethod
    def _slots(optimizer: Any, owners: list[Node]) -> Iterator[tuple[str, int, Any]]:
        for name in optimizer.get_slot_names() if hasattr(type(optimizer), "get_slot_names") else ():
            for number, owner in enumerate(owners):
                if (slot := slot_of(optimizer, owner.target, name)) is not None:
                    yield name, number, slot

    def serialize(self, cache: SaveableCache) -> tuple[list[SaveableObject], Any]:
        """All the saveables, and the TrackableObjectGraph that says whose they are."""
        saveables, message = [], protos.TrackableObjectGraph()
        message.CopyFrom(self._message)
        for (target, path), described in zip(self.nodes, message.nodes):
            for name, source in values_of(target).items():
                key = f"{path}/.ATTRIBUTES/{_escaped(name)}"
                made = cache.get(target, name, key)
                if stray := [saveable.name for saveable in made if key not in saveable.name]:
                    raise AssertionError(f"{target!r} names a saveable {stray[0]}, but the name must contain {key}")
                optional = all(getattr(saveable, "optional_restore", False) for saveable in made)
                attribute = described.attributes.add(name=name, checkpoint_key=key, optional_restore=optional)
                if isinstance(source, Variable):  # the key that a Saver would give it
                    attribute.full_name = part.full_name if (part := part_of(source)) else source._ref().op.name
                saveables += made
        return saveables, message


def list_objects(root_trackable: Any) -> list[Any]:
    """The object, all that it depends on, and their slots."""
    return [node.target for node in ObjectGraph(root_trackable).nodes]


def object_metadata(save_path: Path) -> Any:
    """The TrackableObjectGraph of a checkpoint."""
    message = CheckpointReader(save_path).object_graph()
    if message is None:
        cause = f"it has no key {OBJECT_GRAPH_PROTO_KEY}, so a name-based Saver wrote it"
        raise ValueError(f"The checkpoint {save_path!r} does not appear to be object-based: {cause}")
    return message
