from pathlib import Path
from typing import Annotated, TypeVar

import typer

from qkscore.errors import QKScoreError
from qkscore.files import check_outputs
from qkscore.signals import AUTO, checked_signals
from qkscore.steps import (
    SETS,
    Budget,
    Dtype,
    Gpus,
    ModelName,
    Revision,
    ShardOption,
    Signals,
    StoreFolder,
    Tap,
)
from qkscore.tasks import VIEWS, SetName

T = TypeVar("T")


def run(
    model: ModelName,
    task: Annotated[list[str], typer.Option(help="logic, choice or solutions.")],
    items: Annotated[list[Path], typer.Option(help="JSON Lines, JSON, CSV, TSV or Parquet.")],
    out: Annotated[list[Path], typer.Option(help="The .npz file to write.")],
    prompt: Annotated[
        list[str] | None, typer.Option(help="A prompt's name, or a YAML file.")
    ] = None,
    signals: Signals = None,
    revision: Revision = None,
    dtype: Dtype = "auto",
    tap: Tap = "projection",
    sets: Annotated[list[SetName] | None, SETS] = None,
    budget: Budget = 0,
    gpus: Gpus = None,
    shard: ShardOption = None,
    store: StoreFolder = None,
) -> None:
    """Score every candidate with every head.

    Give several --items, each with its --out, to score them with one load of the model; give
    --task and --prompt once, or once for each. With --sets, which names sets of a study, --items
    and --out are folders.
    """
    from qkscore.items.parsing import read_items
    from qkscore.models.checkpoints import Checkpoint
    from qkscore.models.devices import claim_gpus
    from qkscore.prompts import Prompt

    if sets:
        items = list(map(SetName.items_in, sets, _for_each(len(sets), items, "--items")))
        out = list(map(SetName.scores_in, sets, _for_each(len(sets), out, "--out")))
    if not len(items) == len(out) == len(set(out)):
        raise QKScoreError("give each --items its own --out")
    check_outputs(out, items)
    tasks = _for_each(len(items), task, "--task")
    prompts = _for_each(len(items), prompt or [""], "--prompt")
    chosen = checked_signals(signals or AUTO)
    further = [() if name.view in VIEWS else chosen for name in sets] if sets else [chosen]
    posed = [
        (read_items(path, kind), Prompt.load(kind, name), own)
        for path, kind, name, own in zip(
            items, tasks, prompts, _for_each(len(items), further, "--sets"), strict=True
        )
    ]
    checkpoint = Checkpoint.resolve(model, revision, store)
    with claim_gpus(gpus):
        from qkscore.models.extraction import ItemSet
        from qkscore.models.loading import Model
        from qkscore.models.scoring import Scorer

        scorer = Scorer(Model(checkpoint, dtype=dtype, tap=tap), budget, store)
        results = scorer([ItemSet(*item_set) for item_set in posed], shard or (0, 1))
    if not shard:
        for scores, path in zip(results, out, strict=True):
            scores.save(path)


def _for_each(count: int, values: list[T], option: str) -> list[T]:
    if len(values) not in (1, count):
        raise QKScoreError(f"give {option} once, or once for each of the {count} to score")
    return values * count if len(values) == 1 else values
