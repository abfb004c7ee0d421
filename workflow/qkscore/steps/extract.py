from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from qkscore.errors import QKScoreError
from qkscore.files import check_outputs
from qkscore.items.rows import files_in
from qkscore.signals import AUTO, checked_signals
from qkscore.steps import (
    SETS,
    Budget,
    Chat,
    Columns,
    Dtype,
    Format,
    Gpus,
    Items,
    ModelName,
    Revision,
    ShardOption,
    Shots,
    Signals,
    StoreFolder,
    Tap,
    assignments,
)
from qkscore.tasks import VIEWS, SetName


def run(
    model: ModelName,
    task: Annotated[list[str], typer.Option(help="logic, choice or solutions.")],
    items: Items,
    out: Annotated[list[Path], typer.Option(help="The .npz file to write.")],
    prompt: Annotated[
        list[str] | None, typer.Option(help="A prompt's name, or a YAML file.")
    ] = None,
    columns: Columns = None,
    answer_format: Format = None,
    seed: int = 0,
    shots: Shots = 0,
    chat: Chat = False,
    private: Annotated[
        bool, typer.Option("--private", help="Keep the examples' text out of the scores.")
    ] = False,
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

    Several --items with one --out are one dataset. With an --out for each, they are scored with
    one load of the model; give --task and --prompt once, or once for each. With --sets, which
    names sets of a study, --items and --out are folders.
    """
    from qkscore.items.examples import draw_examples, saved_examples
    from qkscore.items.parsing import read_items
    from qkscore.models.checkpoints import Checkpoint
    from qkscore.models.devices import claim_gpus
    from qkscore.prompts import Prompt

    if sets:
        folders = _for_each(len(sets), items, "--items")
        items = list(map(SetName.items_in, sets, folders, strict=True))
        out = list(map(SetName.scores_in, sets, _for_each(len(sets), out, "--out"), strict=True))
    sources = [items] if len(out) == 1 else [[path] for path in items]
    if not len(sources) == len(out) == len(set(out)):
        raise QKScoreError("give one --out, or give each --items its own --out")
    check_outputs(out, [path for source in sources for path in files_in(source)])
    tasks = _for_each(len(out), task, "--task")
    prompts = _for_each(len(out), prompt or [""], "--prompt")
    chosen = checked_signals(signals or AUTO)
    read = partial(read_items, columns=assignments(columns), answer_format=answer_format, seed=seed)
    posed = []
    for number, (source, kind, wording) in enumerate(zip(sources, tasks, prompts, strict=True)):
        examples, own = draw_examples(read(source, kind), shots, seed)
        examples = saved_examples(sets[number], folders[number], kind) if sets else examples
        further = () if sets and sets[number].view in VIEWS else chosen
        posed.append((own, Prompt.load(kind, wording).given(examples, chat), further))
    checkpoint = Checkpoint.resolve(model, revision, store)
    with claim_gpus(gpus):
        from qkscore.models.extraction import ItemSet
        from qkscore.models.loading import Model
        from qkscore.models.scoring import Scorer

        scorer = Scorer(Model(checkpoint, dtype=dtype, tap=tap), budget, store)
        results = scorer([ItemSet(*item_set) for item_set in posed], shard or (0, 1))
    if not shard:
        for scores, path in zip(results, out, strict=True):
            if private and scores.meta["prompt"].pop("examples", None):
                scores.meta["prompt"]["withheld"] = True
            scores.save(path)


def _for_each[T](count: int, values: list[T], option: str) -> list[T]:
    if len(values) not in (1, count):
        raise QKScoreError(f"give {option} once, or once for each of the {count} to score")
    return values * count if len(values) == 1 else values
