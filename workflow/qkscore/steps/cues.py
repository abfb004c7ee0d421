from pathlib import Path

from qkscore.analysis.cues import word_cue_choices
from qkscore.files import write_json
from qkscore.items.parsing import read_items
from qkscore.steps import Option, Sets


def run(items: Option[Path], sets: Sets, task: Option[str], out: Option[Path]) -> None:
    """Save what the word-cue classifier picks, so that the audit never needs the items' text."""
    picks = {str(name): word_cue_choices(read_items(name.items_in(items), task)) for name in sets}
    write_json(out, picks)
