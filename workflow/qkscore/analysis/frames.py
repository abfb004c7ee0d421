"""The files between calibration and tables."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import pandas as pd

from qkscore.files import atomic, write_text

ESTIMATE = ["n", "count", "value", "ci_low", "ci_high"]


def write_frame(path: Path, rows: Any, digits: int = 12) -> None:
    write_text(
        path,
        pd.DataFrame(rows).to_csv(index=False, float_format=f"%.{digits}g", lineterminator="\n"),
    )


def write_outcomes(path: Path, outcomes: pd.DataFrame) -> None:
    with atomic(path) as scratch:
        outcomes.to_parquet(scratch, index=False)


def read_frame(path: Path) -> pd.DataFrame:
    """Names stay text, whatever they look like, and an estimate's columns are always there."""
    names = dict.fromkeys(("setup", "variant", "calibrated_on"), str)
    frame = pd.read_csv(path, dtype=names, keep_default_na=False, na_values=[""])
    return with_columns(frame, ESTIMATE)


def with_columns(frame: pd.DataFrame, names: Iterable[str]) -> pd.DataFrame:
    """Those that it lacks are empty."""
    return frame.reindex(columns=list(dict.fromkeys([*frame.columns, *names])))
