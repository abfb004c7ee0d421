"""Sample solutions."""

from pathlib import Path
from typing import Any

from qkscore.files import write_json
from qkscore.generation import Sampling
from qkscore.generation.backends import open_generator
from qkscore.generation.tasks import solve
from qkscore.items import write_items
from qkscore.items.parsing import read_items


def run(
    model: dict[str, Any],
    items: str,
    out: str,
    samples: int,
    step_by_step: bool,
    sampling: dict[str, Any],
    shard: tuple[int, int] | None = None,
) -> None:
    problems = read_items(Path(items) / "all.paper.jsonl", "solutions")
    writer, settings = open_generator(model), Sampling(**sampling)
    own = problems[shard[0] :: shard[1]] if shard else problems
    solved = solve(own, samples, step_by_step, writer, settings)
    if not shard:
        write_items(Path(out) / "all.paper.jsonl", solved)
        write_json(Path(out) / "settings.json", writer.record(settings))
