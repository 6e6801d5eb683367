"""`tf.train.warm_start`: has chosen variables start from the values of another run's checkpoint."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from graphjit.formats.files import Path
from graphjit.graph import convert_to_tensor
from graphjit.library.train.checkpoints import checkpoint_prefix, initialize_all_from, start_from
from graphjit.library.train.remapping import _load_and_remap_matrix_initializer
from graphjit.library.train.saveables import op_list_to_dict
from graphjit.library.variables import PartitionedVariable, Variable, global_variables, trainable_variables
from graphjit.library.variables.parts import PartitionInfo, part_of
from graphjit.util import logs


class _Vocabularies(NamedTuple):
    new_vocab: Any
    new_vocab_size: int
    num_oov_buckets: int
    old_vocab: Any
    old_vocab_size: int
    backup_initializer: Callable[..., Any] | None
    axis: int


class VocabInfo(_Vocabularies):
    """The files of the words that a matrix has along `axis`, now and in the checkpoint.

    New words and the buckets after them start from `backup_initializer`, or at zero.
    """

    def __new__(
        cls,
        new_vocab: Any,
        new_vocab_size: int,
        num_oov_buckets: int,
        old_vocab: Any,
        old_vocab_size: int = -1,
        backup_initializer: Callable[..., Any] | None = None,
        axis: int = 0,
    ) -> VocabInfo:
        if axis not in (0, 1):
            raise ValueError(f"A vocabulary's axis must be 0 or 1, not {axis!r}")
        fields = new_vocab, new_vocab_size, num_oov_buckets, old_vocab, old_vocab_size, backup_initializer, axis
        return super().__new__(cls, *fields)


def _infer_var_name(var: Any) -> str:
    """The key in a checkpoint that a list of variables has. Only the parts of one variable share one."""
    keys = list(op_list_to_dict(var))
    if len(keys) != 1:
        raise TypeError(f"Expected one variable or its parts, but got {keys}")
    return keys[0]


def _get_var_info(var: Any, prev_tensor_name: str | None = None) -> tuple[str, Any]:
    """The key to start from, and the variable or the list of its parts."""
    var = list(var) if isinstance(var, PartitionedVariable) else var
    name = _infer_var_name(var if isinstance(var, list) else [var])
    return prev_tensor_name or name, var


def _get_grouped_variables(vars_to_warm_start: Any) -> dict[str, list[Variable]]:
    """The chosen variables by their keys in a checkpoint, which the parts of one variable share."""
    chosen = vars_to_warm_start
    if isinstance(chosen, str | None):
        chosen = trainable_variables(chosen)
    elif isinstance(chosen, list) and all(isinstance(item, str) for item in chosen):
        chosen = [variable for pattern in chosen for variable in global_variables(pattern)]
    elif not isinstance(chosen, list) or not all(isinstance(item, Variable | PartitionedVariable) for item in chosen):
        raise ValueError(f"vars_to_warm_start must be a pattern, or a list of patterns or variables, not {chosen!r}")
    parts = [part for item in chosen for part in (item if isinstance(item, PartitionedVariable) else [item])]
    groups: dict[str, list[Variable]] = {}
    for variable in dict.fromkeys(parts):
        groups.setdefault(_infer_var_name([variable]), []).append(variable)
    return groups


def _warm_start_var_with_vocab(
    var: Any,
    current_vocab_path: Any,
    current_vocab_size: int,
    prev_ckpt: Path,
    prev_vocab_path: Any,
    previous_vocab_size: int = -1,
    current_oov_buckets: int = 0,
    prev_tensor_name: str | None = None,
    initializer: Callable[..., Any] | None = None,
    axis: int = 0,
) -> None:
    new = current_vocab_path, current_vocab_size, current_oov_buckets
    info = VocabInfo(*new, prev_vocab_path, previous_vocab_size, initializer, axis)
    key, parts = _get_var_info(var, prev_tensor_name)
    _start_with_vocabulary(parts if isinstance(parts, list) else [parts], checkpoint_prefix(prev_ckpt), key, info)


def _start_with_vocabulary(parts: list[Variable], prefix: str, key: str, info: VocabInfo) -> None:
    if not (info.new_vocab and info.new_vocab_size and info.old_vocab):
        raise ValueError(f"The VocabInfo for {key} needs new_vocab, new_vocab_size and old_vocab, but is {info}")
    for variable in parts:
        shape, place = variable.shape.as_list(), part_of(variable)
        if len(shape) != 2:
            raise ValueError(f"Only a matrix can have a VocabInfo, and {variable.name} has shape {shape}")
        sizes, side = list(place.full_shape if place else shape), ("row", "col")[info.axis]
        sizes[info.axis] = info.new_vocab_size
        options: dict[str, Any] = {
            f"old_{side}_vocab_file": info.old_vocab,
            f"new_{side}_vocab_file": info.new_vocab,
            f"num_{side}_oov_buckets": info.num_oov_buckets,
            "old_row_vocab_size": -1 if info.axis else info.old_vocab_size,
            "initializer": info.backup_initializer,
        }
        initializer = _load_and_remap_matrix_initializer(prefix, key, sizes[0], sizes[1], **options)
        with variable.graph.as_default():
            value = initializer(shape, partition_info=place and PartitionInfo(place.full_shape, place.var_offset))
            start_from(variable, convert_to_tensor(value))


def warm_start(
    ckpt_to_initialize_from: Path,
    vars_to_warm_start: Any = ".*",
    var_name_to_vocab_info: Mapping[str, VocabInfo] | None = None,
    var_name_to_prev_var_name: Mapping[str, str] | None = None,
) -> None:
    """Replaces the variables' initializers. Call it before making the op that runs them.

    One pattern chooses among the trainable variables, and a list of patterns among the global ones. None chooses only
    the trainable variables that have a VocabInfo.
    """
    vocabularies, old_names = var_name_to_vocab_info or {}, var_name_to_prev_var_name or {}
    logs.info("Warm-starting from: %s", ckpt_to_initialize_from)
    prefix, groups = checkpoint_prefix(ckpt_to_initialize_from), _get_grouped_variables(vars_to_warm_start)
    for argument, names in ("var_name_to_prev_var_name", old_names), ("var_name_to_vocab_info", vocabularies):
        if unused := sorted(set(names) - set(groups)):
            raise ValueError(f"{argument} has names that were not used: {unused}. The chosen ones are {list(groups)}")
    plain = []
    for name, parts in groups.items():
        key = old_names.get(name) or name
        if vocabularies.get(name):
            _start_with_vocabulary(parts, prefix, key, vocabularies[name])
        elif vars_to_warm_start:
            plain.append((key, parts))
    initialize_all_from(prefix, plain)
