"""MMLU-Pro (Wang et al., 2024), test split."""

from qkscore.datasets import Parts, Recipe
from qkscore.datasets.sources import ROWS
from qkscore.items.parsing import read_items
from qkscore.items.rows import read_rows


def load(recipe: Recipe) -> Parts:
    rows = []
    for _, row in read_rows(recipe.folder / ROWS):
        options = list(row["options"])
        while options[-1] == "N/A":  # padding up to ten options
            options.pop()
        # The letter is what the authors score by; one row's answer_index disagrees with it.
        rows.append(row | {"id": row["question_id"], "options": options})
    yield "all", "paper", read_items(rows, "choice", answer_format="letter")
