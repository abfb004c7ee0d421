"""Our numbers beside the papers', wherever both the model and the data are theirs."""

from collections.abc import Iterator

import pandas as pd

from qkscore.analysis.frames import ESTIMATE
from qkscore.analysis.heads import best_rows, named, whole_sets
from qkscore.files import RESOURCES
from qkscore.tables import Cell, Result, Table
from qkscore.tables.grid import cells, grids, percent, set_names
from qkscore.tables.inputs import Inputs
from qkscore.tables.logic_ablation import ablations

KEYS = ["model_id", "source", "setup", "measure"]


def make(inputs: Inputs, ablated: list[str]) -> Result:
    published = pd.read_csv(RESOURCES / "published.csv", comment="#").rename(
        columns={"percent": "published"}
    )
    ids = {about["name"]: about["id"] for about in inputs.models.values()}
    frame = pd.DataFrame(columns=["model", "dataset", *KEYS, *ESTIMATE, "published"])
    if published.model_id.isin(ids.values()).any():
        ours = pd.concat(_measures(inputs, ablated), ignore_index=True)
        ours = ours.assign(
            model_id=ours.model.map(ids),
            source=[inputs.datasets[name]["source"] for name in ours.dataset],
        )
        frame = (
            ours[ours.variant == "paper"][
                ["model", "dataset", "title", "variant", *KEYS, *ESTIMATE]
            ]
            .merge(published, on=KEYS)
            .dropna(subset="value")
        )
    if frame.empty:
        rows = [[Cell(name), Cell("no published number for this model and data")] for name in ids]
        return Result(
            frame, [Table([[Cell("Model"), Cell("Match")]], [rows], "ll", {"model": None})]
        )
    frame = cells(frame.assign(published=frame.published / 100), intervals=True)
    frame["difference"] = frame.value - frame.published
    errata = {text: f"({number})" for number, text in enumerate(frame.erratum.dropna().unique(), 1)}
    marks = [errata.get(text, "") for text in frame.erratum]
    shown = frame.assign(
        name=set_names(frame),
        note=[f"{errata[text]} {text}" if text in errata else None for text in frame.erratum],
    )
    shown = pd.concat(
        [
            shown.assign(column="Ours"),
            shown.assign(column="Published", text=frame.published.map(percent), aside=marks),
            shown.assign(
                column="Difference",
                text=[percent(d, signed=True) for d in frame.difference],
                aside="",
            ),
            shown.assign(column="From", text=frame.table, aside=""),
        ]
    )
    tables = list(
        grids(shown, {"title": "Data", "name": "", "measure": "Measure"}, ["column"], ["model"])
    )
    if unmatched := [name for name in ids if name not in set(frame.model)]:
        tables[-1].notes = [*tables[-1].notes, f"Nothing published matches {', '.join(unmatched)}."]
    return Result(frame, tables)


def _measures(inputs: Inputs, ablated: list[str]) -> Iterator[pd.DataFrame]:
    """Our results, each under the name that resources/published.csv gives that measure."""
    if len(heads := inputs.frame("heads", ["logic"])):
        chosen = best_rows(heads)
        yield chosen.assign(measure=chosen.method)
        transfer = named(
            heads[
                heads.dataset.map(lambda name: inputs.datasets[name]["source"]) == "pararule_plus"
            ]
        )
        yield whole_sets(transfer).assign(
            measure=[f"transfer {name.lower()}" for name in transfer["name"]]
        )
    if ablated:
        frame = ablations(inputs, ablated)
        yield frame.assign(measure="without " + frame.pruned)
    if len(results := inputs.frame("results", ["choice", "solutions"])):
        words = results.reindex(
            columns=["experiment", "setting", "subset", "method", "metric", "calibrated_on"]
        )
        words["calibrated_on"] = words.calibrated_on.map(
            {name: f"from {about['source']}" for name, about in inputs.datasets.items()}
        )
        measures = [" ".join(row.dropna()) for _, row in words.iterrows()]
        yield results.assign(measure=measures, setup="all", variant="paper")
