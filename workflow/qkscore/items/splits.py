"""Dividing items between calibration and evaluation without letting them share text."""

import re
import unicodedata
from collections import Counter, defaultdict, deque
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import replace

from qkscore.errors import QKScoreError
from qkscore.hashing import digest, seeded
from qkscore.items import SPLITS, ChoiceItem, Item, SolutionsItem

IDLE = ("P", "Z", "Cc", "Cf")  # the Unicode categories of punctuation, spaces and invisibles
# Typeset forms of the signs that a keyboard has: dashes and the minus, apostrophes, emoji styles.
TYPED = str.maketrans(
    dict.fromkeys("\u2010\u2011\u2012\u2013\u2014\u2212", "-")
    | dict.fromkeys("`\u00b4\u02bc", "'")
    | dict.fromkeys("\ufe0e\ufe0f", "")
)
ARITHMETIC = re.compile(r"(?<=\d)[-.*/](?=\d)|-(?=\d)")  # where punctuation changes a number


def premise_hash(item: Item) -> str:
    """The same for texts that differ only in case, spacing, punctuation or Unicode form."""
    text = unicodedata.normalize("NFKC", item.premise.translate(TYPED).casefold()).casefold()
    idle = {ord(c): None for c in set(text) if unicodedata.category(c).startswith(IDLE)}
    return digest(text.translate(idle), ARITHMETIC.findall("".join(text.split())))[:16]


def groups(items: Sequence[Item], premises: Sequence[str] = ()) -> list[str]:
    """A group for each item, shared by all items linked by a `group` or by a premise.

    It is named by a hash of a premise, so that it holds no text and matches across files.
    """
    parent: dict[str, str] = {}

    def root(name: str) -> str:
        while (above := parent.get(name, name)) != name:
            parent[name] = parent.get(above, above)
            name = above
        return name

    premises = premises or [premise_hash(item) for item in items]
    for item, premise in zip(items, premises, strict=True):
        if item.group is not None:
            first, second = sorted((root(premise), root(f"group {item.group}")))
            parent[second] = first
    return [root(premise) for premise in premises]


def check_disjoint(group: Iterable[str], split: Iterable[str | None], names: Iterable[str]) -> None:
    sides: dict[str, tuple[str, str]] = {}
    for key, side, name in zip(group, split, names, strict=True):
        if side and (first := sides.setdefault(key, (side, name)))[0] != side:
            raise QKScoreError(
                f"the splits overlap: {first[1]} is for {first[0]} and {name} for {side}, "
                "but they share a context, question, problem or group"
            )


def split_items[AnyItem: Item](
    items: Sequence[AnyItem],
    calibration: float,
    evaluation: int | None,
    seed: int,
    balanced: bool = False,
) -> list[AnyItem]:
    """Draw both splits, unless the items name their own.

    `calibration` is a count or, below 1, a share. `evaluation` is a cap. Calibration takes whole
    groups. As nearly as they allow, it meets its size and has each right answer's share of all
    items or, if `balanced`, equally many of each.
    """
    names = groups(items)
    if any(item.split for item in items):
        return _given(items, names)
    wanted = max(1, round(calibration * len(items))) if calibration < 1 else int(calibration)
    members = _members(items, names, seed)
    if wanted >= len(items) or len(members) == 1:
        raise QKScoreError(
            f"a calibration size of {wanted} leaves nothing to evaluate: "
            f"there are {len(items)} items in {len(set(names))} groups"
        )
    chosen = _draw(members, wanted, balanced)
    rest = [item for group in members for item in group]
    return _marked(chosen, "calibration") + _marked(rest[:evaluation], "evaluation")


def stratify(items: Sequence[SolutionsItem], seed: int) -> list[SolutionsItem]:
    """Split graded problems anew, so that those with mixed labels get calibration's share."""
    share = sum(item.split == "calibration" for item in items) / len(items)
    members = _members(items, groups(items), seed)
    mixed = [any(len(set(item.labels)) > 1 for item in group) for group in members]
    total = min(max(1, round(share * len(members))), len(members) - 1)
    places = {True: min(total, round(share * sum(mixed)))}
    places[False] = total - places[True]
    marked = []
    for group, kind in zip(members, mixed, strict=True):
        places[kind] -= 1
        marked += _marked(group, "calibration" if places[kind] >= 0 else "evaluation")
    return marked


