"""Reads checkpoints without a Saver, and initialises variables from them."""

from __future__ import annotations

import math
import os
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

from graphjit.formats import protos
from graphjit.formats.checkpoint.index import damaged
from graphjit.formats.checkpoint.reader import open_checkpoint
from graphjit.formats.checkpoint.state import latest_checkpoint
from graphjit.formats.files import Path, local_path
from graphjit.graph import DType, Tensor, as_shape, control_dependencies, device
from graphjit.library.tracking.base import OBJECT_GRAPH_PROTO_KEY
from graphjit.library.train.saveables import VariableSaveable
from graphjit.library.variables import PartitionedVariable, Variable
from graphjit.library.variables.parts import SaveSliceInfo, part_of, parts_of_one
from graphjit.library.variables.store import get_store
from graphjit.ops import persistence
from graphjit.util import as_bytes, as_text, logs

_POLL_SECONDS = 1.0


class CheckpointReader:
    """The tensors of one checkpoint, by the names that they were saved under."""

    def __init__(self, filepattern: Path) -> None:
        self.prefix = local_path(filepattern)
        self._reader = open_checkpoint(self.prefix)

    def has_tensor(self, tensor_str: str | bytes) -> bool:
        return as_bytes(tensor_str) in self._reader.entries

    def get_tensor(self, tensor_str: str | bytes) -> Any:
        """An array, or a scalar."""
        (value,) = self._reader.read([(as_bytes(tensor_str), None)])
        return value if value.ndim else value[()]

    def get_variable_to_shape_map(self) -> dict[str, list[int]]:
        return {as_text(name): list(self._reader.shape(name)) for name in self._reader.names}

    def get_variable_to_dtype_map(self) -> dict[str, DType]:
        return {as_text(name): self._reader.dtype(name) for name in self._reader.names}

    def object_graph(self) -> Any:
        """The TrackableObjectGraph of a checkpoint that a `tf.train.Checkpoint` wrote, or None."""
        from google.protobuf.message import DecodeError

        if not self.has_tensor(OBJECT_GRAPH_PROTO_KEY):
            return None
        try:
            message = protos.TrackableObjectGraph.FromString(self.get_tensor(OBJECT_GRAPH_PROTO_KEY))
        except (DecodeError, TypeError):
            raise damaged(self.prefix, "its graph of objects cannot be parsed") from None
        numbers = [0, *(child.node_id for node in message.nodes for child in node.children)]
        numbers += [slot.slot_variable_node_id for node in message.nodes for slot in node.slot_variables]
        if min(numbers) < 0 or max(numbers) >= len(message.nodes):
            raise damaged(self.prefix, "its graph of objects refers to an object that it lacks")
        return message

    def debug_string(self) -> bytes:
        """A line for each tensor, with its name, dtype and shape."""
        lines = []
        for name, shape in self.get_variable_to_shape_map().items():
            dtype = protos.DataType.Name(self._reader.entry(as_bytes(name)).dtype)
            lines.append(f"{name} ({dtype}) [{','.join(map(str, shape))}]\n")
        return "".join(lines).encode()


def NewCheckpointReader(filepattern: Path) -> CheckpointReader:
    return CheckpointReader(filepattern)


def checkpoint_prefix(ckpt_dir_or_file: Path) -> str:
    path = local_path(ckpt_dir_or_file)
    prefix = latest_checkpoint(path) if os.path.isdir(path) else path
    if prefix is None:
        raise ValueError(f"The folder {path} has no 'checkpoint' file that names an existing checkpoint")
    return prefix


def load_checkpoint(ckpt_dir_or_file: Path) -> CheckpointReader:
    """A reader of this checkpoint, or of this folder's latest."""
    return CheckpointReader(checkpoint_prefix(ckpt_dir_or_file))


def load_variable(ckpt_dir_or_file: Path, name: str) -> Any:
    return load_checkpoint(ckpt_dir_or_file).get_tensor(name.removesuffix(":0"))


def list_variables(ckpt_dir_or_file: Path) -> list[tuple[str, list[int]]]:
    """The name and shape of each tensor, sorted by name."""
    return sorted(load_checkpoint(ckpt_dir_or_file).get_variable_to_shape_map().items())


