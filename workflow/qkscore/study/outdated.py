"""Tables and figures that a config no longer makes."""

from collections.abc import Iterable
from pathlib import Path


def set_aside(keep: Iterable[str], pages: Path, tables: Path, aside: Path) -> None:
    """Move away what an earlier config made, unless its name is in `keep`.

    Each table has a page, which tells it from a file that a user has put among them.
    """
    for name in {page.stem for page in pages.glob("*.html")} - set(keep):
        made = [tables / f"{name}.{ending}" for ending in ("csv", "tex", "pdf", "png")]
        made += [pages / f"{name}.{ending}" for ending in ("md", "html", "section")]
        aside.mkdir(exist_ok=True)
        for path in filter(Path.exists, made):
            path.move_into(aside)
        print(f"The config no longer makes {name}; it is now in {aside}.")
