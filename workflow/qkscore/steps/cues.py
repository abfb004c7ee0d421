from pathlib import Path

from qkscore.analysis.cues import cues_of
from qkscore.files import write_json
from qkscore.items.parsing import read_items
from qkscore.steps import Option, Sets


def run(
    items: Option[Path],
    sets: Sets,
    task: Option[str],
    out: Option[Path],
    cue: Option[str | None] = None,
    by: Option[str | None] = None,
) -> None:
    """Save what rules without a model pick, so that evaluation never needs the items' text."""
    found = {str(name): cues_of(read_items(name.items_in(items), task), cue, by) for name in sets}
    write_json(out, found)
