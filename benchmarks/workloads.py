"""Inputs to time. Real data is used where `--data-dir` has it; otherwise generated stand-ins."""

import random
import tempfile
from dataclasses import replace
from importlib import import_module
from itertools import islice
from pathlib import Path
from typing import Any

from qkscore.datasets import Recipe
from qkscore.datasets.download import fetch
from qkscore.datasets.sources import SOURCES
from qkscore.items import ChoiceItem, Item, LogicItem, Solution, SolutionsItem
from qkscore.items.splits import groups, shuffle_options
from qkscore.models.extraction import ItemSet
from qkscore.prompts import Prompt

# Name → source, setup, and items at scale 1.
WORKLOADS = {
    "ProntoQA, 1 hop": ("prontoqa", "modus_ponens-1", 200),
    "ProntoQA, 3 hops": ("prontoqa", "modus_ponens-3", 200),
    "ProntoQA, composed 5": ("prontoqa", "composed-5", 100),
    "PARARULE-Plus, depth 2": ("pararule_plus", "depth-2", 72),
    "PARARULE-Plus, depth 5": ("pararule_plus", "depth-5", 45),
    "Choice, ARC-Easy": ("arc_easy", "all", 100),
    "Choice, MMLU-Pro": ("mmlu_pro", "all", 32),
    "Solutions, 4 each": ("gsm8k_published", "all", 20),
    "Solutions, 8 each": ("gsm8k_published", "all", 10),
    "Solutions, long": ("gsm8k_published", "all", 2),
}
# Solutions to a problem, and published solutions joined to make each. GSM8K has only four, short.
REMADE = {"Solutions, 8 each": (8, 1), "Solutions, long": (4, 12)}


def workload(name: str, scale: float, seed: int, data_dir: Path | None) -> list[ItemSet]:
    source, setup, size = WORKLOADS[name]
    size = max(1, round(size * scale))
    count, joined = REMADE.get(name, (4, 1))
    drawn = size * count * joined // 4
    if SOURCES[source].folder and data_dir is None:
        items = _stand_ins(source, drawn, seed)
    else:
        items = _whole_groups(_load(source, setup, max(2, drawn), seed, data_dir), drawn, seed)
    if name in REMADE:
        items = _remade(items, count, joined)
    prompt = Prompt.load(items[0].task)
    shuffled = [shuffle_options(item) for item in items if isinstance(item, ChoiceItem)]
    return [ItemSet(part, prompt) for part in (items, shuffled) if part]


def _load(name: str, setup: str, size: int, seed: int, data_dir: Path | None) -> list[Any]:
    source = SOURCES[name]
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch) / name
        if source.folder:
            fetch(source, folder, data_dir)
        recipe = Recipe(name, source.task, [setup], ["paper"], 0, size, seed, folder)
        return list(next(import_module(f"qkscore.datasets.{source.module}").load(recipe))[2])


def _whole_groups(items: list[Item], size: int, seed: int) -> list[Item]:
    names = groups(items)
    order = random.Random(seed).sample(sorted(set(names)), len(set(names)))
    rank = {name: number for number, name in enumerate(order)}
    return [items[i] for i in sorted(range(len(items)), key=lambda i: rank[names[i]])][:size]


def _remade(items: list[Any], count: int, joined: int) -> list[Item]:
    texts = (solution.text for item in items for solution in item.solutions)
    return [
        replace(
            item,
            solutions=tuple(Solution(text="\n".join(islice(texts, joined))) for _ in range(count)),
        )
        for item in items[:: count * joined // 4]
    ]


def _stand_ins(source: str, size: int, seed: int) -> list[Item]:
    """Generated text with about the real data's lengths and sharing."""
    problems = _load("prontoqa", "modus_ponens-3", 200 * size, seed, None)[::2]
    statements = iter(problems)

    def text(sentences: int) -> str:
        return " ".join(next(statements).statement for _ in range(sentences))

    names = map(str, range(size))
    if source == "pararule_plus":
        contexts = [text(40) for _ in range(size // 9 + 1)]
        return [LogicItem(id=n, context=contexts[int(n) // 9], statement=text(1)) for n in names]
    if source == "gsm8k_published":
        return [
            SolutionsItem(
                id=n, problem=text(12), solutions=tuple(Solution(text=text(20)) for _ in range(4))
            )
            for n in names
        ]
    options, length = (4, 5) if source == "arc_easy" else (10, 12)
    return [
        ChoiceItem(id=n, question=text(length), options=tuple(text(1) for _ in range(options)))
        for n in names
    ]
