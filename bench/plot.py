"""The results as a picture. A group holds one workload's rows, graphjit's first."""

from __future__ import annotations

import statistics
from pathlib import Path

from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter

from graphjit.bench.models.real.workloads import TITLES
from graphjit.bench.report import Row, fastest_peer, milliseconds, ratios, title

_AHEAD, _BEHIND, _GREY = "#cfe3f5", "#f5d0cf", "#555555"


def plot(groups: list[list[Row]], path: Path) -> None:
    """Each peer's step time as a multiple of graphjit's, or with no peers the step times themselves."""
    groups = [rows for rows in groups if rows[0]["status"] == "ok"]
    figure = Figure(figsize=(9, 1.6 + 0.33 * len(groups)), layout="constrained")
    axes, compared = figure.subplots(), ratios(groups)
    points: dict[str, list[tuple[float, int]]] = {}
    for place, rows in enumerate(groups):
        unit = rows[0]["step_seconds"] if compared else 1e-3
        if peer := fastest_peer(rows):
            ratio = peer["step_seconds"] / unit
            axes.barh(place, ratio - 1, 0.6, left=1, color=_AHEAD if ratio >= 1 else _BEHIND)
            text = f"{ratio:.{1 if ratio >= 1.1 else 2}f}×  "
            axes.annotate(text, (min(ratio, 1), place), ha="right", va="center", weight="bold")
        for row in rows[bool(compared) :]:
            if row["status"] == "ok":
                points.setdefault(title(row), []).append((row["step_seconds"] / unit, place))
    for number, (name, pairs) in enumerate(points.items()):
        xs, ys = zip(*pairs)
        axes.scatter(xs, ys, label=name, marker="osD^vPX*"[number % 8], s=30, zorder=2)

    axes.set_xscale("log")
    axes.set_yticks(range(len(groups)), [TITLES.get(name := str(rows[0]["workload"]), name) for rows in groups])
    axes.set_ylim(len(groups) - 0.4, -0.6)
    axes.spines[["top", "right", "left"]].set_visible(False)
    axes.tick_params(axis="y", length=0)
    axes.set_xlabel("Step time as a multiple of graphjit's" if compared else "Step time in ms")
    if compared:
        axes.axvline(1, color="black", linewidth=1)
        axes.set_xlim(left=min(1, *compared) / 1.7)
        axes.xaxis.set(major_locator=LogLocator(subs=(1, 2, 5)), minor_formatter=NullFormatter())
        axes.xaxis.set_major_formatter("{x:g}×")
        mean = statistics.geometric_mean(compared)
        axes.set_title(f"Against the fastest peer of each: a geometric mean of {mean:.1f}×", size="medium")
        times = axes.secondary_yaxis("right")
        times.set_yticks(range(len(groups)), [f"{milliseconds(rows[0]['step_seconds'])} ms" for rows in groups])
        times.set_ylabel("graphjit's step", color=_GREY)
        times.tick_params(length=0, labelcolor=_GREY)
        times.spines["right"].set_visible(False)
    if points:
        figure.legend(loc="outside lower center", ncols=4, frameon=False, fontsize="small")
    figure.savefig(path)
