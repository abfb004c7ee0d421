"""Write docs/results.md from the cpu study's outputs, so that no number in it is typed."""

import shutil
import sys
from pathlib import Path

import jinja2
import pandas as pd

DOCS = Path(__file__).parent
TABLES, PAGES = Path("paper_tables/cpu"), Path("results/cpu/report")


def rows(name: str, where: str) -> pd.DataFrame:
    found = pd.read_csv(TABLES / f"{name}.csv").query(where)
    if found.empty:
        sys.exit(f"{name}.csv has no row where {where}")
    return found


def percent(name: str, where: str, column: str = "value") -> str:
    return f"{100 * rows(name, where)[column].item():.1f}"


def figure(name: str) -> str:
    shutil.copyfile(TABLES / f"{name}.png", DOCS / "images" / f"{name}.png")
    return f"![{name}](images/{name}.png)"


def table(name: str) -> str:
    return (PAGES / f"{name}.md").read_text(encoding="utf-8").strip()


if __name__ == "__main__":
    source = (DOCS / "results.md.j2").read_text(encoding="utf-8")
    template = jinja2.Template(source, undefined=jinja2.StrictUndefined, trim_blocks=True)
    text = template.render(rows=rows, percent=percent, figure=figure, table=table)
    (DOCS / "results.md").write_text(text + "\n", encoding="utf-8")
