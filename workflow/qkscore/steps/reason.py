"""Have a model reason about multiple-choice questions, in both orders of their options."""

from pathlib import Path
from typing import Any

from qkscore.files import write_json
from qkscore.generation import Sampling
from qkscore.generation.backends import open_generator
from qkscore.generation.tasks import reason
from qkscore.items import write_items
from qkscore.items.parsing import read_items
from qkscore.items.splits import first_of_each
from qkscore.prompts import Prompt

FILES = ("all.paper.jsonl", "all.shuffled.jsonl")


def run(
    model: dict[str, Any],
    items: str,
    out: str,
    max_tokens: int,
    calibration: int | None = None,
    evaluation: int | None = None,
    shard: tuple[int, int] | None = None,
) -> None:
    sizes = {"calibration": calibration, "evaluation": evaluation}
    asked = [
        item
        for name in FILES
        for item in first_of_each(read_items(Path(items) / name, "choice"), sizes)
    ]
    writer, sampling = open_generator(model), Sampling(max_tokens)
    own = asked[shard[0] :: shard[1]] if shard else asked
    reasoned = reason(own, Prompt.load("choice", "reasoning"), writer, sampling)
    if not shard:
        half = len(reasoned) // 2
        for name, part in zip(FILES, (reasoned[:half], reasoned[half:]), strict=True):
            write_items(Path(out) / name, part)
        write_json(Path(out) / "settings.json", writer.record(sampling))
