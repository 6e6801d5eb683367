"""The results as a table, as notes, and as a picture. A group holds one workload's rows, graphjit's first."""

from __future__ import annotations

import statistics
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from rich import box
from rich.table import Column, Table

Row = dict[str, Any]


def _title(row: Row) -> str:
    return f"{row['contender']} {row.get('version', '')}".strip()


def duration(seconds: float) -> str:
    return f"{seconds * 1e6:,.{1 if seconds < 1e-4 else 0}f} µs"


def fastest_peer(rows: list[Row]) -> Row | None:
    timed = [row for row in rows[1:] if row["status"] == "ok" == rows[0]["status"]]
    return min(timed, key=lambda row: row["step_seconds"], default=None)


def table(groups: list[list[Row]]) -> Table:
    has_peers = any(len(rows) > 1 for rows in groups)
    titles = ["First step", "Step", "Memory", "Kernels"] + ["vs graphjit"] * has_peers
    figures = (Column(title, justify="right") for title in titles)
    result = Table(Column("Workload", overflow="fold"), *figures, box=box.SIMPLE_HEAD, pad_edge=False)
    for rows in groups:
        own = rows[0].get("step_seconds")
        best = min((row["step_seconds"] for row in rows if row["status"] == "ok"), default=None)
        if has_peers:
            result.add_row(rows[0]["workload"])
        for row in rows:
            name = f"  {_title(row)}" if has_peers else row["workload"]
            if row["status"] == "ok":
                step = row["step_seconds"]
                result.add_row(
                    name,
                    f"{row['first_step_seconds']:.2f} s",
                    duration(step),
                    f"{row['peak_bytes'] / 1e6:,.0f} MB" if row["peak_bytes"] else "",
                    "" if row["kernels"] is None else str(row["kernels"]),
                    *([f"{step / own:.2f}×"] if own and row is not rows[0] else []),
                    style="bold" if step == best and has_peers else None,
                )
            elif row["status"] != "not installed":
                result.add_row(name, "", row["status"], style="red")
    return result


def notes(groups: list[list[Row]]) -> Iterator[str]:
    everything = [row for rows in groups for row in rows]
    yield from {f"GPU {row['gpu']}" for row in everything if "gpu" in row}
    for row in everything:
        if "detail" in row:
            yield f"{row['workload']} on {_title(row)}: {row['detail']}"
    if absent := dict.fromkeys(row["contender"] for row in everything if row["status"] == "not installed"):
        yield f"Not installed: {', '.join(absent)}"
    ratios = [peer["step_seconds"] / rows[0]["step_seconds"] for rows in groups if (peer := fastest_peer(rows))]
    if len(ratios) > 1:
        mean, least = statistics.geometric_mean(ratios), min(ratios)
        yield f"Against the fastest peer of each: a geometric mean of {mean:.2f}×, and at least {least:.2f}×"


def plot(groups: list[list[Row]], path: Path) -> None:
    """Each peer's step time as a multiple of graphjit's, or with no peers the step times themselves."""
    from matplotlib.figure import Figure

    groups = [rows for rows in groups if rows[0]["status"] == "ok"]
    figure = Figure(figsize=(8.5, 1.3 + 0.42 * len(groups)), layout="constrained")
    axes, compared = figure.subplots(), any(map(fastest_peer, groups))
    points: dict[str, list[tuple[float, int]]] = {}
    for place, rows in enumerate(groups):
        unit = rows[0]["step_seconds"] if compared else 1e-6
        if peer := fastest_peer(rows):
            ratio = peer["step_seconds"] / unit
            axes.barh(place, ratio - 1, 0.55, left=1, color="#cfe3f5" if ratio >= 1 else "#f5d0cf")
            axes.annotate(f"{ratio:.1f}× ", (min(ratio, 1), place), ha="right", va="center", weight="bold")
        for row in rows[compared:]:
            if row["status"] == "ok":
                points.setdefault(_title(row), []).append((row["step_seconds"] / unit, place))
    for number, (title, pairs) in enumerate(points.items()):
        axes.scatter(
            [x for x, _ in pairs], [y for _, y in pairs], label=title, marker="osD^vPX*"[number % 8], s=28, zorder=2
        )
    axes.set_xscale("log")
    axes.set_yticks(range(len(groups)), [rows[0]["workload"] for rows in groups])
    axes.invert_yaxis()
    axes.spines[["top", "right"]].set_visible(False)
    axes.set_xlabel("Step time as a multiple of graphjit's" if compared else "Step time in µs")
    if compared:
        axes.axvline(1, color="black", linewidth=1)
        axes.set_xlim(left=min(x for pairs in points.values() for x, _ in [*pairs, (1, 0)]) / 1.6)
        axes.xaxis.set_major_formatter("{x:g}×")
    if points:
        figure.legend(loc="outside right center", frameon=False, fontsize="small")
    figure.savefig(path)
