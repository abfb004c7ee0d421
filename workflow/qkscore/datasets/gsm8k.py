"""GSM8K (Cobbe et al., 2021): the test problems, alone or with the authors' model solutions."""

from qkscore.datasets import Parts, Recipe
from qkscore.datasets.published import published_rows
from qkscore.hashing import seeded
from qkscore.items.parsing import read_items

SYSTEMS = ("6b_finetuning", "6b_verification", "175b_finetuning", "175b_verification")


def load(recipe: Recipe) -> Parts:
    rows = []
    for number, row in enumerate(published_rows(recipe)):
        solutions = [
            {"text": row[system]["solution"], "correct": row[system]["is_correct"]}
            for system in SYSTEMS
            if system in row
        ]
        # In the file, a solution's place tells which system wrote it, and so how good it is.
        seeded("gsm8k", number, recipe.seed).shuffle(solutions)
        answer = row.get("ground_truth", row.get("answer")).split()[-1].replace(",", "")
        rows.append(
            {
                "id": f"gsm8k-{number}",
                "problem": row["question"],
                "answer": answer,
                "solutions": solutions,
            }
        )
    yield "all", "paper", read_items(rows, "solutions")
