"""Have a model write wrong options for the open questions of HLE."""

from pathlib import Path
from typing import Any

from qkscore.datasets.hle import WRONG_OPTIONS, questions
from qkscore.files import write_json
from qkscore.generation import Sampling
from qkscore.generation.backends import open_generator
from qkscore.generation.tasks import wrong_options


def run(model: dict[str, Any], folder: str, seed: int, out: str, max_tokens: int) -> None:
    asked = {q.id: (q.text, q.answer) for q in questions(Path(folder)) if q.wrong is None}
    writer, sampling = open_generator(model), Sampling(max_tokens, 0.7, 0.9, seed)
    options = wrong_options(asked, WRONG_OPTIONS, writer, sampling)
    given_up = len(asked) - len(options)
    note = f"{writer.name} wrote options for {len(options)} questions and gave up on {given_up}."
    write_json(
        Path(out),
        {
            "note": note,
            "given_up": given_up,
            "settings": writer.record(sampling),
            "options": options,
        },
    )
