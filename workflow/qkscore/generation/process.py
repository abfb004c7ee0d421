"""A server that lives for as long as a job needs it."""

import os
import socket
import subprocess
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress

import psutil

from qkscore.errors import QKScoreError

LOOPBACK = "127.0.0.1"


@contextmanager
def running(
    command: Sequence[str], variables: Mapping[str, str]
) -> Iterator[subprocess.Popen[bytes]]:
    """Start a server in our process group, so that whatever kills the job kills it too."""
    try:
        process = subprocess.Popen(
            command,
            stdin=subprocess.DEVNULL,
            stdout=sys.__stderr__,
            env={**os.environ, **variables},
        )
    except OSError as error:
        raise QKScoreError(f"cannot start the server {command[0]!r}: {error.strerror}") from None
    try:
        yield process
    finally:
        with suppress(psutil.NoSuchProcess):
            if process.poll() is None:
                parent = psutil.Process(process.pid)
                family = [parent, *parent.children(recursive=True)]
                parent.terminate()
                psutil.wait_procs([parent], timeout=30)
                for member in family:
                    with suppress(psutil.NoSuchProcess):
                        member.kill()
        process.wait()


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind((LOOPBACK, 0))
        return int(probe.getsockname()[1])
