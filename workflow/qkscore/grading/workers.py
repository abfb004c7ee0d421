"""Running a function that may never return on many inputs, on all cores."""

import multiprocessing
import os
import signal
from collections.abc import Callable, Sequence
from typing import Any

from pebble import ProcessExpired, ProcessPool

from qkscore.progress import progress

_PARENT_CHECK_S = 0.2
_INPUTS_PER_WORKER = 20  # fewer don't pay for starting one


def map_with_limit[Result](
    function: Callable[[str], Result],
    inputs: Sequence[str],
    seconds: float,
    description: str,
    cores: int | None = None,
) -> list[Result | None]:
    """The function's results, with None where it took more than `seconds` of CPU time.

    CPU time, unlike the clock's, gives the same results on a busy machine.
    """
    if not inputs:
        return []
    workers = min(cores or os.process_cpu_count() or 1, 1 + len(inputs) // _INPUTS_PER_WORKER)
    context: Any = multiprocessing.get_context("fork")
    pool = ProcessPool(workers, initializer=_follow, initargs=[os.getpid()], context=context)
    results: list[Result | None] = []
    try:
        futures = [pool.schedule(_limited, [function, text, seconds]) for text in inputs]
        with progress(description, len(inputs)) as advance:
            for future in futures:
                try:
                    results.append(future.result())
                except ProcessExpired, MemoryError:
                    results.append(None)
                advance(1)
    finally:
        pool.stop()
        pool.join()
    return results


def _limited[Result](function: Callable[[str], Result], text: str, seconds: float) -> Result:
    signal.setitimer(signal.ITIMER_PROF, seconds)  # its signal ends the process
    try:
        return function(text)
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)


def _follow(parent: int) -> None:
    """Exit when the parent is gone. A signal interrupts long arithmetic, where a thread can't."""

    def check(*_: object) -> None:
        if os.getppid() != parent:
            os._exit(1)

    signal.signal(signal.SIGPROF, signal.SIG_DFL)
    signal.signal(signal.SIGALRM, check)
    signal.setitimer(signal.ITIMER_REAL, _PARENT_CHECK_S, _PARENT_CHECK_S)
