"""Logic, Figures 8 and 9: where in the model the heads that track the label are."""

import seaborn as sns
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize

from qkscore.analysis.heads import BASELINE
from qkscore.tables import Result
from qkscore.tables.figures import NOTHING_MIXED, lines, panels, say_empty, styled
from qkscore.tables.grid import with_levels
from qkscore.tables.inputs import Inputs

PANEL = ["model", "dataset", "title", "variant", "family"]
TICKS = 6  # at most, on an axis


@styled
def make(inputs: Inputs, figure_models: list[str]) -> Result:
    heads = inputs.frame("heads")
    heads = with_levels(
        heads[(heads.layer != BASELINE) & heads.model.isin(figure_models or heads.model)]
    )
    heads = heads.sort_values("variant", ascending=False, kind="stable")
    heads["calibration"] *= heads.calibration_n
    pooled = heads.groupby([*PANEL, "layer", "head"], sort=False, as_index=False).agg(
        n=("n", "sum"),
        count=("count", "sum"),
        chance=("all_chance", "mean"),
        calibration_n=("calibration_n", "sum"),
        calibration=("calibration", "sum"),
    )
    pooled["value"] = pooled["count"] / pooled.n
    pooled["calibration"] /= pooled.calibration_n
    parts = [
        part
        for name in inputs.models.values()
        for part in pooled[pooled.model == name["name"]].groupby(PANEL, sort=False)
    ]
    figure, axes = panels(len(parts), 3, 1.9, extra_width=0.7)
    reach = max(10.0, 100 * (pooled.value - pooled.chance).abs().fillna(0).max())
    colours = ScalarMappable(Normalize(-reach, reach), "RdBu")
    for panel, ((model, _, title, variant, family), own) in zip(axes, parts, strict=True):
        heading = lines(str(model), f"{family}, {variant}" if family else str(title))
        if own.value.isna().all():
            say_empty(panel, heading, NOTHING_MIXED)
            continue
        grid = own.assign(gain=100 * (own.value - own.chance)).pivot(
            index="head", columns="layer", values="gain"
        )
        grid = grid.reindex(columns=range(own.layer.max() + 1))  # a layer may have no attention
        rows, columns = (-(-size // TICKS) for size in grid.shape)
        sns.heatmap(
            grid,
            ax=panel,
            cmap=colours.cmap,
            norm=colours.norm,
            cbar=False,
            xticklabels=False,
            yticklabels=False,
            rasterized=True,
        )
        panel.set_xticks(grid.columns[::columns] + 0.5, grid.columns[::columns])
        panel.set_yticks(grid.index[::rows] + 0.5, grid.index[::rows])
        panel.set(title=heading, xlabel="Layer", ylabel="Head", ylim=(0, len(grid)))
    if pooled.value.notna().any():
        label = "Points over chance"
        figure.colorbar(colours, ax=axes, label=label, shrink=min(1, 6 / len(parts)), aspect=30)
    return Result(pooled.rename(columns={"family": "setups"}), figure=figure)
