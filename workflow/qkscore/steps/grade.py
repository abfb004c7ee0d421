"""Grade solutions, settle their split, and pose those to verify as true-or-false items."""

from pathlib import Path
from typing import Any

from qkscore.files import read_json, write_json
from qkscore.generation.backends import open_generator
from qkscore.grading.grade import grade
from qkscore.items import write_items
from qkscore.items.splits import first_of_each, split_ids, stratify
from qkscore.items.verdicts import verdict_items


def run(
    items: str, splits: str, model: dict[str, Any] | None, verified: int, out: str, settled: str
) -> None:
    problems = grade(
        Path(items) / "all.paper.jsonl", judge=open_generator(model) if model else None
    )
    drawn = read_json(Path(splits))
    if "ids" not in drawn["sets"]["all.paper"]:
        problems = stratify(problems, drawn["seed"])
    write_json(Path(settled), {"seed": drawn["seed"], "ids": split_ids(problems)})
    write_items(Path(out) / "all.paper.jsonl", problems)
    for view, sides in (("self_check", ["evaluation"]), ("forced", ["calibration", "evaluation"])):
        chosen = first_of_each(problems, dict.fromkeys(sides, verified))
        write_items(Path(out) / f"all.{view}.jsonl", verdict_items(chosen))
