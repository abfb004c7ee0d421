"""Our own extension of Multi-LogiEval: every scheme, half yes and half no, each proved by z3.

Each context is asked twice: for the scheme's conclusion, and for it with one literal negated.
Every letter's polarity is drawn at random, and a decoy rule mentions that literal's activity the
other way round, so no word or match of words tells the two questions apart.
"""

import random
from collections.abc import Iterator
from functools import cache
from typing import Any, NamedTuple

import z3

from qkscore.datasets import Parts, Recipe
from qkscore.files import RESOURCES, read_yaml
from qkscore.hashing import seeded
from qkscore.items import LogicItem

LETTERS = "pqrstuv"  # the last is the decoy's


class Literal(NamedTuple):
    letter: str
    activity: str
    positive: bool

    def __format__(self, _: str) -> str:
        verb, _, rest = self.activity.partition(" ")
        return f"{verb}s {rest}" if self.positive else f"does not {self.activity}"

    @property
    def they(self) -> str:
        return self.activity if self.positive else f"do not {self.activity}"

    @property
    def a(self) -> str:
        return self._formula("a")

    @property
    def x(self) -> str:
        return self._formula("x")

    @property
    def negated(self) -> Literal:
        return self._replace(positive=not self.positive)

    def _formula(self, term: str) -> str:
        return f"({self.letter} {term})" if self.positive else f"(not ({self.letter} {term}))"


class Sentence(NamedTuple):
    form: str
    literals: tuple[Literal, ...]

    @property
    def logic(self) -> str:
        return str(_spec()["forms"][self.form]["logic"].format(*self.literals))

    def say(self, name: str, wording: int) -> str:
        wordings = _spec()["forms"][self.form]["says"]
        return str(wordings[wording % len(wordings)].format(*self.literals, name=name))


@cache
def _spec() -> Any:
    return read_yaml(RESOURCES / "vocabulary" / "multi_logieval.yaml")


def load(recipe: Recipe) -> Parts:
    size = recipe.options.get("per_scheme", 100)
    for setup in recipe.setups:
        schemes = [name for name in _spec()["schemes"] if name.count("_") + 1 == int(setup[-1])]
        yield (
            setup,
            "paper",
            [item for name in schemes for item in generate(name, size, recipe.seed)],
        )


def generate(scheme: str, size: int, seed: int) -> Iterator[LogicItem]:
    rng = seeded("multi_logieval", scheme, seed)
    contexts: set[str] = set()
    while 2 * len(contexts) < size:
        opening, premises, claims = _instance(scheme, rng)
        name = rng.choice(_spec()["names"])
        said = [premise.say(name, rng.randrange(12)) for premise in premises]
        context = " ".join([opening, *(f"{text[0].upper()}{text[1:]}." for text in said)])
        labels = entailed(premises, claims)
        if labels != [True, False]:
            raise AssertionError(f"the scheme {scheme} is not valid: {context}")
        if context in contexts:
            continue
        contexts.add(context)
        question, wording = rng.choice(_spec()["questions"]), rng.randrange(12)
        for claim, label in zip(claims, labels, strict=True):
            yield LogicItem(
                id=f"{scheme}-{len(contexts)}-{'yes' if label else 'no'}",
                context=context,
                statement=question.format(claim.say(name, wording)),
                answer=label,
            )


def _instance(scheme: str, rng: random.Random) -> tuple[str, list[Sentence], list[Sentence]]:
    opening, activities = rng.choice(list(_spec()["settings"].items()))
    meaning = {}
    for letter, activity in zip(LETTERS, rng.sample(activities, len(LETTERS)), strict=True):
        meaning[letter] = Literal(letter, activity, rng.random() < 0.5)
        meaning[f"-{letter}"] = meaning[letter].negated
    *premises, conclusion = (
        Sentence(form, tuple(meaning[name] for name in names))
        for form, *names in map(str.split, _spec()["schemes"][scheme])
    )
    pivot = rng.choice(conclusion.literals)
    twisted = tuple(x.negated if x == pivot else x for x in conclusion.literals)
    stated = next(x for premise in premises for x in premise.literals if x.letter == pivot.letter)
    premises.append(Sentence("rule", (meaning[LETTERS[-1]], stated.negated)))
    rng.shuffle(premises)
    return opening, premises, [conclusion, conclusion._replace(literals=twisted)]


def entailed(premises: list[Sentence], claims: list[Sentence]) -> list[bool]:
    """Whether each claim is proved, or else refuted by a model of the premises."""
    header = "(declare-sort Person 0) (declare-const a Person)"
    header += "".join(f"(declare-fun {letter} (Person) Bool)" for letter in LETTERS)
    formulas = z3.parse_smt2_string(
        header + "".join(f"(assert {s.logic})" for s in premises + claims)
    )
    solver = z3.SimpleSolver()
    solver.add(*formulas[: len(premises)])
    verdicts = [solver.check(z3.Not(claim)) for claim in formulas[len(premises) :]]
    if z3.unknown in verdicts:
        raise AssertionError(f"z3 could not decide {claims[0].logic}")
    return [verdict == z3.unsat for verdict in verdicts]
