"""Accuracy against the number of solutions, and each method's gain over the majority vote."""

from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from qkscore.analysis.best_of_n import VOTE, WEIGHTED, curves
from qkscore.analysis.frames import with_columns
from qkscore.analysis.methods import method_named
from qkscore.tables import Result
from qkscore.tables.figures import lines, method_colours, method_legend, panels, say_empty
from qkscore.tables.grid import cells, grids, with_gain
from qkscore.tables.inputs import Inputs

BOUNDS = {"random": "Random", "ceiling": "Ceiling"}
GAINS = ["gain", "gain_low", "gain_high", "vote_needs"]


def make(inputs: Inputs) -> Result:
    frame = with_columns(inputs.cut(curves), GAINS)
    shown = cells(frame[frame.problems == "all"])
    shown[["kind", "name"]] = list(map(_label, shown.method))
    shown["most"] = shown.groupby(["model", "dataset"]).samples.transform("max")
    last = shown[shown.samples == shown.most]
    doubling = (shown.samples & (shown.samples - 1) == 0) | (shown.samples == shown.most)
    sizes = shown[doubling | (shown.most < 8)]
    parts = [
        sizes.assign(over="Solutions", column=sizes.samples.astype(str), aside=_needs(sizes)),
        with_gain(last.assign(over="Over the vote", column="with " + last.samples.astype(str))),
    ]
    rows, each = {"kind": "", "name": "Method"}, ["model", "title", "n"]
    return Result(
        frame, list(grids(pd.concat(parts), rows, ["over", "column"], each)), _figure(shown)
    )


def _label(method: str) -> tuple[str, str]:
    if method in BOUNDS:
        return "Bounds", BOUNDS[method]
    entry = method_named(method.removeprefix(WEIGHTED))
    return "Weighted votes" if method.startswith(WEIGHTED) else entry.kind, entry.heading


def _needs(rows: pd.DataFrame) -> list[str]:
    """How many samples the vote needs, where that is more than the method has."""
    return [
        (f"(>{row.most})" if pd.isna(row.vote_needs) else f"({row.vote_needs:.0f})")
        * bool(row.method not in BOUNDS and row.gain > 0 and not row.vote_needs <= row.samples)
        for row in rows.itertuples()
    ]


def _figure(shown: pd.DataFrame) -> Figure:
    parts = list(shown.groupby(["model", "title"], sort=False))
    figure, axes = panels(2 * len(parts), 2, 2.6, extra_width=1)
    drawn = method_colours(shown.method)
    for (names, own), left, right in zip(parts, axes[::2], axes[1::2], strict=True):
        if own.samples.max() < 2:
            for panel in (left, right):
                say_empty(panel, lines(*names), "each problem has one solution")
            continue
        _draw(dict(list(own.groupby("method"))), drawn, left, right)
        for panel, label in ((left, "Accuracy (%)"), (right, "Points over the vote")):
            panel.set(xscale="log", title=lines(*names), xlabel="Solutions", ylabel=label)
            ticks = [n for n in own.samples.unique() if n & (n - 1) == 0 or n == own.samples.max()]
            panel.set_xticks(ticks, list(map(str, ticks)))
            panel.minorticks_off()
    method_legend(figure, drawn)
    return figure


def _draw(
    by_method: dict[str, pd.DataFrame], drawn: dict[str, str], left: Axes, right: Axes
) -> None:
    for name in BOUNDS:
        rows = by_method[name]
        left.plot(rows.samples, 100 * rows.value, ":", color="0.5", linewidth=0.8)
        end = rows.samples.iloc[-1], 100 * rows.value.iloc[-1]
        left.annotate(
            BOUNDS[name], end, (3, 0), textcoords="offset points", va="center", color="0.4"
        )
    for name in filter(by_method.__contains__, drawn):
        rows, colour = by_method[name], drawn[name]
        style: dict[str, Any] = {
            "color": colour,
            "linewidth": 1.6 if name in (VOTE, "combined") else 0.9,
        }
        left.plot(rows.samples, 100 * rows.value, **style)
        right.plot(rows.samples, 100 * rows.gain.fillna(0), **style)
        if name == "combined":
            bounds = 100 * rows.gain_low, 100 * rows.gain_high
            right.fill_between(rows.samples, *bounds, color=colour, alpha=0.15, linewidth=0)
