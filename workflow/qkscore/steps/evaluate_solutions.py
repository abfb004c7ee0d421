from pathlib import Path

import pandas as pd

from qkscore.analysis.calibration import load_labelled
from qkscore.analysis.frames import write_frame
from qkscore.analysis.pipeline import SavedSet
from qkscore.analysis.selection import grading_results, selection_results
from qkscore.analysis.verification import verification_results
from qkscore.steps import Option, Sets
from qkscore.tasks import WHOLE, SetName

VERDICTS = SetName(view="self_check"), SetName(view="forced")


def run(
    scores: Option[Path],
    cues: Option[Path],
    sets: Sets,
    outcomes: Option[Path],
    threshold_solutions: Option[int],
    out: Option[Path],
    sources: Option[list[str] | None] = None,
    source_scores: Option[list[Path] | None] = None,
    source_cues: Option[list[Path] | None] = None,
) -> None:
    """Evaluate selection with a head from each of --sources, and verification if --sets has it."""
    target = SavedSet(scores, cues, WHOLE)
    own = target.scores()
    found = {"grading": grading_results(own)}
    if sources:
        heads = {}
        for name, folder, file in zip(sources, source_scores or [], source_cues or [], strict=True):
            rules = SavedSet(folder, file, WHOLE).rules_for(target, ["head"])
            heads[name] = next(rules.outcomes(own, name), None)
        found["selection"] = selection_results(pd.read_parquet(outcomes), heads)
    if set(VERDICTS) <= set(sets):
        self_check, forced = (load_labelled(name.scores_in(scores)) for name in VERDICTS)
        found["verification"] = verification_results(own, self_check, forced, threshold_solutions)
    rows = [{"experiment": name} | row for name, some in found.items() for row in some]
    for note in dict.fromkeys(
        f"No QK {row['experiment']} for {scores}: {row['note']}." for row in rows if "note" in row
    ):
        print(note)
    write_frame(out, rows)
