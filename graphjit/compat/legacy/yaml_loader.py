"""`yaml.load` without a Loader, which PyYAML 6 refuses. It reads plain data and tuples, and never runs code."""

from __future__ import annotations

from types import ModuleType
from typing import Any

from graphjit.compat.legacy.patching import wrap


def restore(yaml: ModuleType) -> None:
    plain: Any = type("PlainLoader", (yaml.SafeLoader,), {})
    plain.add_constructor("tag:yaml.org,2002:python/tuple", lambda self, node: tuple(self.construct_sequence(node)))
    plain.add_constructor("tag:yaml.org,2002:python/unicode", plain.construct_yaml_str)
    for name in ("load", "load_all"):
        wrap(yaml, name, lambda load, stream, Loader=plain: load(stream, Loader))
