"""Load or generate a dataset, split it, and save its sets with their split ids."""

from importlib import import_module
from pathlib import Path
from typing import Any

from qkscore.datasets import Recipe
from qkscore.datasets.sources import ORIGIN, SOURCES
from qkscore.errors import located
from qkscore.files import read_json, write_json
from qkscore.items import Item, write_items
from qkscore.items.splits import premise_hash, shuffle_options, split_ids, split_items


def run(name: str, recipe: dict[str, Any], folder: str, out: str, splits: str) -> None:
    asked = Recipe(**recipe, folder=Path(folder))
    load = import_module(f"qkscore.datasets.{SOURCES[asked.source].module}").load
    sets = {}
    with located(f"dataset {name}"):
        for setup, variant, items in load(asked):
            split = split_items(items, asked.calibration, asked.evaluation, asked.seed)
            write_items(Path(out) / f"{setup}.{variant}.jsonl", split)
            if asked.task == "choice":
                write_items(Path(out) / f"{setup}.shuffled.jsonl", map(shuffle_options, split))
            sets[f"{setup}.{variant}"] = _record(split, len(items), items[0].split is not None)
    notes = [asked.options.get("wrong_options"), Path(folder) / ORIGIN]
    note = " ".join(read_json(Path(p))["note"] for p in notes if p and Path(p).is_file())
    write_json(Path(splits), {"seed": asked.seed, "note": note, "sets": sets})


def _record(split: list[Item], available: int, given: bool) -> dict[str, Any]:
    ids = split_ids(split)
    sizes = {"available": available} | {side: len(names) for side, names in ids.items()}
    if split[0].task == "solutions" and not given:
        return {"sizes": sizes}  # which problem goes where is settled after grading
    premises = {side: sorted({premise_hash(i) for i in split if i.split == side}) for side in ids}
    return {"sizes": sizes, "ids": ids, "premises": premises}
