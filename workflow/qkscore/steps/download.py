from dataclasses import replace
from pathlib import Path

from qkscore.datasets.download import fetch
from qkscore.datasets.sources import SOURCES
from qkscore.steps import Option, assignments


def run(
    source: Option[str],
    out: Option[Path],
    hub: Option[list[str] | None] = None,
    data_dir: Option[Path | None] = None,
) -> None:
    """Fetch a source's files. --hub has the id=…, split=… and so on of a user's Hub dataset."""
    known = replace(SOURCES[source], hub=assignments(hub)) if hub else SOURCES[source]
    fetch(known, out, data_dir.expanduser() if data_dir else None)
