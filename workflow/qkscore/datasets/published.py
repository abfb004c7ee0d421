"""Reading a source that is published as one file."""

from typing import Any

from qkscore.datasets import Recipe
from qkscore.datasets.sources import SOURCES
from qkscore.items.rows import read_rows


def published_rows(recipe: Recipe) -> list[Any]:
    (name,) = SOURCES[recipe.source].files
    return [row for _, row in read_rows(recipe.folder / name)]
