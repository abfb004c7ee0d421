"""Cutting a table's rows and columns into parts that fit on a page."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby

Key = tuple[str, ...]  # a row's labels, or a column's headings from the top down

MAX_ROWS = 45
MAX_HEADED_ROWS = 26  # such tables have long captions
MAX_WIDTH = 95  # in characters, of small type across both columns of a paper
PADDING = 3  # between columns


def blocks_of(rows: Sequence[Key]) -> list[list[Key]]:
    return [list(block) for _, block in groupby(rows, lambda key: key[:-1][:1])]


def even_pages(rows: Sequence[Key]) -> Iterator[Sequence[Key]]:
    size = -(-len(rows) // -(-len(rows) // MAX_ROWS))
    return (rows[start : start + size] for start in range(0, len(rows), size))


def pages_of_whole_blocks(rows: Sequence[Key]) -> Iterator[Sequence[Key]]:
    """Each block takes a further row for its heading."""
    page: list[Key] = []
    for block in blocks_of(rows):
        if page and len(page + block) + len(blocks_of(page + block)) > MAX_HEADED_ROWS:
            yield page
            page = []
        page += block
    yield page


def side_by_side(widths: Mapping[Key, float], labels: float) -> Iterator[list[Key]]:
    """The columns of each part. Those under one heading stay together if a part can hold them."""
    yield from _packed(list(widths), widths, MAX_WIDTH - labels, 1)


def _packed(
    keys: list[Key], widths: Mapping[Key, float], room: float, depth: int
) -> Iterator[list[Key]]:
    part: list[Key] = []
    for _, run in groupby(keys, lambda key: key[:depth]):
        group = list(run)
        fits = len(group) == 1 or _width(group, widths) <= room
        for piece in [group] if fits else _packed(group, widths, room, depth + 1):
            if part and _width(part + piece, widths) > room:
                yield part
                part = []
            part += piece
    yield part


def _width(keys: list[Key], widths: Mapping[Key, float], depth: int = 0) -> float:
    """A heading may be wider than all that is under it."""
    if depth == len(keys[0]):
        return widths[keys[0]] + PADDING
    return sum(
        max(len(heading) + PADDING, _width(list(run), widths, depth + 1))
        for heading, run in groupby(keys, lambda key: key[depth])
    )
