"""Snakemake, with each job's `qkscore` command run in Snakemake's own process.

A tiny study's time goes to importing torch and pandas again for every job, and here it is spent
once. Bash still splits each command into words, so quoting counts as in a real run.
"""

import subprocess
import sys
import traceback
from types import SimpleNamespace

from snakemake.cli import main

PRINT_WORDS = 'set -euo pipefail; qkscore() { printf "%s\\0" "$@"; }; '


class Job:
    """In place of the process that Snakemake starts."""

    def __init__(self, command, **_):
        printed = subprocess.check_output(["bash", "-c", PRINT_WORDS + command], text=True)
        self.words = printed.split("\0")[:-1]

    def wait(self):
        from qkscore import cli  # the study's own copy, which its Snakefile has put on the path

        try:
            cli.app(self.words, standalone_mode=False)
        except Exception:
            traceback.print_exc()
            return 1
        return 0


if __name__ == "__main__":
    shell = sys.modules["snakemake.shell"]
    shell.sp = SimpleNamespace(**vars(subprocess) | {"Popen": Job})
    shell.shell.prefix = lambda _: None
    main()
