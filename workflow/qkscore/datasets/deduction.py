"""Theories about one entity: growing a proof backwards from its goal, and saying it in English."""

import random
from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

from qkscore.files import RESOURCES, read_yaml


@cache
def vocabulary() -> Any:
    return read_yaml(RESOURCES / "vocabulary" / "prontoqa.yaml")


class Atom(NamedTuple):
    word: str
    positive: bool = True
    noun: bool = True

    @property
    def negated(self) -> Atom:
        return self._replace(positive=not self.positive)

    def say(self, plural: bool = False) -> str:
        word = self.word
        if self.noun:
            word = f"{word}es" if plural else f"{'an' if word[0] in 'aeiou' else 'a'} {word}"
        return word if self.positive else f"not {word}"


class Formula(NamedTuple):
    atoms: tuple[Atom, ...]
    joint: str = "and"

    @property
    def positive(self) -> bool:
        return all(atom.positive for atom in self.atoms)


class Theory:
    """Rules and facts. Each step of a proof brings fresh concepts, so none contradicts another."""

    def __init__(self, rng: random.Random) -> None:
        self.rng = rng
        self.name: str = rng.choice(vocabulary()["names"])
        self.unused: list[str] = rng.sample(vocabulary()["concepts"], len(vocabulary()["concepts"]))
        self.rules: list[tuple[Formula, Formula]] = []
        self.facts: list[Formula] = []
        self.used: set[str] = set()  # the deduction rules that the proof needs
        self._said: list[str] = []

    def concept(self) -> Atom:
        return Atom(self.unused.pop())

    def add_rule(self, antecedent: Atom, consequent: Atom) -> None:
        self.rules.append((Formula((antecedent,)), Formula((consequent,))))

    def prove(self, claim: Formula, depth: int) -> None:
        """Add what makes `claim` provable, by a proof whose longest branch has `depth` steps."""
        if depth == 0:
            self.facts.append(claim)
            return
        steps: list[Callable[[Formula, int], None]]
        if len(claim.atoms) == 1:
            steps = [self._modus_ponens, self._and_elimination, self._or_elimination]
            steps += [] if claim.positive else [self._contradiction] * 2
        elif claim.joint == "and":
            steps = [self._modus_ponens, self._and_introduction]
        else:
            steps = [self._modus_ponens, self._or_introduction]
        step = self.rng.choice(steps)
        self.used.add(step.__name__.lstrip("_"))
        step(claim, depth - 1)

    def _modus_ponens(self, claim: Formula, depth: int) -> None:
        joint = self.rng.choice([None, "and", "or"])
        antecedent = (
            self._among_fresh((self.concept(),), joint) if joint else Formula((self.concept(),))
        )
        self.rules.append((antecedent, claim))
        self.prove(antecedent, depth)

    def _and_elimination(self, claim: Formula, depth: int) -> None:
        conjunction = self._among_fresh(claim.atoms, "and")
        if depth == 0:
            self.facts.append(conjunction)
        else:  # introducing a conjunction only to take it apart again would be a detour
            self.used.add("modus_ponens")
            self._modus_ponens(conjunction, depth - 1)

    def _and_introduction(self, claim: Formula, depth: int) -> None:
        deepest = self.rng.choice(claim.atoms)
        for atom in claim.atoms:
            self.prove(Formula((atom,)), depth if atom == deepest else 0)

    def _or_introduction(self, claim: Formula, depth: int) -> None:
        self.prove(Formula((self.rng.choice(claim.atoms),)), depth)

    def _or_elimination(self, claim: Formula, depth: int) -> None:
        cases = Formula((self.concept(), self.concept()), "or")
        self.used.add("modus_ponens")  # within each case
        for case in cases.atoms:
            self.add_rule(case, claim.atoms[0])
        self.prove(cases, depth)

    def _contradiction(self, claim: Formula, depth: int) -> None:
        consequence = self.concept()
        self.used.add("modus_ponens")  # from the assumption
        self.add_rule(claim.atoms[0].negated, consequence)
        self.prove(Formula((consequence.negated,)), depth)

    def _among_fresh(self, atoms: tuple[Atom, ...], joint: str) -> Formula:
        every = [*atoms, *(self.concept() for _ in range(self.rng.randint(1, 2)))]
        self.rng.shuffle(every)
        # With a negation last, "not a wumpus and a zumpus" cannot be read in two ways.
        return Formula(tuple(sorted(every, key=lambda atom: not atom.positive)), joint)

    def text(self) -> str:
        """Shuffled rules, then facts. Rules added later leave the others as they were."""
        for rule in self.rules[len(self._said) :]:
            self._said.insert(self.rng.randint(0, len(self._said)), self._rule(*rule))
        # Concepts are drawn at random, so alphabetical order says nothing of the proof.
        return " ".join(self._said + sorted(map(self.fact, self.facts)))

    def fact(self, claim: Formula) -> str:
        if claim.positive or len(claim.atoms) == 1:
            return f"{self.name} is {_listed([atom.say() for atom in claim.atoms], claim.joint)}."
        return _listed([f"{self.name} is {atom.say()}" for atom in claim.atoms], claim.joint) + "."

    def _rule(self, antecedent: Formula, consequent: Formula) -> str:
        def say(formula: Formula, plural: bool = False) -> str:
            parts = [atom.say(plural) for atom in formula.atoms]
            return _listed(parts, formula.joint, commas=self.rng.random() < 0.5)

        if len(antecedent.atoms) > 1:
            return f"Everything that is {say(antecedent)} is {say(consequent)}."
        if self.rng.random() < 0.5:
            return f"{say(antecedent, True).capitalize()} are {say(consequent, True)}."
        opening = self.rng.choice(["Each", "Every"])
        return f"{opening} {antecedent.atoms[0].word} is {say(consequent)}."


def _listed(parts: list[str], joint: str, commas: bool = True) -> str:
    if commas and len(parts) > 2:
        return f"{', '.join(parts[:-1])}, {joint} {parts[-1]}"
    return f" {joint} ".join(parts)
