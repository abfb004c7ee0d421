"""Fetch a dataset's files."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from qkscore.datasets.download import fetch
from qkscore.datasets.sources import SOURCES


def run(source: str, hub: dict[str, Any] | None, data_dir: str | None, out: str) -> None:
    known = replace(SOURCES[source], hub=hub) if hub else SOURCES[source]
    fetch(known, Path(out), Path(data_dir).expanduser() if data_dir else None)
