"""The ops of a Saver. All are host calls."""

from graphjit.ops.persistence.checkpoints import merge_v2_checkpoints, restore_v2, save_v2
from graphjit.ops.persistence.filenames import sharded_filename, sharded_filespec, string_join

__all__ = ["merge_v2_checkpoints", "restore_v2", "save_v2", "sharded_filename", "sharded_filespec", "string_join"]
