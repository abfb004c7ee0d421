"""The main methods' accuracies at a glance, with a panel for each model and dataset."""

import textwrap

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from qkscore.analysis.cuts import on_every_set
from qkscore.tables import Result
from qkscore.tables.figures import (
    NOTHING_MIXED,
    lines,
    method_colours,
    method_legend,
    panels,
    say_empty,
    styled,
)
from qkscore.tables.grid import set_names
from qkscore.tables.inputs import Inputs

MOST_SETS = 6  # to a panel


def make(inputs: Inputs) -> Result:
    frame = inputs.cut(lambda outcomes: on_every_set(outcomes, ["main"], ["method"]))
    return Result(frame.dropna(subset="method"), figure=draw(frame.assign(name=set_names(frame))))


@styled
def draw(frame: pd.DataFrame) -> Figure:
    """Each row is a `method` on the set that `name` labels."""
    datasets = frame.groupby(["model", "title"], sort=False)
    frame = frame.assign(
        part=datasets.name.transform(lambda name: name.factorize()[0] // MOST_SETS)
    )
    parts = list(frame.groupby(["model", "title", "part"], sort=False))
    most = max(own.name.nunique() for _, own in parts)
    figure, axes = panels(len(parts), 2, 2.5, extra_width=0.7 * most)
    colours = method_colours(set(frame.method.dropna()) - {"without_heads"})
    for panel, ((model, title, _), own) in zip(axes, parts, strict=True):
        if own.value.isna().all():
            say_empty(panel, lines(model, title), NOTHING_MIXED)
        else:
            panel.set(title=lines(model, title), ylabel="Accuracy (%)")
            _draw_sets(
                panel, own, {name: colours[name] for name in colours if name in set(own.method)}
            )
    drawn = [panel for panel in axes if panel.collections]
    for panel in drawn:
        panel.set_ylim(bottom=min(other.get_ylim()[0] for other in drawn))
    method_legend(figure, colours)
    return figure


def _draw_sets(panel: Axes, own: pd.DataFrame, colours: dict[str, str]) -> None:
    places, names = own.name.factorize()
    own = own.assign(place=places)
    chance = own[own.method == "chance"]
    panel.hlines(100 * chance.value, chance.place - 0.45, chance.place + 0.45, "0.5", ":", lw=0.8)
    shifts = np.linspace(-0.45, 0.45, len(colours) + 2)[1:-1]
    for (method, colour), shift in zip(colours.items(), shifts, strict=True):
        rows = own[own.method == method]
        panel.vlines(rows.place + shift, 100 * rows.ci_low, 100 * rows.ci_high, colour, lw=0.8)
        panel.scatter(rows.place + shift, 100 * rows.value, 9, colour)
    labels = [textwrap.fill(name, 10, break_long_words=False) for name in names]
    panel.set_xticks(range(len(names)), labels, fontsize=6.5 if len(names) < 5 else 5.5)
    panel.tick_params("x", length=0)
    panel.set_ylim(top=102)
