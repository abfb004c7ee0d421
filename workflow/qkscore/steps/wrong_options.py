from pathlib import Path

from qkscore.datasets.hle import WRONG_OPTIONS, questions
from qkscore.files import write_json
from qkscore.generation import Sampling
from qkscore.generation.backends import generator_from
from qkscore.steps import GeneratorFile, Gpus, Option, StoreFolder
from qkscore.writing import OPTION_TOKENS, wrong_options


def run(
    generator: GeneratorFile,
    download: Option[Path],
    seed: Option[int],
    out: Option[Path],
    max_tokens: Option[int | None] = None,
    gpus: Gpus = None,
    store: StoreFolder = None,
) -> None:
    """Have a model write wrong options for the open questions of HLE."""
    asked = {q.id: (q.text, q.answer) for q in questions(download) if q.wrong is None}
    with generator_from(generator, gpus, store) as write:
        room = max_tokens or write.room(OPTION_TOKENS)
        sampling = Sampling(room, temperature=0.7, top_p=0.9, seed=seed)
        options = wrong_options(asked, WRONG_OPTIONS, write, sampling)
        settings = write.record(sampling)
    given_up = len(asked) - len(options)
    note = f"{write.name} wrote options for {len(options)} questions and gave up on {given_up}."
    write_json(out, {"note": note, "given_up": given_up, "settings": settings, "options": options})
