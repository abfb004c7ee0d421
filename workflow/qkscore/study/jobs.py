"""What each job reads and the `qkscore` command that it runs."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

from qkscore.hashing import source_files


class Job(NamedTuple):
    inputs: list[str]  # data and code alike, so that a change to either runs it again
    arguments: list[str]


def step(name: str, inputs: Iterable[object], /, *code: str, **spec: Any) -> Job:
    """Call `qkscore.steps.<name>.run(**spec)`. `code` names modules that it loads by name."""
    files = listed([*inputs, *source_files(f"steps.{name}", *code)])
    return Job(files, ["step", name, json.dumps(spec)])


def listed(files: Iterable[object]) -> list[str]:
    """Sorted, and relative where they can be, so that moving a study's folder reruns nothing."""
    here = f"{Path.cwd()}/"
    return sorted({str(file).removeprefix(here) for file in files})
