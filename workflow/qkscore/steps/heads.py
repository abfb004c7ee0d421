from collections import Counter
from pathlib import Path

import pandas as pd

from qkscore.analysis.calibration import load_set
from qkscore.analysis.frames import write_frame
from qkscore.analysis.heads import head_accuracies
from qkscore.files import write_json
from qkscore.steps import Option, Sets


def run(scores: Option[Path], sets: Sets, out: Option[Path], provenance: Option[Path]) -> None:
    """Measure every head on every set, and note where the scores came from."""
    frames, metas = [], {}
    for name in sets:
        loaded = load_set(scores, name)
        frames.append(head_accuracies(loaded).assign(setup=name.setup, variant=name.view))
        metas[str(name)] = loaded.meta | {"signals": sorted(loaded.signal_names)}
        if loaded.task == "solutions":
            metas[str(name)]["statuses"] = Counter(loaded.status[loaded.present].tolist())
        del loaded  # before the next is read
    write_frame(out, pd.concat(frames))
    write_json(provenance, metas)
