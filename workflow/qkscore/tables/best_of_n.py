"""Accuracy against the number of solutions, and each method's gain over the majority vote."""

from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from qkscore.analysis.best_of_n import VOTE, WEIGHTED, curves
from qkscore.analysis.cuts import compared
from qkscore.analysis.frames import with_columns
from qkscore.analysis.methods import KINDS, method_named
from qkscore.tables import Result
from qkscore.tables.by_method import method_tables
from qkscore.tables.figures import lines, method_colours, method_legend, panels, say_empty, styled
from qkscore.tables.grid import cells, with_gain
from qkscore.tables.inputs import Inputs

BOUNDS = {"random": "Random", "ceiling": "Ceiling"}
BLOCKS = ["Bounds", *KINDS, "Weighted votes"]
GAINS = ["gain", "gain_low", "gain_high", "vote_needs"]


def make(inputs: Inputs) -> Result:
    frame = with_columns(inputs.cut(curves), GAINS)
    shown = cells(frame[frame.problems == "all"])
    shown[["kind", "heading"]] = list(map(_label, shown.method))
    shown = shown.sort_values("kind", key=lambda kinds: kinds.map(BLOCKS.index), kind="stable")
    shown["most"] = shown.groupby(["model", "dataset"]).samples.transform("max")
    last = shown[shown.samples == shown.most]
    doubling = (shown.samples & (shown.samples - 1) == 0) | (shown.samples == shown.most)
    sizes = shown[doubling | (shown.most < 8)]
    gains = last[last.gain.notna() & ~last.method.isin(BOUNDS)]
    read = last.merge(inputs.cut(_heads)[["model", "dataset", "method", "head"]])
    parts = [
        sizes.assign(over="Solutions", column=sizes.samples.astype(str), aside=_needs(sizes)),
        with_gain(gains.assign(over="Over the vote", column="with " + gains.samples.astype(str))),
    ]
    tables = method_tables(pd.concat(parts), ["over", "column"], ["model", "title", "n"])
    for table in tables:
        own = read[(read.model == table.about["model"]) & (read.title == table.about["title"])]
        own = own[own.heading.isin(table.texts)]
        table.about["heads"] = dict(zip(own.heading, own["head"], strict=True))
    return Result(frame, tables, draw(shown))


def _heads(outcomes: pd.DataFrame) -> pd.DataFrame:
    """The head of each method that reads one."""
    main = with_columns(compared(outcomes, "main"), ["head"])
    return main[["method", "head"]].dropna().drop_duplicates()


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


@styled
def draw(shown: pd.DataFrame) -> Figure:
    parts = list(shown.groupby(["model", "title"], sort=False))
    figure, axes = panels(2 * len(parts), 2, 2.6, extra_width=1)
    drawn = method_colours(shown.method)
    for (names, own), left, right in zip(parts, axes[::2], axes[1::2], strict=True):
        if own.samples.max() < 2:
            for panel in (left, right):
                say_empty(panel, lines(*names), "each problem has one solution")
            continue
        _curves(dict(list(own.groupby("method"))), drawn, left, right)
        for panel, label in ((left, "Accuracy (%)"), (right, "Points over the vote")):
            panel.set(xscale="log", title=lines(*names), xlabel="Solutions", ylabel=label)
            ticks = [n for n in own.samples.unique() if n & (n - 1) == 0 or n == own.samples.max()]
            panel.set_xticks(ticks, list(map(str, ticks)))
            panel.minorticks_off()
    method_legend(figure, drawn)
    return figure


def _curves(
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
