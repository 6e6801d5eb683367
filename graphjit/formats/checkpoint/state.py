"""The `checkpoint` file of a folder, which names its latest checkpoint and those that are kept.

It is written as TensorFlow writes it, and read also as editors and other machines leave it: with a byte order mark,
with any line ending, with Windows paths, or with absolute paths from before the folder was moved. One that cannot be
read is an error: to take it for no file would make a program train from scratch, and save over what it had.
"""

from __future__ import annotations

import contextlib
import glob
import ntpath
import os
import re
from collections.abc import Iterable, Sequence
from typing import Any

from graphjit import errors
from graphjit.formats import protos
from graphjit.formats.checkpoint import single_file, staging, writer
from graphjit.formats.checkpoint.index import index_path
from graphjit.formats.files import Path, file_errors, local_path, open_binary
from graphjit.formats.text import decode_text
from graphjit.util import logs

V1, V2 = 1, 2  # as in SaverDef
_REMEDY = 'The one line that it needs is: model_checkpoint_path: "NAME", for the checkpoint NAME.index'


def state_path(folder: str, latest_filename: Path | None) -> str:
    return os.path.join(folder, "checkpoint" if latest_filename is None else os.fsdecode(latest_filename))


def _is_checkpoint(prefix: str) -> bool:
    return os.path.exists(index_path(prefix)) or os.path.isfile(prefix) or bool(single_file.shard_files(prefix))


def is_same_checkpoint(first: str, second: str) -> bool:
    """However each is spelt. Only the file system knows whether it tells upper case from lower."""
    for files in ((index_path(first), index_path(second)), (first, second)):
        with contextlib.suppress(OSError):
            return os.path.samefile(*files)
    return os.path.realpath(index_path(first)) == os.path.realpath(index_path(second))


def _matching_files(prefix: Path) -> list[str]:
    prefix = local_path(prefix)
    for pattern in (index_path(prefix), prefix):
        if found := [pattern] if os.path.exists(pattern) else glob.glob(pattern, include_hidden=True):
            return sorted(found)
    return single_file.shard_files(prefix)


def checkpoint_exists(checkpoint_prefix: Path) -> bool:
    """Whether a checkpoint, or any file or folder, has this name. It may hold wildcards."""
    return bool(_matching_files(checkpoint_prefix))


def get_checkpoint_mtimes(checkpoint_prefixes: Iterable[Path]) -> list[float]:
    """When each of these checkpoints was written. Those that do not exist are left out."""
    return [os.path.getmtime(files[0]) for files in map(_matching_files, checkpoint_prefixes) if files]


def remove_checkpoint(
    checkpoint_prefix: Path, checkpoint_format_version: int = V2, meta_graph_suffix: str = "meta"
) -> None:
    """Removes a checkpoint's files and its meta graph. The `checkpoint` file stays as it is."""
    prefix = local_path(checkpoint_prefix)
    if checkpoint_format_version != V2:
        single_file.remove(prefix)
    writer.remove(single_file.shard_stem(prefix), f".{meta_graph_suffix}")


def meta_graph_filename(checkpoint_filename: Path, meta_graph_suffix: str = "meta") -> str:
    return f"{single_file.shard_stem(local_path(checkpoint_filename))}.{meta_graph_suffix}"


def generate_checkpoint_state_proto(
    save_dir: Path,
    model_checkpoint_path: Path,
    all_model_checkpoint_paths: Iterable[Path] | None = None,
    all_model_checkpoint_timestamps: Sequence[float] | None = None,
    last_preserved_timestamp: float | None = None,
) -> Any:
    """A CheckpointState whose list ends with the latest. If `save_dir` is relative, relative paths start from it."""
    folder, latest = local_path(save_dir), local_path(model_checkpoint_path)
    paths = [local_path(path) for path in all_model_checkpoint_paths or ()]
    if paths[-1:] != [latest]:
        paths.append(latest)
    if all_model_checkpoint_timestamps and len(all_model_checkpoint_timestamps) != len(paths):
        raise ValueError(f"There are {len(all_model_checkpoint_timestamps)} timestamps for the checkpoints {paths}")
    if not os.path.isabs(folder):
        paths = [path if os.path.isabs(path) else relative_path(path, folder) for path in paths]
    return protos.CheckpointState(
        model_checkpoint_path=paths[-1],
        all_model_checkpoint_paths=paths,
        all_model_checkpoint_timestamps=all_model_checkpoint_timestamps,
        last_preserved_timestamp=last_preserved_timestamp,
    )


def relative_path(path: str, folder: str) -> str:
    try:
        return os.path.relpath(path or os.curdir, folder or os.curdir)
    except ValueError:  # they are on different drives
        return os.path.abspath(path)


def write_state(path: str, state: Any) -> None:
    from google.protobuf import text_format

    with staging.replacing(path) as temporary, open(temporary, "wb") as file:
        file.write(text_format.MessageToString(state, as_utf8=False).encode())


