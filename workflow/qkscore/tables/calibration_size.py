"""Accuracy against the number of calibration items."""

import seaborn as sns

from qkscore.analysis.cuts import on_every_set
from qkscore.tables import Result
from qkscore.tables.figures import lines, method_colours, method_legend, panels, say_empty, styled
from qkscore.tables.grid import set_names
from qkscore.tables.inputs import Inputs


@styled
def make(inputs: Inputs) -> Result:
    keys = ["method", "calibration_n"]
    frame = inputs.cut(lambda outcomes: on_every_set(outcomes, ["size", "main"], keys))
    shown = frame.assign(
        name=set_names(frame),
        percent=100 * frame.value,
    )
    parts = list(shown.groupby(["model", "title", "name"], sort=False))
    figure, axes = panels(len(parts), 3, 2.4, extra_width=0.7)
    colours = method_colours(frame.method.dropna())
    for panel, (names, own) in zip(axes, parts, strict=True):
        if len(sizes := own.calibration_n.dropna().unique()) < 2:
            say_empty(panel, lines(*names), "too few calibration items to halve")
            continue
        sns.lineplot(
            own[own.method.isin(colours)],
            x="calibration_n",
            y="percent",
            hue="method",
            palette=colours,
            marker="o",
            markersize=4,
            legend=False,
            ax=panel,
        )
        panel.set(
            xscale="log", title=lines(*names), xlabel="Calibration items", ylabel="Accuracy (%)"
        )
        panel.set_xticks(sizes, [f"{size:.0f}" for size in sizes])
        panel.minorticks_off()
    method_legend(figure, colours if any(panel.axison for panel in axes) else {})
    return Result(frame.dropna(subset="method"), figure=figure)
