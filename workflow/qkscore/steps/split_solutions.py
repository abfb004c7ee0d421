from pathlib import Path

from qkscore.files import read_json, write_json
from qkscore.items import SPLITS, write_items
from qkscore.items.parsing import read_items
from qkscore.items.splits import first_of_each, split_ids, stratify
from qkscore.items.verdicts import verdict_items
from qkscore.steps import Option
from qkscore.tasks import WHOLE, SetName


def run(
    items: Option[Path],
    drawn: Option[Path],
    verified: Option[int],
    out: Option[Path],
    splits: Option[Path],
) -> None:
    """Settle the split of graded problems, and pose those to verify as true-or-false items."""
    problems, first_draw = read_items(items, "solutions"), read_json(drawn)
    if "ids" not in first_draw["sets"][str(WHOLE)]:
        problems = stratify(problems, first_draw["seed"])
    write_json(splits, {"seed": first_draw["seed"], "ids": split_ids(problems)})
    write_items(WHOLE.items_in(out), problems)
    for view, sides in (("self_check", ["evaluation"]), ("forced", SPLITS)):
        chosen = first_of_each(problems, dict.fromkeys(sides, verified))
        write_items(SetName(view=view).items_in(out), verdict_items(chosen))
