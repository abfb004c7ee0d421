"""Copying the workflow into a folder of the user's."""

import shutil
from pathlib import Path

from qkscore.errors import QKScoreError
from qkscore.files import PACKAGE, PROJECT

PARTS = (
    "Snakefile",
    "config",
    "envs",
    "profiles",
    "resources",
    "workflow/Snakefile",
    "workflow/report",
    "workflow/rules",
    "workflow/schemas",
)


def init(folder: Path) -> None:
    copies = {PROJECT / part: folder / part for part in PARTS} | {
        PACKAGE: folder / "workflow" / "qkscore"
    }
    if taken := [target for target in copies.values() if target.exists()]:
        raise QKScoreError(f"{taken[0]} is there already, and nothing is overwritten")
    for source, target in copies.items():
        target.parent.mkdir(parents=True, exist_ok=True)
        if source.is_dir():
            shutil.copytree(
                source, target, ignore=shutil.ignore_patterns("__pycache__", "_project")
            )
        else:
            shutil.copyfile(source, target)