def _assignments(source: str, target: Any) -> list[tuple[str, Variable, SaveSliceInfo | None]]:
    """The keys, variables and parts that one item of an assignment map stands for."""
    if isinstance(target, list | tuple) and len(target) == 1 and part_of(target[0]) is None:
        (target,) = target
    if isinstance(target, list | tuple | PartitionedVariable):
        return [(source, variable, part) for variable, part in zip(target, parts_of_one(list(target), source))]
    if isinstance(target, Variable):
        return [(source, target, None)]
    if not isinstance(target, str):
        raise TypeError(f"assignment_map must map '{source}' to a variable, its name or a scope, not {target!r}")
    store = get_store()
    if (named := store.shared.get(target, store.partitioned.get(target))) is not None:
        return _assignments(source, named)
    if not source.endswith("/"):
        raise ValueError(
            f"assignment_map maps '{source}' to '{target}', but get_variable has made no variable of that name. "
            "To map whole scopes, end both names with '/'"
        )
    scope = target.rpartition("/")[0]
    ours, theirs = f"{scope}/" if scope else "", "" if source == "/" else source
    wholes = {name: found for name, found in store.shared.items() if part_of(found) is None} | store.partitioned
    names = sorted(name for name in wholes if name.startswith(ours))
    keys = [(theirs + name.removeprefix(ours)).removesuffix("/") for name in names]  # a slot's name ends in a slash
    return [item for key, name in zip(keys, names) for item in _assignments(key, wholes[name])]


def start_from(variable: Variable, value: Tensor) -> None:
    """Makes `value` the variable's initial value."""
    variable._initializer_op = VariableSaveable(variable, "", None).restore([value], None)
    variable._initial_value = variable._guarded_value = value


def _initialize_from(prefix: str, key: str, variable: Variable, spec: str, shape: list[int]) -> None:
    with variable.graph.as_default(), control_dependencies(None), device(variable.device):
        with device("/cpu:0"):
            dtype = variable.dtype.base_dtype
            (value,) = persistence.restore_v2(os.fsencode(prefix), [key], [spec], [dtype], "checkpoint_initializer")
        value.set_shape(shape)
        start_from(variable, value)


def init_from_checkpoint(ckpt_dir_or_file: Path, assignment_map: Mapping[str, Any]) -> None:
    """Has the variables' initializers read a checkpoint. Call it before making the op that runs them.

    The map leads from a saved name to a variable or its name, or from a saved scope to one of this graph. A scope
    ends in "/", and "/" alone is the root. Names and scopes cover the variables that `get_variable` made.
    """
    initialize_all_from(checkpoint_prefix(ckpt_dir_or_file), sorted(assignment_map.items(), key=lambda item: item[0]))


def initialize_all_from(prefix: str, assignments: Iterable[tuple[str, Any]]) -> None:
    """Takes the items of an assignment map. It changes no variable unless all can start from the checkpoint."""
    shapes = CheckpointReader(prefix).get_variable_to_shape_map()
    items = [item for source, target in assignments for item in _assignments(source, target)]
    for key, variable, part in items:
        if key not in shapes:
            raise ValueError(f"Tensor {key} is not found in checkpoint {prefix}, so {variable.name} cannot start there")
        name, shape = (variable.name, variable.shape) if part is None else (part.full_name, as_shape(part.full_shape))
        if not shape.is_compatible_with(shapes[key]):
            raise ValueError(
                f"{name} has shape {shape}, which doesn't match with shape of {key} in {prefix}: {shapes[key]}"
            )
    for key, variable, part in items:
        spec, sizes = ("", shapes[key]) if part is None else (part.spec, part.var_shape)
        _initialize_from(prefix, key, variable, spec, sizes)


def wait_for_new_checkpoint(
    checkpoint_dir: Path,
    last_checkpoint: str | None = None,
    seconds_to_sleep: float = _POLL_SECONDS,
    timeout: float | None = None,
) -> str | None:
    """The folder's latest checkpoint, once it has one other than `last_checkpoint`. None if that takes too long."""
    logs.info("Waiting for new checkpoint at %s", checkpoint_dir)
    deadline = time.monotonic() + (math.inf if timeout is None else timeout)
    while (prefix := latest_checkpoint(checkpoint_dir)) in (None, last_checkpoint):
        if time.monotonic() + seconds_to_sleep > deadline:
            return None
        time.sleep(seconds_to_sleep)
    logs.info("Found new checkpoint at %s", prefix)
    return prefix


def checkpoints_iterator(
    checkpoint_dir: Path,
    min_interval_secs: float = 0,
    timeout: float | None = None,
    timeout_fn: Callable[[], bool] | None = None,
) -> Iterator[str]:
    """Yields the latest checkpoint whenever it changes. It ends at a timeout, unless `timeout_fn` then gives False."""
    last = None
    while True:
        prefix = wait_for_new_checkpoint(checkpoint_dir, last, timeout=timeout)
        if prefix is not None:
            last, due = prefix, time.monotonic() + min_interval_secs
            yield prefix
            time.sleep(max(due - time.monotonic(), 0))
        elif timeout_fn is None or timeout_fn():
            logs.info("Timed out waiting for a checkpoint.")
            return
