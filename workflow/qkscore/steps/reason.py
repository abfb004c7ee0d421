from pathlib import Path

from qkscore.files import write_json
from qkscore.generation import Sampling
from qkscore.generation.backends import generator_from
from qkscore.items import write_items
from qkscore.items.parsing import read_items
from qkscore.items.splits import first_of_each
from qkscore.prompts import Prompt
from qkscore.steps import GeneratorFile, Gpus, Option, ShardOption, StoreFolder
from qkscore.tasks import WHOLE, SetName
from qkscore.writing import reason

SHUFFLED = SetName(view="shuffled")


def run(
    generator: GeneratorFile,
    items: Option[Path],
    prompt: Option[Path],
    max_tokens: Option[int],
    out: Option[Path],
    calibration: Option[int | None] = None,
    evaluation: Option[int | None] = None,
    gpus: Gpus = None,
    shard: ShardOption = None,
    store: StoreFolder = None,
) -> None:
    """Have a model reason about multiple-choice questions, in both orders of their options."""
    sizes = {"calibration": calibration, "evaluation": evaluation}
    given, shuffled = (
        first_of_each(read_items(name.items_in(items), "choice"), sizes)
        for name in (WHOLE, SHUFFLED)
    )
    asked, sampling = given + shuffled, Sampling(max_tokens)
    if shard:
        asked = asked[shard.number :: shard.total]
    with generator_from(generator, gpus, store) as write:
        reasoned = reason(asked, Prompt.load("choice", prompt), write, sampling)
        if not shard:
            write_items(WHOLE.items_in(out), reasoned[: len(given)])
            write_items(SHUFFLED.items_in(out), reasoned[len(given) :])
            write_json(out / "settings.json", write.record(sampling))
