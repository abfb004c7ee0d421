"""Logic, Figures 8 and 9: where in the model the heads that track the label are."""

from matplotlib.ticker import MaxNLocator

from qkscore.analysis.heads import BASELINE
from qkscore.tables import Result
from qkscore.tables.figures import lines, panels
from qkscore.tables.grid import with_levels
from qkscore.tables.inputs import Inputs

PANEL = ["model", "dataset", "title", "variant", "family"]


def make(inputs: Inputs, figure_models: list[str]) -> Result:
    heads = inputs.frame("heads")
    heads = with_levels(
        heads[(heads.layer != BASELINE) & heads.model.isin(figure_models or heads.model)]
    )
    heads = heads.sort_values("variant", ascending=False, kind="stable")
    pooled = (
        heads.groupby([*PANEL, "layer", "head"], sort=False)[["n", "count"]].sum().reset_index()
    )
    pooled["value"] = pooled["count"] / pooled.n
    parts = [
        part
        for name in inputs.models.values()
        for part in pooled[pooled.model == name["name"]].groupby(PANEL, sort=False)
    ]
    figure, axes = panels(len(parts), 3, 1.9, extra_width=0.7)
    reach = max(10.0, 100 * (pooled.value - 0.5).abs().max())
    for panel, ((model, _, title, variant, family), own) in zip(axes, parts, strict=True):
        grid = 100 * own.pivot(index="head", columns="layer", values="value")
        grid = grid.reindex(columns=range(own.layer.max() + 1))  # a layer may have no attention
        image = panel.imshow(
            grid,
            cmap="RdBu",
            vmin=50 - reach,
            vmax=50 + reach,
            origin="lower",
            aspect="auto",
            interpolation="none",
        )
        panel.set(
            title=lines(str(model), f"{family}, {variant}" if family else str(title)),
            xlabel="Layer",
            ylabel="Head",
        )
        for axis in (panel.xaxis, panel.yaxis):
            axis.set_major_locator(MaxNLocator(5, integer=True))
    figure.colorbar(image, ax=axes, label="Accuracy (%)", shrink=min(1, 6 / len(parts)), aspect=30)
    return Result(pooled.rename(columns={"family": "setups"}), figure=figure)
