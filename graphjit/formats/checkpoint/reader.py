"""Opens a checkpoint of either format by its name."""

from __future__ import annotations

import glob
import os
import re

from graphjit import errors
from graphjit.formats.checkpoint.bundle import BundleReader
from graphjit.formats.checkpoint.contents import Reader
from graphjit.formats.checkpoint.index import DATA_SUFFIX, index_path
from graphjit.formats.checkpoint.single_file import SingleFileReader, shard_files


def _absent(prefix: str) -> errors.OpError:
    """Most often the name of a file or a folder was given, where the files' common prefix is wanted."""
    if match := re.fullmatch(rf"(.*)(\.index|\.meta|{DATA_SUFFIX})", prefix, re.DOTALL):
        cause = f"name it by the prefix of its files, {match[1]}"
    elif os.path.isdir(prefix):
        cause = "that is a folder; tf.train.latest_checkpoint finds the checkpoint in one"
    else:
        # Programs match on these words.
        cause = f"Unsuccessful TensorSliceReader; Failed to find any matching files, such as {index_path(prefix)}"
    wrong_format = os.path.exists(prefix) and not prefix.endswith(".index")
    cls = errors.DataLossError if wrong_format else errors.NotFoundError
    return cls(None, None, f"There is no checkpoint at {prefix}: {cause}")


def open_checkpoint(prefix: str) -> Reader:
    """A V2 checkpoint if the name has an index. Otherwise the name is a V1 file, or a pattern for several."""
    try:
        return BundleReader(prefix)
    except errors.NotFoundError:
        files = [prefix] if os.path.exists(prefix) else shard_files(prefix) or sorted(glob.glob(prefix))
    if not files or not all(map(os.path.isfile, files)) or re.search(rf"(\.index|\.meta|{DATA_SUFFIX})$", prefix):
        raise _absent(prefix)
    return SingleFileReader(prefix, files)
