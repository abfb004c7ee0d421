"""Tables and figures. Each has a module with `make(inputs, **options) -> Result`."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

import pandas as pd

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Cell(NamedTuple):
    text: str
    aside: str = ""  # set smaller, after the text
    bold: bool = False
    underline: bool = False
    span: int = 1


@dataclass
class Table:
    header: list[list[Cell]]
    blocks: list[list[list[Cell]]]  # rows, with a rule between blocks
    align: str  # a LaTeX letter for each column
    about: dict[str, Any] = field(default_factory=dict)  # for the template's caption
    notes: Sequence[str] = ()


@dataclass
class Result:
    frame: pd.DataFrame  # the CSV
    tables: Sequence[Table] = ()
    figure: "Figure | None" = None
