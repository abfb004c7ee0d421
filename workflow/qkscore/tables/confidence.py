"""Brier scores, reliability diagrams, and accuracy against coverage."""

import pandas as pd
import seaborn as sns
from matplotlib.figure import Figure

from qkscore.analysis.confidence import confidence_measures
from qkscore.tables import Result
from qkscore.tables.by_method import method_tables, with_headings
from qkscore.tables.figures import (
    NOTHING_MIXED,
    lines,
    method_colours,
    method_legend,
    panels,
    say_empty,
    styled,
)
from qkscore.tables.inputs import Inputs

AXES = {"reliability": "Confidence (%)", "coverage": "Items answered (%)"}


@styled
def make(inputs: Inputs) -> Result:
    frame = inputs.cut(confidence_measures).drop(columns=["ci_low", "ci_high"])
    varied = frame.groupby("dataset").variant.transform("nunique") > 1
    shown = frame.assign(
        name=frame.title + (", " + frame.variant).where(varied, ""),
    )
    brier = with_headings(shown[shown.measure == "brier"])
    brier = brier.assign(text=[f"{value:.3f}" for value in brier.value])
    tables = method_tables(brier, ["name"], ["task", "model"])
    return Result(frame.dropna(subset="method"), tables, _figure(shown))


def _figure(shown: pd.DataFrame) -> Figure:
    parts = list(shown.groupby(["model", "name"], sort=False))
    figure, axes = panels(2 * len(parts), 2, 2.5)
    colours = method_colours(shown.method.dropna())
    for (names, own), *row in zip(parts, axes[::2], axes[1::2], strict=True):
        for panel, (measure, label) in zip(row, AXES.items(), strict=True):
            points = own[(own.measure == measure) & own.method.isin(colours)]
            if measure == "reliability":  # ties can leave a bin with a few items, which say nothing
                points = points[points.n >= points.n.max() / 20]
            if points.empty:
                say_empty(panel, lines(*names), NOTHING_MIXED)
                continue
            sns.lineplot(
                x=100 * points["at"],
                y=100 * points.value,
                hue=points.method,
                palette=colours,
                marker="o",
                markersize=4,
                linewidth=1,
                legend=False,
                ax=panel,
            )
            if measure == "reliability":
                panel.plot([0, 100], [0, 100], color="0.8", linewidth=0.6, zorder=0)
            panel.set(title=lines(*names), xlabel=label, ylabel="Accuracy (%)")
    method_legend(figure, colours)
    return figure
