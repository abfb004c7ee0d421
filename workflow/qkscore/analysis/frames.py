"""The CSV files between calibration and tables."""

from pathlib import Path
from typing import Any

import pandas as pd

from qkscore.files import write_text

ESTIMATE = ["n", "count", "value", "ci_low", "ci_high"]


def write_frame(path: Path, rows: Any, digits: int = 12) -> None:
    write_text(
        path,
        pd.DataFrame(rows).to_csv(index=False, float_format=f"%.{digits}g", lineterminator="\n"),
    )


def read_frame(path: Path) -> pd.DataFrame:
    """Names stay text, whatever they look like, and an estimate's columns are always there."""
    frame = pd.read_csv(path, dtype={"calibrated_on": str}, keep_default_na=False, na_values=[""])
    return frame.reindex(columns=list(dict.fromkeys([*frame.columns, *ESTIMATE])))
