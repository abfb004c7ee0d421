"""ARC-Easy (Clark et al., 2018), test split, in MosaicML's layout."""

from qkscore.datasets import Parts, Recipe
from qkscore.datasets.published import published_rows
from qkscore.items.parsing import read_items


def load(recipe: Recipe) -> Parts:
    rows = []
    for number, row in enumerate(published_rows(recipe)):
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
