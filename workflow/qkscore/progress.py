"""Progress with time remaining: a bar on a terminal, a line now and then in a log."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta

from rich.console import Console
from rich.markup import escape
from rich.progress import MofNCompleteColumn, Progress

LOG_INTERVAL_S = 15


def notice(message: str) -> None:
    """Say how the input was read, apart from any results."""
    print(message, file=sys.stderr)


@contextmanager
def progress(description: str, total: int) -> Iterator[Callable[[int], None]]:
    """Yield a function to call with the number of steps just finished."""
    console = Console(stderr=True)
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    with Progress(
        *columns,
        console=console,
        transient=True,
        redirect_stdout=False,
        speed_estimate_period=600,
        disable=not console.is_terminal,
    ) as bar:
        task = bar.add_task(escape(description), total=total)
        logged = time.monotonic()

        def advance(steps: int) -> None:
            nonlocal logged
            bar.advance(task, steps)
            if bar.disable and time.monotonic() - logged > LOG_INTERVAL_S:
                logged = time.monotonic()
                state = bar.tasks[0]
                done = "#" * int(state.percentage / 5)
                line = f"{description} [{done:<20}] {state.completed:.0f}/{total}"
                if state.time_remaining is not None:
                    line += f", {timedelta(seconds=state.time_remaining)} left"
                console.out(line, highlight=False)

        yield advance
