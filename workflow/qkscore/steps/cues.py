"""Save what the word-cue classifier picks, so that the audit never needs the items' text."""

from pathlib import Path

from qkscore.analysis.cues import word_cue_choices
from qkscore.files import write_json
from qkscore.items.parsing import read_items


def run(task: str, files: dict[str, str], out: str) -> None:
    write_json(
        Path(out), {name: word_cue_choices(read_items(path, task)) for name, path in files.items()}
    )
