"""The results as a table and as notes. A group holds one workload's rows, graphjit's first."""

from __future__ import annotations

import statistics
from collections.abc import Iterator
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Column, Table

Row = dict[str, Any]


def console() -> Console:
    """Where results are printed. A file has no edge at which to fold names."""
    output = Console(markup=False, highlight=False)
    if not output.is_terminal:
        output.width = max(output.width, 120)
    return output


def title(row: Row) -> str:
    return f"{row['contender']} {row.get('version', '')}".strip()


def duration(seconds: float) -> str:
    return f"{seconds * 1e6:,.{1 if seconds < 1e-4 else 0}f} µs"


def milliseconds(seconds: float) -> str:
    return f"{seconds * 1e3:,.{2 if seconds < 0.01 else 1 if seconds < 0.1 else 0}f}"


def fastest_peer(rows: list[Row]) -> Row | None:
    timed = [row for row in rows[1:] if row["status"] == "ok" == rows[0]["status"]]
    return min(timed, key=lambda row: row["step_seconds"], default=None)


def ratios(groups: list[list[Row]]) -> list[float]:
    """The fastest peer's step time over graphjit's, for each workload that has both."""
    return [peer["step_seconds"] / rows[0]["step_seconds"] for rows in groups if (peer := fastest_peer(rows))]


def table(groups: list[list[Row]]) -> Table:
    has_peers = any(len(rows) > 1 for rows in groups)
    titles = ["First step", "Step", "Memory", "Kernels"] + ["vs graphjit"] * has_peers
    figures = (Column(text, justify="right") for text in titles)
    result = Table(Column("Workload", overflow="fold"), *figures, box=box.SIMPLE_HEAD, pad_edge=False)
    for rows in groups:
        own = rows[0].get("step_seconds")
        best = min((row["step_seconds"] for row in rows if row["status"] == "ok"), default=None)
        if has_peers:
            result.add_row(rows[0]["workload"])
        for row in rows:
            name = f"  {title(row)}" if has_peers else row["workload"]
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
            yield f"{row['workload']} on {title(row)}: {row['detail']}"
    if absent := dict.fromkeys(row["contender"] for row in everything if row["status"] == "not installed"):
        yield f"Not installed: {', '.join(absent)}"
    for row in everything:
        if "memory_bytes_per_second" in row:
            rate, limit = row["weight_bytes"] / row["step_seconds"], row["memory_bytes_per_second"]
            share = f"{rate / limit:.0%} of the measured {limit / 1e9:.1f} GB/s"
            yield f"{row['workload']} reads its weights at {rate / 1e9:.1f} GB/s, which is {share}"
    if len(gains := ratios(groups)) > 1:
        mean, least = statistics.geometric_mean(gains), min(gains)
        yield f"Against the fastest peer of each: a geometric mean of {mean:.2f}×, and at least {least:.2f}×"
