"""The ops that write and read checkpoints. All are host calls."""

from graphjit.ops.persistence.checkpoints import merge_v2_checkpoints, restore_v2, save_v2
from graphjit.ops.persistence.filenames import sharded_filename, sharded_filespec, string_join
from graphjit.ops.persistence.remapping import generate_vocab_remapping, load_and_remap_matrix
from graphjit.ops.persistence.single_file import restore, restore_slice, save, save_slices

__all__ = [
    "generate_vocab_remapping", "load_and_remap_matrix", "merge_v2_checkpoints", "restore", "restore_slice",
    "restore_v2", "save", "save_slices", "save_v2", "sharded_filename", "sharded_filespec", "string_join",
]  # fmt: skip
