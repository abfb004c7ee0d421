"""What became of the solutions, shown under the tables that rest on their labels."""

from collections.abc import Iterator

import pandas as pd

from qkscore.tables import Table
from qkscore.tables.grid import cells, grids


def grading_tables(rates: pd.DataFrame) -> Iterator[Table]:
    shown = cells(rates).assign(grading=True)
    shown["method"] = shown.method.replace({"timeout": "timed out"}).str.capitalize()
    counts = shown[shown.method == "Right"]
    shown = pd.concat(
        [counts.assign(method="Solutions", text=counts.n.map("{:,.0f}".format)), shown]
    )
    return grids(shown, {"model": "Model", "title": "Data"}, ["method"], ["grading"])
