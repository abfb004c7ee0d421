"""The layout of Logic's Tables 1 and 8: heads chosen on some datasets and read on others."""

from collections.abc import Callable, Iterable, Iterator, Mapping

import numpy as np
import pandas as pd

from qkscore.analysis.heads import BASELINE, rows_of, select_sets, whole_sets
from qkscore.errors import QKScoreError
from qkscore.items import SPLITS
from qkscore.tables.grid import best, cells, with_levels
from qkscore.tables.inputs import Inputs
from qkscore.tasks import SetName

Sets = Mapping[str, list[str]]  # setups by dataset
# From one model's rows for each source, each block's name and heads.
Chooser = Callable[[dict[str, pd.DataFrame]], Iterable[tuple[str, np.ndarray]]]


def transferred(
    inputs: Inputs, sources: Mapping[str, Sets], targets: Sets, choose: Chooser
) -> pd.DataFrame:
    """No target item helps to choose a head, so all of a target's items are evaluated."""
    _check_unseen(inputs, sources.values(), targets)
    parts = []
    for _, own in inputs.frame("heads").groupby("model", sort=False):
        for variant in pd.concat(
            [select_sets(own, sets) for sets in sources.values()]
        ).variant.unique():
            posed = _in_variant(own, variant)
            target = select_sets(posed, targets)
            for block, chosen in choose(
                {name: select_sets(posed, sets) for name, sets in sources.items()}
            ):
                rows = rows_of(target, chosen)
                parts.append(
                    rows.assign(
                        chosen_on=np.where(rows.layer == BASELINE, "", block),
                        source_variant=variant,
                    )
                )
    frame = whole_sets(pd.concat(parts))
    column = ["model", "source_variant", "dataset", "setup"]
    frame = with_levels(cells(frame.drop_duplicates([*column, "chosen_on", "name"], keep="last")))
    baseline = (
        frame.value.where(frame.layer == BASELINE)
        .groupby([frame[name] for name in column])
        .transform("max")
    )
    bold = best(frame, column)
    return frame.assign(
        bold=bold,
        underline=(frame.value > baseline) & ~bold,
        level=(frame.family + " " + frame.level).str.strip(),
    )


def _check_unseen(inputs: Inputs, sources: Iterable[Sets], targets: Sets) -> None:
    def contexts(sets: Sets, sides: Iterable[str]) -> Iterator[tuple[str, str]]:
        for dataset, setups in sets.items():
            for name, entry in inputs.splits(dataset)["sets"].items():
                if SetName.parse(name).setup in setups:
                    yield from ((key, dataset) for side in sides for key in entry["premises"][side])

    seen = dict(pair for sets in sources for pair in contexts(sets, ["calibration"]))
    for key, target in contexts(targets, SPLITS):
        if key in seen:
            raise QKScoreError(
                f"the target {target} shares contexts with the calibration items of {seen[key]}, "
                "on which the heads are chosen; leave it out of the table's 'targets'"
            )


def _in_variant(frame: pd.DataFrame, variant: str) -> pd.DataFrame:
    """Each dataset in this variant or, if it has none such, in its first."""
    first = frame.groupby("dataset").variant.transform("first")
    has = (frame.variant == variant).groupby(frame.dataset).transform("any")
    return frame[frame.variant == first.mask(has, variant)]
