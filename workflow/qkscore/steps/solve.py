from pathlib import Path

from qkscore.files import write_json
from qkscore.generation import Sampling
from qkscore.generation.backends import generator_from
from qkscore.items import write_items
from qkscore.items.parsing import read_items
from qkscore.steps import GeneratorFile, Gpus, Option, ShardOption, StoreFolder
from qkscore.tasks import WHOLE
from qkscore.writing import SOLUTION_TOKENS, solve


def run(
    generator: GeneratorFile,
    items: Option[Path],
    request: Option[str],
    samples: Option[int],
    temperature: Option[float],
    top_p: Option[float],
    seed: Option[int],
    out: Option[Path],
    max_tokens: Option[int | None] = None,
    gpus: Gpus = None,
    shard: ShardOption = None,
    store: StoreFolder = None,
) -> None:
    """Sample solutions. --request names a text in resources/requests.yaml."""
    problems = read_items(WHOLE.items_in(items), "solutions")
    if shard:
        problems = problems[shard.number :: shard.total]
    with generator_from(generator, gpus, store) as write:
        sampling = Sampling(max_tokens or write.room(SOLUTION_TOKENS), temperature, top_p, seed)
        solved = solve(problems, samples, request, write, sampling)
        if not shard:
            write_items(WHOLE.items_in(out), solved)
            write_json(out / "settings.json", write.record(sampling))
