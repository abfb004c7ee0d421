import sys
from collections import Counter
from pathlib import Path
from typing import Annotated

import typer

from qkscore.files import check_outputs
from qkscore.items.rows import files_in
from qkscore.steps import Columns, Items, assignments


def run(
    items: Items,
    out: Annotated[Path, typer.Option(help="The .jsonl file to write.")],
    columns: Columns = None,
    judge: Annotated[str | None, typer.Option(help="A model to judge free-form answers.")] = None,
    regrade: Annotated[
        bool, typer.Option("--regrade", help="Replace the labels that are there.")
    ] = False,
    timeout: Annotated[float, typer.Option(min=0.1, help="CPU seconds for one answer.")] = 5.0,
    cores: Annotated[int | None, typer.Option(min=1, help="Use at most this many.")] = None,
) -> None:
    """Fill in each solution's "correct"."""
    from qkscore.generation.backends import open_generator
    from qkscore.grading.grade import grade
    from qkscore.items import write_items

    check_outputs([out], files_in(items))
    generator = open_generator({"name": judge, "checkpoint": judge}) if judge else None
    problems = grade(
        items,
        columns=assignments(columns),
        judge=generator,
        regrade=regrade,
        timeout=timeout,
        cores=cores,
    )
    write_items(out, problems)
    counts = Counter(
        "right" if s.correct else "wrong" if s.status == "answered" else s.status
        for problem in problems
        for s in problem.solutions
    )
    print(", ".join(f"{count} {name}" for name, count in counts.most_common()), file=sys.stderr)
