"""Compare all methods on every set of a dataset, and audit the heads."""

from functools import lru_cache
from pathlib import Path

import numpy as np

from qkscore.analysis import audit as auditing
from qkscore.analysis.audit import Row, Trial
from qkscore.analysis.calibration import load_labelled
from qkscore.analysis.frames import write_frame
from qkscore.analysis.methods import Evidence
from qkscore.files import read_json

TWINS = {"paper": "controlled", "controlled": "paper"}
TOO_FEW = "too few items with both right and wrong candidates"


def run(scores: str, cues: str, methods: str, audit: str) -> None:
    @lru_cache(maxsize=3)
    def trial(name: str) -> Trial | None:
        path, cloze = Path(scores) / f"{name}.npz", Path(scores) / "all.cloze.npz"
        if not path.is_file():
            return None
        return Trial(
            Evidence(load_labelled(path), load_labelled(cloze) if cloze.is_file() else None)
        )

    choices = read_json(Path(cues))
    compared: list[Row] = []
    audited: list[Row] = []
    for name in choices:
        setup, variant = name.split(".")
        place = {"setup": setup, "variant": variant}
        if not (own := trial(name)):
            compared.append(place | {"method": "head", "note": TOO_FEW})
            audited.append(place | {"method": "head", "verdict": TOO_FEW})
            continue
        others = trial(f"{setup}.{TWINS[variant]}"), trial(f"{setup}.options_only")
        compared += [place | row for row in own.methods()]
        audited += [place | row for row in auditing.audit(own, np.array(choices[name]), *others)]
    write_frame(Path(methods), compared)
    write_frame(Path(audit), audited)
