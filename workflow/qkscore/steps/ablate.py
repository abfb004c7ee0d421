"""Read the baseline under every ablation of every set, with one load of the model."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from qkscore.analysis.ablation import conditions
from qkscore.analysis.frames import read_frame
from qkscore.analysis.heads import calibration_matrix
from qkscore.items.parsing import read_items
from qkscore.items.splits import first_of_each
from qkscore.models.ablation import ablate
from qkscore.models.checkpoints import Checkpoint
from qkscore.models.extraction import ItemSet
from qkscore.models.loading import Model
from qkscore.progress import progress
from qkscore.prompts import Prompt
from qkscore.scores import FORMAT_VERSION, write_arrays


def run(
    checkpoint: str,
    dtype: str,
    sets: Sequence[dict[str, str]],
    sizes: Sequence[int],
    draws: int,
    evaluation: int | None,
    seed: int,
    out: str,
    budget: int | None = None,
) -> None:
    model = Model(Checkpoint.resolve(checkpoint), dtype=dtype)
    frames = {path: read_frame(Path(path)) for path in {entry["heads"] for entry in sets}}
    with progress("Ablating sets", len(sets)) as advance:
        for number, entry in enumerate(sets):
            setup, variant = entry["name"].split(".")
            frame = frames[entry["heads"]]
            accuracy = calibration_matrix(
                frame[(frame.setup == setup) & (frame.variant == variant)]
            )[0]
            names, chosen = zip(*conditions(accuracy, sizes, draws, seed), strict=True)
            heads = [[divmod(index, model.heads.count) for index in indices] for indices in chosen]
            items = first_of_each(read_items(entry["items"], "logic"), {"evaluation": evaluation})
            item_set = ItemSet(items, Prompt.load("logic", entry["prompt"]))
            results = ablate(model, item_set, heads, budget)
            meta = {
                "format": "qkscore.ablation",
                "format_version": FORMAT_VERSION,
                "heads": heads,
                "order": number,
                **model.identity,
                "dataset": entry["dataset"],
                "setup": setup,
                "variant": variant,
            }
            arrays = {name: getattr(results[0], name) for name in ("id", "label", "group")} | {
                "logprob": np.stack([scores.logprob for scores in results]),
                "condition": np.array(names),
            }
            write_arrays(Path(out) / f"{entry['dataset']}.{entry['name']}.npz", meta, arrays)
            advance(1)
