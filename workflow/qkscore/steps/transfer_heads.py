from pathlib import Path
from typing import Annotated

import pandas as pd

from qkscore.analysis.calibration import load_labelled
from qkscore.analysis.frames import write_outcomes
from qkscore.analysis.pipeline import placed
from qkscore.analysis.transfer import rules_for
from qkscore.scores import read_arrays
from qkscore.steps import SETS, Option, Sets
from qkscore.tasks import SetName


def run(
    scores: Option[Path],
    sets: Sets,
    sources: Option[list[Path]],
    source_sets: Annotated[list[SetName], SETS],
    out: Option[Path],
) -> None:
    """Read each of --sets with the heads fitted on its own one of --sources and --source-sets.

    A source is a folder of scores, whose path ends in its model and dataset.
    """
    frames = []
    for name, folder, source_set in zip(sets, sources, source_sets, strict=True):
        target = read_arrays(name.scores_in(scores), "scores", ["group", "split"])
        evaluated = target["group"][target["split"] == "evaluation"]
        rules = rules_for(evaluated, load_labelled(source_set.scores_in(folder)))
        source = "/".join([*folder.parts[-2:], str(source_set)])
        found = rules.outcomes(load_labelled(name.scores_in(scores)), source)
        frames += [placed(frame, name) for frame in found]
    columns = ["setup", "variant", "trial", "source", "method", "mixed"]
    write_outcomes(out, pd.concat(frames) if frames else pd.DataFrame(columns=columns))
