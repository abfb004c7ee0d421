"""Running the workflow and its commands."""

import os
import re
import shlex
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

from qkscore import cli

SNAKEMAKE = [sys.executable, "-m", "snakemake", "--cores=2"]
ONE_PROCESS = [
    *(sys.executable, str(Path(__file__).with_name("one_process.py"))),
    *("--cores=1", "--scheduler=greedy"),
]


def environment(**changes):
    """A user's, in which a study has its own store."""
    return {name: value for name, value in os.environ.items() if name != "QKSCORE_STORE"} | changes


def snakemake(folder, *arguments, check=True, program=ONE_PROCESS, **variables):
    done = subprocess.run(
        [*program, *arguments],
        cwd=folder,
        env=environment(**variables),
        text=True,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
    )
    assert (done.returncode == 0) == check, done.stdout
    return done.stdout


def planned(folder, *arguments, **variables):
    """Each job that a run would do, as its rule and then its model and dataset."""
    output = snakemake(folder, *arguments, "--dry-run", **variables)
    jobs = re.split(r"(?m)^(?:local)?rule ", output)[1:]
    return {
        " ".join([job.partition(":")[0], *re.findall(r"\b(?:model|dataset)=([^,\n]+)", wildcards)])
        for job in jobs
        for wildcards in ["".join(re.findall("wildcards: (.*)", job))]
    } - {"all"}


def commands(folder, *arguments):
    """What --printshellcmds shows."""
    output = snakemake(folder, *arguments, "--dry-run", "--printshellcmds")
    return re.findall(r"(?m)^Shell command: (.*qkscore .*)", output)


def qkscore(*words):
    """Run the command in this process, which spares it the imports."""
    cli.app(list(map(str, words)), standalone_mode=False)


def run_here(command):
    words = shlex.split(command)
    qkscore(*words[words.index("qkscore") + 1 : words.index("2>&1")])


@contextmanager
def edited(path, old, new):
    """The edited file is older than it was, as after `mv`, `cp -p` or `rsync -a`."""
    before, status = path.read_bytes(), path.stat()
    assert old.encode() in before
    path.write_bytes(before.replace(old.encode(), new.encode(), 1))
    os.utime(path, (0, 1e9))
    try:
        yield
    finally:
        path.write_bytes(before)
        os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
