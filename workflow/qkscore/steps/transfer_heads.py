from pathlib import Path
from typing import Annotated

import pandas as pd

from qkscore.analysis.frames import write_outcomes
from qkscore.analysis.pipeline import SavedSet, placed
from qkscore.steps import SETS, Option, Sets
from qkscore.tasks import SetName


def run(
    scores: Option[Path],
    cues: Option[Path],
    sets: Sets,
    sources: Option[list[Path]],
    source_cues: Option[list[Path]],
    source_sets: Annotated[list[SetName], SETS],
    out: Option[Path],
) -> None:
    """Read each of --sets with the heads fitted on its own one of --sources and --source-sets.

    A source is a folder of scores, whose path ends in its model and dataset.
    """
    frames = []
    for name, source in zip(
        sets, map(SavedSet, sources, source_cues, source_sets, strict=True), strict=True
    ):
        target = SavedSet(scores, cues, name)
        title = "/".join([*source.folder.parts[-2:], str(source.name)])
        found = source.rules_for(target).outcomes(target.scores(), title)
        frames += [placed(frame, name) for frame in found]
    columns = ["setup", "variant", "trial", "source", "method", "mixed"]
    write_outcomes(out, pd.concat(frames) if frames else pd.DataFrame(columns=columns))
