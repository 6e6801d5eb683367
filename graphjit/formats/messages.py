"""Files that hold one message, in binary or as text. A write that is cut short leaves the earlier file as it was."""

from __future__ import annotations

import contextlib
import os
from typing import Any

from graphjit import errors
from graphjit.formats.files import Path, file_errors, local_path, open_binary, replace
from graphjit.formats.tensors import MESSAGE_LIMIT
from graphjit.formats.text import decode_text


class DamagedFileError(errors.DataLossError, OSError):
    """A graph file that cannot be parsed. It is an OSError too, since TensorFlow's loaders raise that."""


def damaged(path: Path, cause: object) -> DamagedFileError:
    return DamagedFileError(None, None, f"Cannot parse file {os.fsdecode(path)}: {cause}")


def write_message(message: Any, path: Path, as_text: bool) -> None:
    """Writes the file, and makes its folder if need be."""
    from google.protobuf.message import EncodeError

    try:
        # str() is the text format, made by native code: text_format takes seconds for each 10 MB of constants.
        data = str(message).encode() if as_text else message.SerializeToString(deterministic=True)
    except EncodeError:
        data = None
    if data is None or (not as_text and len(data) >= MESSAGE_LIMIT):
        raise ValueError(f"Cannot write {os.fsdecode(path)}: a graph cannot be larger than 2GB")
    with file_errors(path) as name:
        os.makedirs(os.path.dirname(name) or ".", exist_ok=True)
        partial = f"{name}.tmp{os.urandom(8).hex()}"
        try:
            with open(partial, "wb") as file:
                file.write(data)
            replace(partial, name)
        finally:
            with contextlib.suppress(FileNotFoundError):
                os.remove(partial)


def read_message(message_class: Any, path: Path, required: str) -> Any:
    """The message in a file of either form. One without the field `required` counts as cut short."""
    from google.protobuf import text_format
    from google.protobuf.message import DecodeError

    if not os.path.exists(local_path(path)):
        raise OSError(f"File {os.fsdecode(path)} does not exist.")
    with file_errors(path) as name, open_binary(name) as file:
        data = file.read()
    cause: object = f"it is cut short or damaged, or does not hold a {message_class.DESCRIPTOR.name}"
    for parse in message_class.FromString, lambda data: text_format.Merge(decode_text(data), message_class()):
        try:
            message = parse(data)
        except (DecodeError, UnicodeDecodeError, RecursionError):
            continue
        except UnicodeError as error:
            cause = f"{cause}. If it is text, {error}"
            continue
        except (text_format.ParseError, ValueError) as error:
            cause = f"{cause} (as text, which must be in UTF-8: {str(error)[:200]!r})"
            continue
        if any(field.name == required for field, _ in message.ListFields()):
            return message
    raise damaged(path, cause)
