"""Measure every head on every set of a dataset, and note where the scores came from."""

from pathlib import Path

import pandas as pd

from qkscore.analysis.calibration import load_labelled
from qkscore.analysis.frames import write_frame
from qkscore.analysis.heads import head_accuracies
from qkscore.files import write_json


def run(scores: str, sets: list[str], heads: str, provenance: str) -> None:
    frames, metas = [], {}
    for name in sets:
        loaded = load_labelled(Path(scores) / f"{name}.npz")
        setup, variant = name.split(".")
        frames.append(head_accuracies(loaded).assign(setup=setup, variant=variant))
        metas[name] = loaded.meta
    write_frame(Path(heads), pd.concat(frames))
    write_json(Path(provenance), metas)
