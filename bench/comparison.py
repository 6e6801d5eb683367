"""The real models' results as three tables, with a line for each model: steps, peak memory and first runs."""

from __future__ import annotations

from collections.abc import Callable, Iterator

from rich import box
from rich.table import Column, Table
from rich.text import Text

from graphjit.bench.report import Row, fastest_peer, milliseconds, title

# A first run may take this long with a warm cache: so many seconds, and so many steady steps.
_WARM_SECONDS, _WARM_STEPS = 0.15, 3
# With an empty cache: this multiple of TensorFlow 1's first run, or so many seconds if that is more.
_COLD_MULTIPLE, _COLD_SECONDS = 2, 1.0


def _table(heading: str, *columns: str) -> Table:
    figures = (Column(column, justify="right") for column in columns)
    first = Column("Model", overflow="fold")
    return Table(first, *figures, title=heading, box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)


def _judged(figure: str, met: bool) -> Text:
    """A missed goal is marked in the text too, since the output may have no colours."""
    return Text(f"{figure}  ") if met else Text(f"{figure} !", "red")


def _side_by_side(groups: list[list[Row]], heading: str, key: str, show: Callable[[float], str]) -> Table:
    """A column for each library, the ratio of the best peer's figure to graphjit's, and any figure of the warm run."""
    titles = list(dict.fromkeys(title(row) for rows in groups for row in rows if row["status"] != "not installed"))
    has_peers, has_warm = len(titles) > 1, any(rows[0].get(f"warm_{key}") for rows in groups)
    columns = [text.replace(" ", "\n") for text in titles] + ["Best peer /\ngraphjit"] * has_peers
    table = _table(heading, *columns, *["graphjit,\nwarm"] * has_warm)
    for rows in groups:
        figures = {title(row): row[key] for row in rows if row.get(key)}
        cells: dict[str, Text] = {title(row): Text(row["status"], "red") for row in rows if row["status"] != "ok"}
        cells |= {name: Text(show(x), "bold" if x == min(figures.values()) else "") for name, x in figures.items()}
        line = [cells.get(name, Text()) for name in titles]
        if fastest_peer(rows) and len(figures) > 1:
            own, *others = figures.values()
            line.append(_judged(f"{min(others) / own:.2f}×", min(others) >= own))
        elif has_peers:
            line.append(Text())
        if warm := rows[0].get(f"warm_{key}"):
            line.append(Text(show(warm)))
        table.add_row(rows[0]["workload"], *line)
    return table


def _first_runs(groups: list[list[Row]]) -> Table:
    columns = "Empty\ncache", "Goal", "Warm\ncache", "Goal", "TensorFlow 1", "Kernels"
    table = _table("The first run after initialisation, in seconds", *columns)
    for own, *peers in groups:
        if own["status"] != "ok":
            continue
        old = [row for row in peers if row["status"] == "ok" and title(row).startswith("TensorFlow 1.")]
        theirs = old[0]["first_run_seconds"] if old else None
        cold, cold_goal = own["first_run_seconds"], max(_COLD_SECONDS, _COLD_MULTIPLE * (theirs or 0))
        warm, warm_goal = own["warm_first_run_seconds"], _WARM_SECONDS + _WARM_STEPS * own["step_seconds"]
        table.add_row(
            own["workload"],
            _judged(f"{cold:.2f}", cold <= cold_goal or not old),
            f"{cold_goal:.2f}" if old else "",
            _judged(f"{warm:.2f}", warm <= warm_goal),
            f"{warm_goal:.2f}",
            f"{theirs:.2f}" if old else "",
            str(own["kernels"]),
        )
    return table


def tables(groups: list[list[Row]]) -> Iterator[Table]:
    yield _side_by_side(groups, "A steady step, in milliseconds", "step_seconds", milliseconds)
    yield _side_by_side(groups, "Peak memory, in MB", "peak_bytes", lambda size: f"{size / 1e6:,.0f}")
    yield _first_runs(groups)
