"""What a model's jobs ask for. None of it changes a result, so none of it causes a rerun."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

DEFAULTS = {"gpus": 1, "threads": 4, "mem_mb": 16000, "runtime": 240, "budget": 0}
RESOURCE_KEYS = (*DEFAULTS, "max_gpus")
LIBRARIES_MB = 500


def request(entry: Mapping[str, Any], name: str, attempt: int) -> int:
    """Memory, minutes and GPUs grow with each attempt."""
    value = int(entry.get(name, DEFAULTS[name]))
    if name == "gpus":
        return max(value, min(value * attempt, int(entry.get("max_gpus", 2 * value))))
    return value if name in ("budget", "threads") else value * attempt


def analysis_mb(folders: Iterable[str], copies: int = 2) -> int:
    """For the largest scores file of the first folder and, beside it, of any one other."""
    own, *others = (
        max((path.stat().st_size for path in Path(folder).iterdir()), default=0)
        for folder in folders
    )
    return LIBRARIES_MB + copies * (own + max(others, default=0)) // 10**6


def local_threads(entry: Mapping[str, Any], cores: int, gpus: int) -> int:
    """The job's share of this machine: that of its GPUs, or without any, all of it."""
    wanted = request(entry, "gpus", 1)
    return max(1, cores * min(wanted, gpus) // gpus) if wanted and gpus else cores
