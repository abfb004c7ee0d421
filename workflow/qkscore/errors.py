"""The one exception that users are meant to read."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches

OUT_OF_MEMORY = "out of memory; give the model more GPUs, or more memory"


class QKScoreError(Exception):
    """A problem with the input or set-up. The command prints it without a traceback."""


@contextmanager
def located(place: object) -> Iterator[None]:
    """Prefix any error raised inside with the file, row or dataset that it is about."""
    try:
        yield
    except QKScoreError as error:
        raise QKScoreError(f"{place}: {error}") from error.__cause__


def unknown(kind: str, name: str, known: Iterable[str]) -> QKScoreError:
    """An error for a name that is not among `known`, with the likely spelling."""
    names = list(known)
    close = get_close_matches(name, names, n=1)
    hint = f"did you mean {close[0]!r}?" if close else f"choose from {', '.join(names)}"
    return QKScoreError(f"unknown {kind} {name!r}; {hint}")


def check_names(kind: str, names: Iterable[str], known: Iterable[str]) -> None:
    for name in names:
        if name not in known:
            raise unknown(kind, name, known)


def first_line(error: BaseException) -> str:
    """A library's error message without its pages of advice."""
    first, *rest = (str(error).strip() or type(error).__name__).splitlines()
    return f"{first} {rest[0].strip()}" if first.endswith(":") and rest else first
