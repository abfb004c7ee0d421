"""A user's own dataset: a local file, or a Hub dataset, with a mapping of its columns."""

from pathlib import Path

from qkscore.datasets import Parts, Recipe
from qkscore.datasets.sources import ROWS
from qkscore.errors import QKScoreError
from qkscore.items.parsing import read_items


def load(recipe: Recipe) -> Parts:
    options = recipe.options
    path = Path(options["path"]) if recipe.source == "file" else recipe.folder / ROWS
    items = read_items(
        path,
        recipe.task,
        columns=options.get("columns"),
        answer_format=options.get("answer_format"),
    )
    for item in items:
        if item.answer is None and (not item.labels or None in item.labels):
            raise QKScoreError(f"{item.place}: no 'answer', which calibrating and evaluating need")
        if recipe.task == "solutions" and not item.solutions and "samples" not in options:
            raise QKScoreError(
                f"{item.place}: no solutions; give some, or set 'samples' to write them"
            )
    yield "all", "paper", items
