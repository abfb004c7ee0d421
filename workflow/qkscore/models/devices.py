"""Giving each job on a machine GPUs of its own. Snakemake counts devices but never assigns them."""

import getpass
import os
import shutil
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path


def visible_gpus() -> list[str]:
    """The entries of CUDA_VISIBLE_DEVICES or, where it is not set, all of the machine's GPUs."""
    if (listed := os.environ.get("CUDA_VISIBLE_DEVICES")) is not None:
        names = [name.strip() for name in listed.split(",")]
        return [name for name in names if name not in ("", "-1", "NoDevFiles")]
    if not shutil.which("nvidia-smi"):
        return []
    query = ["nvidia-smi", "--query-gpu=index", "--format=csv,noheader"]
    result = subprocess.run(query, capture_output=True, text=True, check=False)
    return result.stdout.split() if result.returncode == 0 else []


@contextmanager
def claim_gpus(count: int | None) -> Iterator[None]:
    """Wait for `count` free GPUs, or all there are, and hide the rest before CUDA starts."""
    from filelock import FileLock, Timeout

    if count is None or not (names := visible_gpus()):
        yield
        return
    count = min(count, len(names))
    # Under SLURM each job numbers its own devices from zero.
    scope = os.environ.get("SLURM_JOB_ID", "local")
    folder = Path(tempfile.gettempdir()) / f"qkscore-gpus-{getpass.getuser()}-{scope}"
    while True:
        with ExitStack() as locks:
            held: list[str] = []
            for name in names:
                if len(held) < count:
                    with suppress(Timeout):
                        locks.enter_context(FileLock(folder / name.replace("/", "-"), timeout=0))
                        held.append(name)
            if len(held) == count:
                os.environ["CUDA_VISIBLE_DEVICES"] = ",".join(held)
                yield
                return
        time.sleep(1)
