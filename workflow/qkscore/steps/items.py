from importlib import import_module
from pathlib import Path
from typing import Annotated, Any

import typer

from qkscore.datasets import Recipe
from qkscore.datasets.sources import ORIGIN, SOURCES
from qkscore.errors import located
from qkscore.files import read_json, write_json
from qkscore.items import Item, write_items
from qkscore.items.examples import draw_examples
from qkscore.items.splits import premise_hash, shuffle_options, split_ids, split_items
from qkscore.steps import Option, assignments
from qkscore.tasks import TASKS, SetName


def run(
    dataset: Option[str],
    source: Option[str],
    task: Option[str],
    setups: Option[list[str]],
    variants: Option[list[str]],
    seed: Option[int],
    out: Option[Path],
    splits: Option[Path],
    calibration: Option[float] = Recipe.calibration,
    evaluation: Option[int | None] = None,
    download: Option[Path | None] = None,
    file: Option[list[Path] | None] = None,
    wrong_options: Option[Path | None] = None,
    columns: Option[list[str] | None] = None,
    answer_format: Option[str | None] = None,
    by: Option[str | None] = None,
    cue: Option[str | None] = None,
    sampled: Annotated[bool, typer.Option("--sampled", help="A model will solve it.")] = False,
    shots: Option[int] = 0,
    per_scheme: Option[int | None] = None,
    evaluation_composed: Option[int | None] = None,
) -> None:
    """Load or generate a dataset, split it, and save its sets and their split ids."""
    particular = {
        "path": file,
        "wrong_options": wrong_options,
        "columns": assignments(columns),
        "answer_format": answer_format,
        "keep": [name for name in (by, cue) if name],
        "sampled": sampled,
        "per_scheme": per_scheme,
        "evaluation_composed": evaluation_composed,
    }
    options = {key: value for key, value in particular.items() if value}
    folder = download or Path()
    recipe = Recipe(source, task, setups, variants, calibration, evaluation, seed, folder, options)
    load = import_module(f"qkscore.datasets.{SOURCES[source].module}").load
    sets = {}
    with located(f"dataset {dataset}"):
        for setup, variant, items in load(recipe):
            name = SetName(setup, variant)
            examples, items = draw_examples(items, shots, seed)
            if examples:
                write_items(name.examples_in(out), examples)
            split = split_items(items, calibration, evaluation, seed, SOURCES[source].balanced)
            write_items(name.items_in(out), split)
            if "shuffled" in TASKS[task].views:
                write_items(SetName(setup, "shuffled").items_in(out), map(shuffle_options, split))
            settled = not TASKS[task].graded or items[0].split is not None
            sets[str(name)] = _record(split, len(items), settled)
    noted = [wrong_options, download / ORIGIN if download else None]
    note = " ".join(read_json(path)["note"] for path in noted if path).strip()
    write_json(splits, {"seed": seed, "note": note, "sets": sets})


def _record(split: list[Item], available: int, settled: bool) -> dict[str, Any]:
    ids = split_ids(split)
    sizes = {"available": available} | {side: len(names) for side, names in ids.items()}
    if not settled:
        return {"sizes": sizes}  # which problem goes where is settled after grading
    premises = {side: sorted({premise_hash(i) for i in split if i.split == side}) for side in ids}
    return {"sizes": sizes, "ids": ids, "premises": premises}
