"""PARARULE-Plus (Bao et al., 2022), as published and with its negation cue removed."""

import random
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from qkscore.datasets import Parts, Recipe
from qkscore.datasets.closed_world import readings
from qkscore.datasets.sources import SOURCES
from qkscore.errors import located
from qkscore.hashing import seeded
from qkscore.items import LogicItem
from qkscore.items.rows import read_rows


def load(recipe: Recipe) -> Parts:
    for setup in recipe.setups:
        (path,) = (name for name in SOURCES["pararule_plus"].files if f"Depth{setup[-1]}/" in name)
        published: list[LogicItem] = []
        controlled: list[LogicItem] = []
        for place, row in read_rows(recipe.folder / path):
            with located(place):
                questions = list(_questions(row))
                published += questions
                controlled += _controlled(questions, seeded("pararule", row["id"], recipe.seed))
        for variant in recipe.variants:
            yield setup, variant, published if variant == "paper" else controlled


def _questions(row: Any) -> Iterator[LogicItem]:
    for question in row["questions"]:
        yield LogicItem(
            id=question["id"],
            context=row["context"].strip(),
            statement=question["text"].strip(),
            answer=question["label"] == "true",
        )


def _controlled(questions: list[LogicItem], rng: random.Random) -> Iterator[LogicItem]:
    """Beside each true claim, the same claim of an entity for which it is false.

    With both negated, each pair of polarity and label comes once, and no adjective tells the
    label. A claim is used only if every reading of the rules' "not" agrees on it.
    """
    worlds = readings(questions[0].context)
    false_of: dict[str, list[str]] = {}
    for item in questions:
        subject, _, adjective = item.statement.rstrip(".").partition(" is ")
        if adjective.startswith("not ") or not all(adjective in w[subject] for w in worlds):
            continue
        if adjective not in false_of:
            false_of[adjective] = [
                e for e in worlds[0] if not any(adjective in w[e] for w in worlds)
            ]
            rng.shuffle(false_of[adjective])
        if not false_of[adjective]:
            continue
        for holds, entity in ((True, subject), (False, false_of[adjective].pop())):
            for negation in ("", "not "):
                yield replace(
                    item,
                    id=f"{item.id}-{'holds' if holds else 'fails'}{'-negated' if negation else ''}",
                    statement=f"{entity} is {negation}{adjective}.",
                    answer=holds != bool(negation),
                )
