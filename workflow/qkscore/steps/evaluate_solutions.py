from pathlib import Path

import pandas as pd

from qkscore.analysis.calibration import load_labelled
from qkscore.analysis.frames import write_frame
from qkscore.analysis.selection import grading_results, selection_results
from qkscore.analysis.transfer import rules_for
from qkscore.analysis.verification import verification_results
from qkscore.steps import Option, Sets
from qkscore.tasks import WHOLE, SetName

VERDICTS = SetName(view="self_check"), SetName(view="forced")


def run(
    scores: Option[Path],
    sets: Sets,
    outcomes: Option[Path],
    threshold_solutions: Option[int],
    out: Option[Path],
    sources: Option[list[str] | None] = None,
    source_scores: Option[list[Path] | None] = None,
) -> None:
    """Evaluate selection with a head from each of --sources, and verification if --sets has it."""
    own = load_labelled(WHOLE.scores_in(scores))
    found = {"grading": grading_results(own)}
    if sources:
        evaluated = own.group[own.split == "evaluation"]
        heads = {
            name: next(
                rules_for(evaluated, load_labelled(path), ["head"]).outcomes(own, name), None
            )
            for name, path in zip(sources, map(WHOLE.scores_in, source_scores or []), strict=True)
        }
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
