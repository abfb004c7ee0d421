from functools import lru_cache
from pathlib import Path

import numpy as np

from qkscore.analysis import audit as auditing
from qkscore.analysis.audit import Row, Trial
from qkscore.analysis.calibration import load_labelled
from qkscore.analysis.frames import write_frame
from qkscore.analysis.methods import Evidence
from qkscore.files import read_json
from qkscore.scores import Scores
from qkscore.steps import Option, Sets
from qkscore.tasks import VIEWS, SetName

TWINS = {"paper": "controlled", "controlled": "paper"}  # variants with the same problems
TOO_FEW = "too few items with both right and wrong candidates"


def run(
    scores: Option[Path], sets: Sets, cues: Option[Path], methods: Option[Path], audit: Option[Path]
) -> None:
    """Compare all methods on each variant among --sets, and audit the heads with its controls."""

    def load(setup: str, view: str) -> Scores | None:
        name = SetName(setup, view)
        return load_labelled(name.scores_in(scores)) if name in sets else None

    @lru_cache(maxsize=3)
    def trial(setup: str, view: str) -> Trial | None:
        own = load(setup, view)
        return None if own is None else Trial(Evidence(own, load(setup, "cloze")))

    picks = read_json(cues)
    compared: list[Row] = []
    audited: list[Row] = []
    for name in (name for name in sets if name.view not in VIEWS):
        place = {"setup": name.setup, "variant": name.view}
        if not (own := trial(name.setup, name.view)):
            compared.append(place | {"method": "head", "note": TOO_FEW})
            audited.append(place | {"method": "head", "verdict": TOO_FEW})
            continue
        twin = trial(name.setup, TWINS[name.view]) if name.view in TWINS else None
        blind = trial(name.setup, "options_only")
        verdicts = auditing.audit(own, np.array(picks[str(name)]), twin, blind)
        compared += [place | row for row in own.methods()]
        audited += [place | row for row in verdicts]
    write_frame(methods, compared)
    write_frame(audit, audited)
