"""Drawing the solved examples of a few-shot prompt."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from qkscore.errors import QKScoreError
from qkscore.hashing import seeded
from qkscore.items import Item
from qkscore.items.parsing import read_items
from qkscore.items.splits import groups, premise_hash
from qkscore.tasks import SetName


def draw_examples[AnyItem: Item](
    items: Sequence[AnyItem], shots: int, seed: int
) -> tuple[list[AnyItem], list[AnyItem]]:
    """The examples, with their answers as even as can be, and the items that are left.

    An example's whole group is set aside, so that no split can evaluate what a prompt has shown.
    """
    if not shots:
        return [], list(items)
    if shots < 0 or items[0].task == "solutions":
        raise QKScoreError("'shots' must be a number of examples, for the logic or choice task")
    names, rng = groups(items), seeded("examples", seed)
    pool = [n for n, item in enumerate(items) if True in item.labels and item.split != "evaluation"]
    rng.shuffle(pool)
    chosen: list[int] = []
    shown: Counter[int] = Counter()
    while pool and len(chosen) < shots:
        chosen.append(min(pool, key=lambda n: shown[items[n].labels.index(True)]))
        shown[items[chosen[-1]].labels.index(True)] += 1
        pool = [n for n in pool if names[n] != names[chosen[-1]]]
    used = {names[n] for n in chosen}
    rest = [item for item, name in zip(items, names, strict=True) if name not in used]
    if len(chosen) < shots or not rest:
        raise QKScoreError(
            f"{shots} shots need as many groups of labelled items that are not for evaluation, "
            "and some items beside them"
        )
    rng.shuffle(chosen)
    return [items[n] for n in chosen], rest


def refuse_shown(items: Sequence[Item], examples: Sequence[Item]) -> None:
    """A prompt file's own examples may be among the items, which drawn ones never are."""
    shown = set(map(premise_hash, examples))
    for item in (item for item in items if shown and premise_hash(item) in shown):
        raise QKScoreError(f"{item.place}: an example of the prompt gives this item away")


def saved_examples(name: SetName, folder: Path, task: str) -> list[Item]:
    """Those that a study drew for a set, if it drew any."""
    path = name.examples_in(folder)
    return read_items(path, task) if path.is_file() else []
