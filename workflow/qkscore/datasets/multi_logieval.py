"""The first-order part of Multi-LogiEval (Patel et al., 2024), as published."""

from qkscore.datasets import Parts, Recipe
from qkscore.datasets.sources import SOURCES
from qkscore.files import read_json
from qkscore.items.parsing import read_items


def load(recipe: Recipe) -> Parts:
    for setup in recipe.setups:
        names = [name for name in SOURCES["multi_logieval"].files if f"/d{setup[-1]}_Data/" in name]
        paths = [recipe.folder / name for name in names]
        rows = [
            sample | {"id": f"{path.stem}-{sample['id']}", "scheme": path.stem}
            for path in paths
            for sample in read_json(path)["samples"]
        ]
        items = read_items(rows, "logic", columns={"statement": "question"}, keep=["scheme"])
        yield setup, "paper", items
