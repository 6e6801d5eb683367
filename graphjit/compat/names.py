"""The names that TensorFlow 1.14 has, read from names.txt.gz when first asked for.

A path is a dotted name without the leading `tensorflow`, so the top level is "". The file has a line per namespace,
`path:entries | constants | imports`, and tests/conformance/record_names.py writes it.

- An entry is `name/` for a namespace, `name`, or `name=path,path` when TensorFlow has the same object at those paths.
  They are its public 1.x names, or else those under `compat.v2`, or else those in `contrib` and where it is defined.
- The constants are the entries that cannot be called.
- An import is `name>path`, a module that this one imports under that name.
"""

from __future__ import annotations

import functools
from typing import NamedTuple


class Name(NamedTuple):
    is_namespace: bool
    is_constant: bool
    synonyms: tuple[str, ...]


def join(path: str, name: str) -> str:
    return f"{path}.{name}" if path else name


@functools.cache
def _lines() -> dict[str, str]:
    import gzip
    import pkgutil

    text = gzip.decompress(pkgutil.get_data(__name__, "names.txt.gz") or b"").decode()
    return {path: entries for path, _, entries in (line.partition(":") for line in text.splitlines())}


def _parts(path: str) -> list[list[str]]:
    return [part.split() for part in _lines().get(path, "||").split("|")]


@functools.cache
def members(path: str) -> dict[str, Name]:
    """What the namespace at `path` holds; nothing if TensorFlow has no such namespace."""
    entries, constants, _ = _parts(path)
    found, cannot_be_called = {}, set(constants)
    for entry in entries:
        name, _, synonyms = entry.partition("=")
        others = tuple(synonyms.split(",")) if synonyms else ()
        found[name.rstrip("/")] = Name(name.endswith("/"), name in cannot_be_called, others)
    return found


@functools.cache
def imports(path: str) -> dict[str, str]:
    """The paths of the modules that the module at `path` imports, by the names that it gives them."""
    return dict(item.split(">") for item in _parts(path)[2])
