"""Generated questions and word problems, easy enough for a very small model."""

import operator
import random
from collections.abc import Callable
from typing import Any

from qkscore.datasets import Parts, Recipe
from qkscore.errors import QKScoreError
from qkscore.files import RESOURCES, read_yaml
from qkscore.hashing import seeded
from qkscore.items import ChoiceItem, Item, SolutionsItem

ATTEMPTS_PER_ITEM = 50


def load(recipe: Recipe) -> Parts:
    words = read_yaml(RESOURCES / "vocabulary" / "everyday.yaml")
    make: Callable[..., Item] = _question if recipe.task == "choice" else _problem
    rng, size = seeded(recipe.source, recipe.seed), recipe.size()
    items: dict[str, Item] = {}
    for _ in range(ATTEMPTS_PER_ITEM * size):
        item = make(words, recipe.source, len(items), rng)
        items.setdefault(item.premise, item)
        if len(items) == size:
            yield "all", "paper", list(items.values())
            return
    raise QKScoreError(f"{recipe.source} can make only about {len(items)} distinct items")


def _question(words: Any, source: str, number: int, rng: random.Random) -> ChoiceItem:
    kinds = rng.sample(list(words["kinds"]), 4)
    right = number % 4
    return ChoiceItem(
        id=f"{source}-{number}",
        question=rng.choice(words["questions"]).format(
            name=rng.choice(words["names"]), kind=kinds[right]
        ),
        options=tuple(rng.choice(words["kinds"][kind]) for kind in kinds),
        answer="ABCD"[right],
    )


def _problem(words: Any, source: str, number: int, rng: random.Random) -> SolutionsItem:
    form = rng.choice(words["problems"][source])
    b, a = sorted(rng.sample(range(2, 20 if source == "sums" else 10), 2))
    return SolutionsItem(
        id=f"{source}-{number}",
        problem=form["says"].format(
            name=rng.choice(words["names"]), things=rng.choice(words["things"]), a=a, b=b
        ),
        answer=str(getattr(operator, form["operation"])(a, b)),
    )
