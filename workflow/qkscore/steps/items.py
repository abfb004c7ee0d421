"""Load or generate a dataset, split it, and save its sets with their split ids."""

from importlib import import_module
from pathlib import Path
from typing import Any

from qkscore.datasets import Recipe
from qkscore.datasets.sources import SOURCES
from qkscore.errors import located
from qkscore.files import read_json, write_json
from qkscore.items import write_items
from qkscore.items.parsing import SPLITS
from qkscore.items.splits import shuffle_options, split_items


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
            sets[f"{setup}.{variant}"] = {
                "available": len(items),
                "given": items[0].split is not None,
                **{side: [item.id for item in split if item.split == side] for side in SPLITS},
            }
    written = asked.options.get("wrong_options")
    note = read_json(Path(written))["note"] if written else ""
    write_json(Path(splits), {"seed": asked.seed, "note": note, "sets": sets})