def split_ids(items: Sequence[Item]) -> dict[str, list[str]]:
    return {side: [item.id for item in items if item.split == side] for side in SPLITS}


def shuffle_groups[AnyItem: Item](items: Sequence[AnyItem], seed: int) -> list[AnyItem]:
    return [item for group in _members(items, groups(items), seed) for item in group]


def first_of_each[AnyItem: Item](
    items: Sequence[AnyItem], sizes: Mapping[str, int | None]
) -> list[AnyItem]:
    """The leading items of each split in `sizes`. Splits are in random order already."""
    return [
        item
        for side, size in sizes.items()
        for item in [i for i in items if i.split == side][:size]
    ]


def _given[AnyItem: Item](items: Sequence[AnyItem], names: list[str]) -> list[AnyItem]:
    if lacking := [item for item in items if not item.split]:
        raise QKScoreError(f"{lacking[0].place}: other rows have a 'split', and this one has none")
    check_disjoint(names, (item.split for item in items), (item.place for item in items))
    if len({item.split for item in items}) == 1:
        raise QKScoreError(f"every item is for {items[0].split}; both splits are needed")
    return list(items)


def _members[AnyItem: Item](
    items: Sequence[AnyItem], names: list[str], seed: int
) -> list[list[AnyItem]]:
    members = defaultdict(list)
    for item, name in zip(items, names, strict=True):
        members[name].append(item)
    shuffled = list(members.values())
    seeded("split", seed).shuffle(shuffled)
    return shuffled


def _draw[AnyItem: Item](
    members: list[list[AnyItem]], wanted: int, balanced: bool
) -> list[AnyItem]:
    """Remove groups from `members`, each time one with the answer that is furthest behind."""
    queues: dict[Hashable, deque[int]] = defaultdict(deque)
    for index, group in enumerate(members):
        for label in dict.fromkeys(map(_right_answer, group)):
            queues[label].append(index)
    # No answer gives up more than its fair part, so that evaluation keeps the rare ones too.
    allowance = max(0.5, wanted / sum(map(len, members)))
    supply = Counter(_right_answer(item) for group in members for item in group)
    chosen: list[AnyItem] = []
    counts: Counter[Hashable] = Counter()
    taken: set[int] = set()

    def lead(label: Hashable) -> tuple[bool, float]:
        if balanced:
            return counts[label] >= allowance * supply[label], counts[label]
        return False, (counts[label] + 0.5) / supply[label]

    while len(chosen) < wanted and len(taken) < len(members) - 1:
        if queues:
            label = min(queues, key=lead)
            index = queues[label].popleft()
            if not queues[label]:
                del queues[label]
            if index in taken or len(chosen) + len(members[index]) > wanted:
                continue
        else:  # no group fits the room that is left, so the smallest overfills it
            index = min(set(range(len(members))) - taken, key=lambda n: (len(members[n]), n))
        taken.add(index)
        chosen += members[index]
        counts.update(map(_right_answer, members[index]))
    members[:] = [group for index, group in enumerate(members) if index not in taken]
    return chosen


def _right_answer(item: Item) -> Hashable:
    return None if isinstance(item, SolutionsItem) else item.labels.index(True)


def _marked[AnyItem: Item](items: Iterable[AnyItem], split: str) -> list[AnyItem]:
    return [replace(item, split=split) for item in items]


def shuffle_options(item: ChoiceItem) -> ChoiceItem:
    """The item with its options in an order that depends on its id alone."""
    order = seeded("options", item.id).sample(range(len(item.options)), len(item.options))
    answer = item.answer and item.letters[order.index(item.letters.index(item.answer))]
    return replace(item, options=tuple(item.options[index] for index in order), answer=answer)
