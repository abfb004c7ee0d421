"""Logic, Table 6 and Figures 3 and 6: accuracy by reasoning depth."""

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from qkscore.analysis.calibration import most_often_on_top
from qkscore.analysis.heads import BASELINE, best_rows, calibration_matrix, rows_of
from qkscore.tables import Result
from qkscore.tables.figures import BLUE, FURTHER, lines, panels, styled
from qkscore.tables.grid import with_levels
from qkscore.tables.in_domain import best_against_baseline
from qkscore.tables.inputs import Inputs


@styled
def make(inputs: Inputs, figure_models: list[str]) -> Result:
    heads = inputs.frame("heads")
    result = best_against_baseline(heads, ["modus_ponens", "composed"])
    drawn = heads[heads.model.isin(figure_models)] if figure_models else heads
    parts = []
    for _, own in drawn.groupby(["model", "dataset", "variant"], sort=False):
        fixed = rows_of(own, most_often_on_top(calibration_matrix(own)))
        parts += [best_rows(own), fixed[fixed.layer != BASELINE].assign(method="fixed")]
    curves = with_levels(pd.concat(parts))
    result.figure = _figure(curves)
    result.frame = pd.concat([result.frame, curves]).drop_duplicates(
        ["model", "dataset", "setup", "variant", "method", "layer", "head"]
    )
    return result


def _figure(curves: pd.DataFrame) -> Figure:
    rows = list(curves.groupby(["model", "dataset", "variant"], sort=False))
    families = list(curves.family.unique())
    figure, axes = panels(len(rows) * len(families), len(families), 1.8, extra_width=1)
    for number, ((model, _, variant), own) in enumerate(rows):
        row = axes[number * len(families) : (number + 1) * len(families)]
        handles: list[Line2D] = []
        for panel, family in zip(row, families, strict=True):
            panel.sharey(axes[0])
            handles = _panel(panel, own[own.family == family], family) or handles
        row[0].set_ylabel(lines(str(model), f"{variant}: accuracy (%)"))
        row[-1].legend(handles=handles, loc="center left", bbox_to_anchor=(1, 0.5))
    return figure


def _panel(axes: Axes, curves: pd.DataFrame, family: str) -> list[Line2D]:
    if curves.empty:
        axes.set_axis_off()
        return []
    curves = curves.assign(x=curves.level.astype(int)).sort_values("x", kind="stable")
    axes.axhline(50, color="0.8", linewidth=0.6, zorder=0)
    handles = []
    for method, label, colour in (("qk", "Best head", BLUE), ("baseline", "Baseline", "black")):
        own = curves[curves.method == method]
        axes.fill_between(
            own.x, 100 * own.ci_low, 100 * own.ci_high, color=colour, alpha=0.1, linewidth=0
        )
        handles += axes.plot(
            own.x,
            100 * own.value,
            "o-",
            color=colour,
            markersize=3,
            linewidth=1.5,
            label=label,
            zorder=3,
        )
    for (name, own), colour in zip(
        curves[curves.method == "fixed"].groupby("name", sort=False), FURTHER, strict=False
    ):
        handles += axes.plot(
            own.x, 100 * own.value, ".--", color=colour, markersize=3, linewidth=0.8, label=name
        )
    axes.set(
        title=family,
        xlabel="Distractors" if family == "Distractors" else "Hops",
        xticks=curves.x.unique(),
    )
    return handles
