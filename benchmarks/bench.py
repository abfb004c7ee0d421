"""What the steps share. A step takes a `Bench`, and yields a row of results for each workload."""

import math
import tempfile
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np

from qkscore.models import fusion
from qkscore.models.extraction import ItemSet
from qkscore.models.loading import Model
from qkscore.models.scoring import Scorer
from qkscore.signals import AUTO
from workloads import workload

Row = dict[str, Any]


@dataclass
class Bench:
    model: Model
    load_plain: Callable[[], Any]
    scratch: Path
    scale: float
    rounds: int
    seed: int
    data_dir: Path | None
    works: Sequence[str]
    rivals: Sequence[str]

    @cached_property
    def plain(self) -> Any:
        return self.load_plain()

    def sets(self, name: str, share: float = 1) -> list[ItemSet]:
        return workload(name, self.scale * share, self.seed, self.data_dir)

    def empty_store(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self.scratch))

    def extract(self, sets: Sequence[ItemSet], signals: tuple[str, ...] = (AUTO,)) -> np.ndarray:
        scorer = Scorer(self.model, store=self.empty_store())
        results = scorer([one._replace(signals=signals) for one in sets])
        return np.concatenate(
            [np.moveaxis(s.qk, 3, 1)[s.present].reshape(s.present.sum(), -1) for s in results]
        )

    def short_and_long(self, work: Callable[[], Any]) -> dict[str, Callable[[], Any]]:
        """`work` as a short job does it, and with the compiled layers of a long one."""
        device = self.model.network.device.type
        return {
            name: patch.dict(fusion.REPAYING_WORK, {device: least})(lambda: work())
            for name, least in (("qkscore", math.inf), ("qkscore, compiled", 0))
        }


def ratios(work: str, unit: str, rates: Mapping[str, float]) -> Row:
    """Each of our rates over the fastest peer's."""
    fastest = max(rate for name, rate in rates.items() if not name.startswith("qkscore"))
    ours = {name: rate for name, rate in rates.items() if name.startswith("qkscore")}
    return {"work": work, "unit": unit, **rates} | {
        name.replace("qkscore", "ratio"): rate / fastest for name, rate in ours.items()
    }
