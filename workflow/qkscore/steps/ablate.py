from pathlib import Path

import numpy as np

from qkscore.analysis.ablation import conditions
from qkscore.analysis.frames import read_frame
from qkscore.analysis.heads import calibration_matrix
from qkscore.items.examples import saved_examples
from qkscore.items.parsing import read_items
from qkscore.items.splits import first_of_each
from qkscore.models.checkpoints import Checkpoint
from qkscore.models.devices import claim_gpus
from qkscore.progress import progress
from qkscore.prompts import Prompt
from qkscore.scores import FORMAT_VERSION, write_arrays
from qkscore.steps import Budget, Gpus, Option, Sets, StoreFolder
from qkscore.tasks import SetName


def run(
    model: Option[str],
    sets: Sets,
    datasets: Option[list[str]],
    items: Option[list[Path]],
    heads: Option[list[Path]],
    prompts: Option[list[Path]],
    chats: Option[list[int]],
    sizes: Option[list[int]],
    draws: Option[int],
    seed: Option[int],
    out: Option[Path],
    evaluation: Option[int | None] = None,
    dtype: Option[str] = "auto",
    budget: Budget = 0,
    gpus: Gpus = None,
    store: StoreFolder = None,
) -> None:
    """Read the baseline with the best heads, and random ones, switched off.

    --datasets, --items, --heads, --prompts and --chats (1 or 0) have a value for each of --sets.
    """
    with claim_gpus(gpus), progress("Ablating sets", len(sets)) as advance:
        from qkscore.models.ablation import ablate
        from qkscore.models.cache import recall_heads
        from qkscore.models.extraction import ItemSet
        from qkscore.models.loading import Model

        loaded = Model(Checkpoint.resolve(model, store=store), dtype=dtype)
        recall_heads(loaded, store)
        layers = loaded.heads.layers
        every = zip(sets, datasets, items, heads, prompts, chats, strict=True)
        for order, (name, dataset, folder, accuracies, prompt, chat) in enumerate(every):
            chosen = conditions(_calibration_accuracy(accuracies, name), sizes, draws, seed)
            silenced = [[divmod(n, loaded.heads.count) for n in indices] for _, indices in chosen]
            own = read_items(name.items_in(folder), "logic")
            evaluated = first_of_each(own, {"evaluation": evaluation})
            examples = saved_examples(name, folder, "logic")
            item_set = ItemSet(evaluated, Prompt.load("logic", prompt).given(examples, bool(chat)))
            results = ablate(loaded, item_set, silenced, budget, store)
            meta = {
                "format": "qkscore.ablation",
                "format_version": FORMAT_VERSION,
                "heads": [
                    [(layers[layer].number, head) for layer, head in some] for some in silenced
                ],
                "order": order,
                **loaded.identity,
                "dataset": dataset,
                "setup": name.setup,
                "variant": name.view,
            }
            arrays = {key: getattr(results[0], key) for key in ("id", "label", "group")} | {
                "logprob": np.stack([scores.logprob for scores in results]),
                "condition": np.array([condition for condition, _ in chosen]),
            }
            write_arrays(out / f"{dataset}.{name}.npz", meta, arrays)
            advance(1)


def _calibration_accuracy(heads: Path, name: SetName) -> np.ndarray:
    frame = read_frame(heads)
    (accuracy,) = calibration_matrix(
        frame[(frame.setup == name.setup) & (frame.variant == name.view)]
    )
    return np.asarray(accuracy)
