"""A program that runs a server, and ends it with all its workers once the job is gone.

The job holds this program's standard input open, so even a job that is killed outright closes it.
"""

import os
import signal
import subprocess
import sys
from collections.abc import Sequence
from contextlib import suppress
from select import select

import psutil

GRACE_SECONDS = 30


def keep(command: Sequence[str]) -> int:
    """Returns the server's exit status, as a shell gives it."""
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(128 + signal.SIGTERM))
    try:
        server = subprocess.Popen(command, stdin=subprocess.DEVNULL, process_group=0)
    except OSError as error:
        sys.exit(f"cannot start the server {command[0]!r}: {error.strerror}")
    try:
        while server.poll() is None and not select([sys.stdin], [], [], 0.1)[0]:
            pass
    finally:
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        _stop(server)
    return server.returncode if server.returncode >= 0 else 128 - server.returncode


def _stop(server: subprocess.Popen[bytes]) -> None:
    """Its group has the workers that outlive it, and its children those that left the group."""
    workers = []
    with suppress(psutil.NoSuchProcess):
        workers = psutil.Process(server.pid).children(recursive=True)
    with suppress(ProcessLookupError, PermissionError, subprocess.TimeoutExpired):
        os.killpg(server.pid, signal.SIGTERM)
        server.wait(GRACE_SECONDS)
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(server.pid, signal.SIGKILL)
    for worker in workers:
        with suppress(psutil.Error):
            worker.kill()
    server.wait()


if __name__ == "__main__":
    sys.exit(keep(sys.argv[1:]))
