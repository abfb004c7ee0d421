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
    span: int = 1  # a row of one cell that spans the table is a heading


@dataclass
class Table:
    header: list[list[Cell]]
    blocks: list[list[list[Cell]]]  # rows, with a rule between blocks
    align: str  # a LaTeX letter for each column
    about: dict[str, Any] = field(default_factory=dict)  # for the template's caption
    notes: Sequence[str] = ()

    @property
    def texts(self) -> list[str]:
        """Its headings, labels and values in order, so that a caption can ask what is there."""
        rows = [*self.header, *(row for block in self.blocks for row in block)]
        return list(dict.fromkeys(cell.text for row in rows for cell in row))

    @property
    def asides(self) -> str:
        """All that is set smaller, run together."""
        return "".join(cell.aside for block in self.blocks for row in block for cell in row)


@dataclass
class Result:
    frame: pd.DataFrame  # the CSV
    tables: Sequence[Table] = ()
    figure: Figure | None = None
