"""A user's own dataset: a local file, or a Hub dataset, with a mapping of its columns."""

from dataclasses import replace
from typing import Any

from qkscore.datasets import Parts, Recipe
from qkscore.datasets.sources import WHOLE
from qkscore.errors import QKScoreError
from qkscore.hashing import seeded
from qkscore.items import SolutionsItem
from qkscore.items.parsing import read_items
from qkscore.items.solutions import gathered
from qkscore.items.splits import first_of_each, shuffle_groups

GIVEN_INDEX = "given_index"  # a solution's place in its problem before the shuffle


def load(recipe: Recipe) -> Parts:
    options = recipe.options
    path = options["path"] if recipe.source == "file" else recipe.folder / WHOLE
    items = read_items(
        path,
        recipe.task,
        columns=options.get("columns"),
        answer_format=options.get("answer_format"),
        keep=options.get("keep", ()),
        seed=recipe.seed,
    )
    yield "all", "paper", prepared(items, recipe)


def prepared(items: list[Any], recipe: Recipe) -> list[Any]:
    """Labelled items that are ready to be split."""
    if recipe.task == "solutions":
        items = [_shuffled(x, recipe.seed) for x in _problems(items, "sampled" in recipe.options)]
    for item in items:
        if item.answer is None and (not item.labels or None in item.labels):
            raise QKScoreError(f"{item.place}: no 'answer', which calibrating and evaluating need")
    if all(item.split for item in items):
        # The user's own splits may be sorted, and later steps take their leading items.
        count = int(recipe.calibration) or None
        sizes = {"calibration": count, "evaluation": recipe.evaluation}
        items = first_of_each(shuffle_groups(items, recipe.seed), sizes)
    return items


def _problems(items: list[SolutionsItem], sampled: bool) -> list[SolutionsItem]:
    """A flat file has a row for each solution, so rows with the same problem become one item."""
    if not sampled:
        for item in items:
            if not item.solutions:
                raise QKScoreError(
                    f"{item.place}: no solutions; give some, or set 'samples' to write them"
                )
        if any(solution.presumed_in for item in items for solution in item.solutions):
            from qkscore.grading.references import refuse_references

            refuse_references(items)
    return gathered(items)


def _shuffled(problem: SolutionsItem, seed: int) -> SolutionsItem:
    """So that no tie, and no control, can tell the right solution by its place in the file."""
    solutions = [
        replace(s, vote=None, further=(s.further or {}) | {GIVEN_INDEX: problem.given_index(n)})
        for n, s in enumerate(problem.solutions)
    ]
    solutions.sort(key=lambda solution: solution.text)
    seeded("solutions", problem.id, seed).shuffle(solutions)
    return replace(problem, solutions=tuple(solutions), failed=())
