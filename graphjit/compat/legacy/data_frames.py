"""The methods of pandas 0.24 that later releases removed or renamed."""

from __future__ import annotations

from types import ModuleType
from typing import Any

from graphjit.compat.legacy.patching import add_missing


def restore(pandas: ModuleType) -> None:
    def as_matrix(data: Any, columns: Any = None) -> Any:
        return (data if columns is None else data[list(columns)]).to_numpy()

    def append_rows(
        frame: Any, other: Any, ignore_index: bool = False, verify_integrity: bool = False, sort: bool | None = False
    ) -> Any:
        if isinstance(other, dict | pandas.Series):
            if not ignore_index and getattr(other, "name", None) is None:
                raise TypeError("a row needs a name, unless ignore_index=True")
            others = [pandas.DataFrame([other])]
        elif isinstance(other, list | tuple):
            is_frames = all(isinstance(item, pandas.DataFrame) for item in other)
            others = list(other) if is_frames else [pandas.DataFrame(other)]
        else:
            others = [other]
        joined = pandas.concat(
            [frame, *others], ignore_index=ignore_index, verify_integrity=verify_integrity, sort=bool(sort)
        )
        return joined if len(frame) else joined.infer_objects()  # columns with no rows do not decide a dtype

    def append_values(series: Any, to_append: Any, ignore_index: bool = False, verify_integrity: bool = False) -> Any:
        others = to_append if isinstance(to_append, list | tuple) else [to_append]
        return pandas.concat([series, *others], ignore_index=ignore_index, verify_integrity=verify_integrity)

    for kind, append in ((pandas.DataFrame, append_rows), (pandas.Series, append_values)):
        add_missing(kind, append=append, as_matrix=as_matrix, get_values=kind.to_numpy, iteritems=kind.items)
    add_missing(pandas.DataFrame, applymap=lambda frame, func: frame.map(func))
