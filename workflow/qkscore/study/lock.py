"""One run of a study at a time. Unlike Snakemake's own lock, this one ends with its process."""

import fcntl
import os
import sys
from pathlib import Path


def lock_study(root: str) -> None:
    Path(root).mkdir(parents=True, exist_ok=True)
    held = os.open(Path(root) / ".lock", os.O_CREAT | os.O_RDWR, 0o666)  # never closed
    try:
        fcntl.flock(held, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        sys.exit(f"error: another run is working in {root}")
    except OSError as error:  # some cluster file systems have no locks
        print(f"Cannot lock {root} ({error.strerror}); start no second run.", file=sys.stderr)
