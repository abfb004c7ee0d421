from pathlib import Path

from qkscore.generation.backends import generator_from
from qkscore.grading.grade import grade
from qkscore.items import write_items
from qkscore.steps import GeneratorFile, Gpus, Option, StoreFolder


def run(
    generator: GeneratorFile,
    items: Option[Path],
    out: Option[Path],
    gpus: Gpus = None,
    store: StoreFolder = None,
) -> None:
    """Have a model fill in each solution's "correct"."""
    with generator_from(generator, gpus, store) as judge:
        write_items(out, grade(items, judge=judge))
