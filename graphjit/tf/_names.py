"""The names that TensorFlow 1.14 has, read from _names.txt.gz when first asked for.

A path is a dotted name without the leading `tensorflow`, so the top level is "". The file has a line per namespace,
`path:entry entry ...`. An entry is `name/` for a namespace, `name`, or `name=path,path` when the public API has the
very same object at those paths. tests/conformance/record_names.py writes it.
"""

from __future__ import annotations

import functools
from typing import NamedTuple


class Name(NamedTuple):
    is_namespace: bool
    synonyms: tuple[str, ...]


def join(path: str, name: str) -> str:
    return f"{path}.{name}" if path else name


@functools.cache
def _lines() -> dict[str, str]:
    import gzip
    import pkgutil

    text = gzip.decompress(pkgutil.get_data(__name__, "_names.txt.gz") or b"").decode()
    return {path: entries for path, _, entries in (line.partition(":") for line in text.splitlines())}


@functools.cache
def members(path: str) -> dict[str, Name]:
    """What the namespace at `path` holds; nothing if TensorFlow has no such namespace."""
    found = {}
    for entry in _lines().get(path, "").split():
        name, _, synonyms = entry.partition("=")
        found[name.rstrip("/")] = Name(name.endswith("/"), tuple(synonyms.split(",")) if synonyms else ())
    return found
