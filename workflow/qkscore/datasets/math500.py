"""MATH-500 (Hendrycks et al., 2021; split by Lightman et al., 2023)."""

from qkscore.datasets import Parts, Recipe
from qkscore.datasets.sources import ROWS
from qkscore.items.parsing import read_items


def load(recipe: Recipe) -> Parts:
    yield (
        "all",
        "paper",
        read_items(
            recipe.folder / ROWS, "solutions", columns={"id": "unique_id", "solutions": "`[]`"}
        ),
    )
