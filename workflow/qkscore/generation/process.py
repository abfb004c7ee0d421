"""A server that lives for as long as a job needs it."""

import getpass
import os
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlsplit

from filelock import FileLock

from qkscore.errors import QKScoreError
from qkscore.generation import keeper

LOOPBACK = "127.0.0.1"


@contextmanager
def serving(
    command: Sequence[str],
    variables: Mapping[str, str],
    url: str,
    answers: Callable[[], bool],
    seconds: float,
) -> Iterator[None]:
    """Start a server, and wait until it `answers` at `url`. Jobs take turns at a port."""
    lock = Path(
        tempfile.gettempdir(), f"qkscore-ports-{getpass.getuser()}", str(urlsplit(url).port)
    )
    with FileLock(lock):
        if answers():
            raise QKScoreError(
                f"another server already answers at {url}, and may have another model; "
                "stop it, or use {port} in the server's url and command"
            )
        with _running(command, variables) as process:
            _wait_for(process, answers, seconds)
            yield


@contextmanager
def _running(
    command: Sequence[str], variables: Mapping[str, str]
) -> Iterator[subprocess.Popen[bytes]]:
    process = subprocess.Popen(
        [sys.executable, "-P", keeper.__file__, *command],
        stdin=subprocess.PIPE,
        stdout=sys.__stderr__,
        env={**os.environ, **variables},
        start_new_session=True,  # the keeper must outlive whatever kills the job's group
    )
    try:
        yield process
    finally:
        process.communicate()


def _wait_for(
    process: subprocess.Popen[bytes], answers: Callable[[], bool], seconds: float
) -> None:
    deadline = time.monotonic() + seconds
    while not answers():
        if process.poll() is not None:
            raise QKScoreError(
                f"the server stopped with status {process.returncode} before it was ready; "
                "its own messages are above"
            )
        if time.monotonic() > deadline:
            raise QKScoreError(f"the server was not ready after {seconds:g} s")
        time.sleep(0.2)


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind((LOOPBACK, 0))
        return int(probe.getsockname()[1])