def update_checkpoint_state(
    save_dir: Path,
    model_checkpoint_path: Path,
    all_model_checkpoint_paths: Iterable[Path] | None = None,
    latest_filename: Path | None = None,
    all_model_checkpoint_timestamps: Sequence[float] | None = None,
    last_preserved_timestamp: float | None = None,
) -> None:
    """Replaces the folder's `checkpoint` file in one step."""
    update_checkpoint_state_internal(
        save_dir, model_checkpoint_path, all_model_checkpoint_paths, latest_filename, False,
        all_model_checkpoint_timestamps, last_preserved_timestamp,
    )  # fmt: skip


def update_checkpoint_state_internal(
    save_dir: Path,
    model_checkpoint_path: Path,
    all_model_checkpoint_paths: Iterable[Path] | None = None,
    latest_filename: Path | None = None,
    save_relative_paths: bool = False,
    all_model_checkpoint_timestamps: Sequence[float] | None = None,
    last_preserved_timestamp: float | None = None,
) -> None:
    """With `save_relative_paths`, absolute paths too are written as they are seen from the folder."""
    folder = start = local_path(save_dir)
    paths = [local_path(path) for path in (model_checkpoint_path, *(all_model_checkpoint_paths or ()))]
    if save_relative_paths:
        paths, start = [relative_path(path, folder) for path in paths], os.curdir
    state = generate_checkpoint_state_proto(
        start, paths[0], paths[1:], all_model_checkpoint_timestamps, last_preserved_timestamp
    )
    write_state(state_path(folder, latest_filename), state)


def _parse(data: bytes) -> Any:
    """None for text that is no list of checkpoints at all. Raises ValueError for a damaged one."""
    from google.protobuf import text_format

    text = "\n".join(re.split("\r\n?|\n", decode_text(data).rstrip("\x1a")))

    def escaped(literal: re.Match[str]) -> str:
        # TensorFlow writes only these escapes. A string with others is a Windows path that was typed as it is.
        is_typed = "\\" in re.sub(r"""\\([\\"']|[23][0-7]{2})""", "", literal[0])
        return literal[0].replace("\\", "\\\\") if is_typed else literal[0]

    try:
        return text_format.Merge(re.sub(r"""(["']).*\1""", escaped, text), protos.CheckpointState())
    except (text_format.ParseError, ValueError) as error:
        if "\0" not in text and "model" not in text and not "model".startswith(text):
            return None
        cause = f"it cannot be parsed: {str(error)[:200]!r}. Mend it, and save the file as UTF-8"
        raise ValueError(cause) from None


def _locate(folder: str, recorded: str) -> str:
    """Where the path leads. If nothing is there, but the folder holds a checkpoint of that name, then that one."""
    path = os.path.join(folder, recorded)
    if _is_checkpoint(path):
        return path
    candidates = [recorded.replace("\\", "/")]
    if recorded == os.curdir:  # what saving to "folder/" records
        candidates.append("")
    if recorded.startswith(("/", "\\")) or ntpath.splitdrive(recorded)[0]:
        candidates.append(ntpath.basename(recorded))
    return next(filter(_is_checkpoint, (os.path.join(folder, name) for name in candidates)), path)


def get_checkpoint_state(checkpoint_dir: Path, latest_filename: Path | None = None) -> Any:
    """The folder's CheckpointState, with paths that can be restored as they are. None if it has no such file."""
    folder = local_path(checkpoint_dir)
    path = state_path(folder, latest_filename)
    if os.path.isdir(path):  # many programs keep their checkpoints in a folder of this name
        return None
    with file_errors(path):
        try:
            with open_binary(path) as file:
                state = _parse(file.read())
        except (FileNotFoundError, NotADirectoryError):
            return None
        except ValueError as error:
            message = f"Cannot read {path}, which names the latest checkpoint, as {error}. {_REMEDY}"
            raise errors.DataLossError(None, None, message) from None
    if state is None:  # as in TensorFlow
        logs.warning("Ignoring %s, which is no list of checkpoints", path)
        return None
    if not state.model_checkpoint_path:
        raise ValueError(f"Invalid checkpoint state: {path} is empty, or has no model_checkpoint_path. {_REMEDY}")
    state.model_checkpoint_path = _locate(folder, state.model_checkpoint_path)
    state.all_model_checkpoint_paths[:] = [_locate(folder, kept) for kept in state.all_model_checkpoint_paths]
    return state


def _check_spelling(prefix: str) -> None:
    """A name that the locale cannot encode would pass for that of a missing file."""
    try:
        os.fsencode(prefix)
    except UnicodeEncodeError as error:
        cause = f"The checkpoint {prefix!a} has no name in this locale's encoding, {error.encoding}; set PYTHONUTF8=1"
        raise errors.InvalidArgumentError(None, None, cause) from None


def latest_checkpoint(checkpoint_dir: Path, latest_filename: Path | None = None) -> str | None:
    """The prefix of the checkpoint that was last saved in the folder, or None."""
    state = get_checkpoint_state(checkpoint_dir, latest_filename)
    if state is None:
        return None
    if not _is_checkpoint(state.model_checkpoint_path):
        _check_spelling(state.model_checkpoint_path)
        logs.error("The files of the latest checkpoint, %s, are missing", state.model_checkpoint_path)
        return None
    return state.model_checkpoint_path
