"""Keeping Snakemake's record of what made each result true, since it decides what is current."""

import fcntl
import os
import sys
import uuid
from pathlib import Path
from typing import Any

from snakemake.jobs import Job

from qkscore.files import read_text, write_text

# Each run leaves one random name both in the study's results and beside Snakemake's record.
LAST_RUN = "last_run.txt"
RECORDED_RUNS = Path(".snakemake/last_runs")


def check_recorded(results: Path) -> None:
    """Refuse results that the record is not of, which Snakemake would take to be current."""
    mark, recorded = results / LAST_RUN, RECORDED_RUNS / results.name
    if mark.is_file() and not (recorded.is_file() and read_text(recorded) == read_text(mark)):
        sys.exit(
            f"error: {results} is not with the .snakemake folder that says what made it, as after "
            f"a copy or a restore. Put that folder back, or delete {mark} and run once with "
            "--forceall (make all again, reusing the store) or --forceall --touch (trust them)."
        )


def mark_run(results: Path) -> None:
    (results / LAST_RUN).unlink(missing_ok=True)  # so that no kill leaves two that differ
    name = uuid.uuid4().hex
    write_text(RECORDED_RUNS / results.name, name)
    write_text(results / LAST_RUN, name)


def record_no_failed_job(workflow: Any) -> None:
    """Let a job that fails keep the record of its last success, so that it is still due.

    Snakemake replaces or deletes that record. The next run would then see no change, and leave the
    earlier tables as they are. It has no setting or hook for this, so two methods are replaced.
    """
    settings = workflow.execution_settings
    postprocess, keep_metadata = Job.postprocess, settings.keep_metadata

    async def wrapped(job: Job, *args: Any, error: bool = False, **options: Any) -> None:
        settings.keep_metadata = keep_metadata and not error
        await postprocess(job, *args, error=error, **options)

    Job.postprocess = wrapped
    workflow.persistence.cleanup = lambda job: None


def lock(results: Path) -> None:
    """One run of a study at a time. Unlike Snakemake's own lock, this one ends with its process."""
    results.mkdir(parents=True, exist_ok=True)
    held = os.open(results / ".lock", os.O_CREAT | os.O_RDWR, 0o666)  # never closed
    try:
        fcntl.flock(held, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        sys.exit(f"error: another run is working in {results}")
    except OSError as error:  # some cluster file systems have no locks
        print(f"Cannot lock {results} ({error.strerror}); start no second run.", file=sys.stderr)
