"""ARC-Easy (Clark et al., 2018), test split, in MosaicML's layout."""

from qkscore.datasets import Parts, Recipe
from qkscore.datasets.sources import SOURCES
from qkscore.items.parsing import read_items
from qkscore.items.rows import read_rows


def load(recipe: Recipe) -> Parts:
    (name,) = SOURCES["arc_easy"].files
    rows = []
    for number, (_, row) in enumerate(read_rows(recipe.folder / name)):
        options = list(dict.fromkeys(row["choices"]))  # short rows were padded with a repeat
        rows.append(
            {
                "id": f"arc-{number}",
                "question": row["query"].removeprefix("Question: "),
                "options": options,
                "answer": options.index(row["choices"][row["gold"]]),
            }
        )
    yield "all", "paper", read_items(rows, "choice", answer_format="index0")
