"""The look that all figures share."""

import textwrap
from collections.abc import Iterable
from io import BytesIO
from itertools import cycle
from typing import Any

import matplotlib
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from qkscore.analysis.rules import is_reward
from qkscore.tables.method_names import label

WIDTH = 7.0  # inches: two columns of a paper
LEGEND_COLUMN = 1.6  # inches
BLUE, ORANGE = "#0072B2", "#D55E00"
FURTHER = ("#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#999999")
# The methods that figures draw, beside rewards.
COLOURS = {
    "logprob": "#999999",
    "debiased": "#CC79A7",
    "self_certainty": "#44CCDD",
    "cloze": "#6B4226",
    "majority_vote": "black",
    "hidden": "#E69F00",
    "head": BLUE,
    "ensemble": "#009E73",
    "without_heads": "#7B3294",
    "combined": ORANGE,
}
REWARD_COLOURS = ("#8C510A", "#B8B800", "#56B4E9")
NOTHING_MIXED = "too few problems have both right and wrong solutions"

STYLE: dict[Any, Any] = {
    "font.size": 7.5,
    "axes.titlesize": 7.5,
    "axes.linewidth": 0.6,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "legend.fontsize": 6.5,
    "text.parse_math": False,  # a `$` in a name is a dollar sign
    "figure.constrained_layout.hspace": 0.06,
    "pdf.fonttype": 42,
}
DPI = 160

# For every function that draws, so that a user's own plots keep their look.
styled = matplotlib.rc_context(STYLE)


class Plot(Figure):
    """A figure that is saved in its own style, and that a notebook shows without pyplot."""

    @styled
    def savefig(self, *arguments: Any, **options: Any) -> None:
        options.setdefault("dpi", DPI)
        super().savefig(*arguments, **options)

    def _repr_png_(self) -> bytes:
        self.savefig(picture := BytesIO(), format="png")
        return picture.getvalue()


def panels(
    count: int, columns: int, height: float, extra_width: float = 0
) -> tuple[Figure, list[Axes]]:
    columns = min(columns, count)
    rows = -(-count // columns)
    figure = Plot((min(WIDTH, 3.0 * columns + extra_width), height * rows), layout="constrained")
    return figure, [figure.add_subplot(rows, columns, number + 1) for number in range(count)]


def method_colours(methods: Iterable[str]) -> dict[str, str]:
    """Of those that are drawn. A method has the same colour in every figure."""
    names = set(methods)
    rewards = zip(sorted(filter(is_reward, names)), cycle(REWARD_COLOURS))
    return {name: colour for name, colour in COLOURS.items() if name in names} | dict(rewards)


def method_legend(figure: Figure, colours: dict[str, str]) -> None:
    handles = [Line2D([], [], color=colour, label=label(name)) for name, colour in colours.items()]
    if handles:
        columns = int(figure.get_figwidth() / LEGEND_COLUMN)
        figure.legend(handles=handles, loc="outside lower center", ncols=columns)


def lines(*parts: str) -> str:
    return "\n".join(textwrap.fill(part, 38) for part in parts if part)


def say_empty(axes: Axes, title: str, reason: str) -> None:
    """In place of a plot that has no data."""
    axes.set_axis_off()
    axes.set_title(title)
    axes.text(0.5, 0.5, lines(f"No data: {reason}."), ha="center", va="center", color="0.4")


def scatter_heads(
    axes: Axes, x: pd.Series, y: pd.Series, baseline: pd.Series, *title: str
) -> float:
    """Each head's accuracy in two settings. Returns the heads' Pearson correlation."""
    if x.isna().all() or y.isna().all():
        say_empty(axes, lines(*title), NOTHING_MIXED)
        return float("nan")
    varied = x[~baseline].std() > 0 and y[~baseline].std() > 0
    correlation = float(x[~baseline].corr(y[~baseline])) if varied else float("nan")
    axes.scatter(
        100 * x[~baseline],
        100 * y[~baseline],
        s=7,
        color=BLUE,
        alpha=0.45,
        linewidths=0,
        label="Heads",
    )
    axes.scatter(
        100 * x[baseline], 100 * y[baseline], s=45, color=ORANGE, marker="*", label="Baseline"
    )
    axes.set_title(lines(*title, f"r = {correlation:.2f}" if varied else "r is undefined"))
    if not axes.figure.legends:
        axes.figure.legend(loc="outside lower center", ncols=2)
    return correlation
