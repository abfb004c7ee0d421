"""The GSM8K test problems whose reference solution has two steps, which a small model can solve."""

from qkscore.datasets import Parts, Recipe, gsm8k
from qkscore.datasets.published import published_rows

# The request `solve_briefly` was chosen on these, so they must not be evaluated.
PILOT = {
    32,
    181,
    185,
    194,
    237,
    334,
    370,
    462,
    481,
    485,
    549,
    558,
    612,
    630,
    720,
    752,
    891,
    1117,
    1150,
    1243,
}


def load(recipe: Recipe) -> Parts:
    ((setup, variant, items),) = gsm8k.load(recipe)
    steps = [row["answer"].count("\n") for row in published_rows(recipe)]
    yield setup, variant, [item for n, item in enumerate(items) if steps[n] == 2 and n not in PILOT]
