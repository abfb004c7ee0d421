"""The commit that each of a study's Hub models was at when the study first used it.

Snakemake deletes a pin before it makes it again, so this is kept in a file that is no output.
"""

import re
from pathlib import Path

from qkscore.files import read_json, write_json


def read_commits(path: Path) -> dict[str, str]:
    """Without folders, whose revisions follow their files."""
    kept = read_json(path) if path.is_file() else {}
    return {key: value for key, value in kept.items() if not re.fullmatch(r"local-\w+", value)}


def commit_key(model: str, revision: str | None) -> str:
    return f"{model}@{revision or 'main'}"


def adopt_pin(path: Path, pin: Path, revision: str | None) -> None:
    """Take over the pin of a study that was made before these files were kept."""
    stands_for_itself = re.fullmatch("[0-9a-f]{40}", revision or "")
    if pin.is_file() and not path.is_file() and not stands_for_itself:
        pinned = read_json(pin)
        write_json(path, {commit_key(pinned["model"], revision): pinned["revision"]})
