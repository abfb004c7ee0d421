"""FOLIO v0.0 (Han et al., 2022): the training split's true and false rows, equally many."""

from qkscore.datasets import Parts, Recipe
from qkscore.datasets.published import published_rows
from qkscore.hashing import seeded
from qkscore.items import LogicItem


def load(recipe: Recipe) -> Parts:
    items = [
        LogicItem(
            id=f"folio-{number}",
            group=str(row["story_id"]),
            context=" ".join(filter(None, map(str.strip, row["premises"]))),
            statement=row["conclusion"].strip(),
            answer=row["label"] == "True",
        )
        for number, row in enumerate(published_rows(recipe))
        if row["label"] in ("True", "False")
    ]
    sides = [[item for item in items if item.answer == truth] for truth in (True, False)]
    rng, size = seeded("folio", recipe.seed), min(map(len, sides))
    yield "all", "paper", [item for side in sides for item in rng.sample(side, size)]
