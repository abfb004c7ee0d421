"""Handing settings and users' files to Snakemake so that it notices every change to them."""

import os
import re
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from qkscore.hashing import digest

LINKS = Path(".snakemake/links")


class Setting(list[Any]):
    """A param as the words of a command line: none for None, and NAME=VALUE for a mapping.

    Snakemake compares params by their repr, without their names, so it would not notice two sizes
    being swapped. This repr has the name.
    """

    def __init__(self, name: str, value: Any) -> None:
        self.name = name
        if isinstance(value, Mapping):
            self.extend(f"{key}={entry}" for key, entry in value.items())
        elif value is not None:
            self.extend(value if isinstance(value, list) else [value])

    def __repr__(self) -> str:
        return f"{self.name}={list(self)}"


def as_input(path: Path) -> str:
    """Relative where it can be, so that moving a study's folder reruns nothing.

    A file is reached by a link if its path has braces, which Snakemake takes for wildcards, or if
    it is dated in the future, for which Snakemake fails any job that reads it.
    """
    if path.is_relative_to(Path.cwd()):
        path = path.relative_to(Path.cwd())
    link = LINKS / digest(str(path))[:8] / path.name.replace("{", "(").replace("}", ")")
    unusable = re.search("[{}]", str(path)) or path.stat().st_mtime > time.time()
    if unusable and not link.is_symlink():
        link.parent.mkdir(parents=True, exist_ok=True)
        target = path if path.is_absolute() else os.path.relpath(path, link.parent.resolve())
        link.symlink_to(target)
    return str(link if link.is_symlink() else path)
