"""Converts the file names that a dataset is given to a tensor."""

from __future__ import annotations

import os
from typing import Any

from graphjit.graph import Tensor, convert_to_tensor, string


def as_file_names(names: Any, name: str | None = None) -> Tensor:
    """Takes paths of any kind, a list of them, or a tensor."""

    def encoded(item: Any) -> Any:
        return os.fsencode(item) if isinstance(item, str | os.PathLike) else item

    return convert_to_tensor(
        list(map(encoded, names)) if isinstance(names, list | tuple) else encoded(names), string, name
    )
