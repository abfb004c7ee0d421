"""Datasets. Each module turns a `Recipe` into items; `sources` says what there is to know of it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from qkscore.errors import QKScoreError
from qkscore.items import Item

Parts = Iterator[tuple[str, str, Sequence[Item]]]  # setup, variant, items


@dataclass(frozen=True)
class Recipe:
    """A dataset's config entry, less what does not shape its items."""

    source: str
    task: str
    setups: Sequence[str] = ("all",)
    variants: Sequence[str] = ("paper",)
    calibration: float = 0.4
    evaluation: int | None = None
    seed: int = 0
    folder: Path = Path()  # of its downloaded files
    options: Mapping[str, Any] = field(default_factory=dict)  # keys particular to the source

    def size(self) -> int:
        """How many items a generator must make."""
        if self.evaluation is None:
            raise QKScoreError("a generated dataset needs an 'evaluation' size")
        if self.calibration < 1:
            return round(self.evaluation / (1 - self.calibration))
        return int(self.calibration) + self.evaluation
