"""Builds the ops that save and restore a `var_list`, with the names that TensorFlow gives them."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from typing import Any

from graphjit.formats import protos
from graphjit.formats.checkpoint.staging import staging_suffix
from graphjit.formats.checkpoint.state import V1, V2
from graphjit.graph import (
    DeviceSpec,
    Graph,
    Operation,
    Tensor,
    constant,
    control_dependencies,
    device,
    name_scope,
)
from graphjit.library.train import saveables as objects
from graphjit.library.train.saveables import SaveableObject as Saveable
from graphjit.library.variables import PartitionedVariable
from graphjit.ops import array, control, persistence

_Shards = list[tuple[str, list[Saveable]]]  # by device


def set_cpu0(device_string: str) -> str:
    spec = DeviceSpec.from_string(device_string)
    return DeviceSpec(spec.job, spec.replica, spec.task, "CPU", 0).to_string()


def _by_device(saveables: Sequence[Saveable]) -> _Shards:
    shards: dict[str, list[Saveable]] = {}
    for saveable in saveables:
        shards.setdefault(saveable.specs[0].tensor.device or "", []).append(saveable)
    return sorted(shards.items())


def _shape(tensor: Tensor) -> Any:
    return tensor.shape if tensor.shape.is_fully_defined() else array.shape(tensor)


def _name_partitioned_variables(graph: Graph) -> None:
    """A meta graph lists a partitioned variable of a collection by name, so an op must have that name."""
    for key in graph.get_all_collection_keys():
        for item in graph.get_collection(key):
            if isinstance(item, PartitionedVariable):
                try:
                    graph.get_operation_by_name(item.name)
                except KeyError:
                    item.as_tensor()


class BaseSaverBuilder:
    """A Saver's `builder`. Programs override `save_op`, `restore_op` or `bulk_restore`, to cast values for example."""

    SaveSpec, SaveableObject = objects.SaveSpec, objects.SaveableObject
    VariableSaveable = ResourceVariableSaveable = objects.VariableSaveable
    OpListToDict = staticmethod(objects.op_list_to_dict)

    def __init__(self, write_version: int = V2) -> None:
        if write_version not in (V1, V2):
            raise ValueError(f"write_version must be SaverDef.V1 or SaverDef.V2, not {write_version!r}")
        self._write_version = write_version

    def save_op(self, filename_tensor: Tensor, saveables: Sequence[Saveable]) -> Operation:
        specs = [spec for saveable in saveables for spec in saveable.specs]
        save = persistence.save_v2 if self._write_version == V2 else persistence.save_slices
        return save(filename_tensor, [x.name for x in specs], [x.slice_spec for x in specs], [x.tensor for x in specs])

    def restore_op(self, filename_tensor: Tensor, saveable: Saveable, preferred_shard: int) -> list[Tensor]:
        """The saved tensor for each spec."""
        return [persistence.restore_v2(filename_tensor, [x.name], [x.slice_spec], [x.dtype])[0] for x in saveable.specs]

    def bulk_restore(
        self, filename_tensor: Tensor, saveables: Sequence[Saveable], preferred_shard: int, restore_sequentially: bool
    ) -> list[Tensor]:
        """The saved tensor for each spec of all the saveables."""
        tensors = []
        for saveable in saveables:
            with device(set_cpu0(saveable.device) if saveable.device else None):
                tensors += self.restore_op(filename_tensor, saveable, preferred_shard)
        return tensors

    def sharded_filename(self, filename_tensor: Tensor, shard: Any, num_shards: Any) -> Tensor:
        return persistence.sharded_filename(filename_tensor, shard, num_shards)

    def _save(self, prefix: Tensor, saveables: Sequence[Saveable]) -> Tensor:
        """The prefix, once the saveables are saved."""
        return control.with_dependencies([self.save_op(prefix, saveables)], prefix)

    def _save_shards(self, prefix: Tensor, shards: _Shards) -> Tensor:
        merges = self._write_version == V2
        stem = persistence.string_join([prefix, f"{staging_suffix()}/part"]) if merges else prefix
        count = constant(len(shards), name="num_shards")
        parts, saves = [], []
        for number, (place, members) in enumerate(shards):
            with device(set_cpu0(place)):
                parts.append(self.sharded_filename(stem, number, count))
                saves.append(self._save(parts[-1], members))
        with device(set_cpu0(place)), control_dependencies(saves):
            if not merges:
                return persistence.sharded_filespec(prefix, count)
            with control_dependencies([persistence.merge_v2_checkpoints(parts, prefix)]):
                return array.identity(prefix)

    def _restore(
        self, prefix: Tensor, saveables: Sequence[Saveable], sequentially: bool, reshape: bool, shard: int, name: str
    ) -> Operation:
        values, assignments = iter(self.bulk_restore(prefix, saveables, shard, sequentially)), []
        for saveable in saveables:
            shapes = [_shape(spec.tensor) for spec in saveable.specs] if reshape else None
            assignments.append(saveable.restore(list(itertools.islice(values, len(saveable.specs))), shapes))
        return control.group(assignments, name=name)

    def restore_all(self, prefix: Tensor, saveables: Sequence[Saveable]) -> Operation:
        """The op that restores, without the rest of a Saver."""
        return self._restore(prefix, saveables, False, False, -1, "restore_all")

    def build(
        self,
        names_to_saveables: Any,
        reshape: bool = False,
        sharded: bool = False,
        max_to_keep: int | None = 5,
        keep_checkpoint_every_n_hours: float = 10000.0,
        name: str | None = None,
        restore_sequentially: bool = False,
        filename: Any = "model",
    ) -> Any:
        """Adds the ops, and gives the SaverDef that names them."""
        saveables, options = objects.validate_and_slice_inputs(names_to_saveables), (restore_sequentially, reshape)
        with name_scope(name, "save", [saveable.op for saveable in saveables]):
            prefix = array.placeholder_with_default(filename or "model", (), name="filename")
            prefix = array.placeholder_with_default(prefix, (), name="Const")
            if sharded:
                shards = _by_device(saveables)
                save, restores = self._save_shards(prefix, shards), []
                for number, (place, members) in enumerate(shards):
                    with device(place):
                        restores.append(self._restore(prefix, members, *options, number, "restore_shard"))
                restore = control.group(restores, name="restore_all")
            else:
                save = self._save(prefix, saveables)
                restore = self._restore(prefix, saveables, *options, -1, "restore_all")
        _name_partitioned_variables(prefix.graph)
        return protos.SaverDef(
            filename_tensor_name=prefix.name,
            save_tensor_name=save.name,
            restore_op_name=restore.name,
            max_to_keep=max_to_keep,
            sharded=bool(sharded),
            keep_checkpoint_every_n_hours=keep_checkpoint_every_n_hours,
            version=self._write_version,
        )


class BulkSaverBuilder(BaseSaverBuilder):
    """The default builder, which reads everything with one op."""

    def bulk_restore(
        self, filename_tensor: Tensor, saveables: Sequence[Saveable], preferred_shard: int, restore_sequentially: bool
    ) -> list[Tensor]:
        specs = [spec for saveable in saveables for spec in saveable.specs]
        keys, slices, dtypes = [x.name for x in specs], [x.slice_spec for x in specs], [x.dtype for x in specs]
        with device("cpu:0"):
            return persistence.restore_v2(filename_tensor, keys, slices, dtypes)
