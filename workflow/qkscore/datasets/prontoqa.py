"""Generated deduction problems in the style of ProntoQA-OOD (Saparov et al., 2023)."""

import random
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import cycle

from qkscore.datasets import Parts, Recipe
from qkscore.datasets.deduction import Atom, Formula, Theory, vocabulary
from qkscore.errors import QKScoreError
from qkscore.hashing import seeded
from qkscore.items import LogicItem

MAX_REPEATS = 1000
DECOY_CONCEPTS = 8  # the fewest that a proof leaves for a controlled context's idle sentences
GOAL, OTHER = "goal", "other"  # in a sentence's shape


def load(recipe: Recipe) -> Parts:
    for setup in recipe.setups:
        calibrating = (recipe.size() - (recipe.evaluation or 0) + 1) // 2
        evaluation = recipe.evaluation
        if setup.startswith("composed"):
            evaluation = recipe.options.get("evaluation_composed", evaluation)
        # Goals alternate in polarity, so the first problems and the rest are each balanced.
        problems = list(generate(setup, 2 * calibrating + (evaluation or 0), recipe.seed))
        for variant in recipe.variants:
            items = [
                replace(item, split="calibration" if number < calibrating else "evaluation")
                for number, problem in enumerate(problems)
                for item in problem[variant]
            ]
            yield setup, variant, items


def generate(setup: str, size: int, seed: int) -> Iterator[dict[str, list[LogicItem]]]:
    """Each problem's statement and its negation, in both variants, `size` items to a variant."""
    problems = _distinct_problems(setup, seed)
    count = -(-size // 2)
    for first in range(0, count, 2):
        pair = [next(problems), next(problems)]  # a positive goal and a negative one
        as_published = [theory.text() for theory, _ in pair]
        if setup.startswith("composed"):
            _make_alike(pair)
        else:
            for theory, goal in pair:
                theory.add_rule(theory.concept(), goal.negated)  # of a concept that it lacks
        for number, (theory, goal), text in zip(
            range(first, count), pair, as_published, strict=False
        ):
            yield {
                variant: [
                    LogicItem(
                        id=f"{setup}-{number}-{'true' if truth else 'false'}",
                        group=f"{setup}-{number}",
                        context=context,
                        statement=theory.fact(Formula((goal if truth else goal.negated,))),
                        answer=truth,
                    )
                    for truth in (True, False)
                ]
                for variant, context in (("paper", text), ("controlled", theory.text()))
            }


def _distinct_problems(setup: str, seed: int) -> Iterator[tuple[Theory, Atom]]:
    family, _, level = setup.rpartition("-")
    rng = seeded("prontoqa", setup, seed)
    seen: set[frozenset[object]] = set()
    for positive in cycle((True, False)):
        for _ in range(MAX_REPEATS):
            theory, goal = _problem(family, int(level), positive, rng)
            # Rewording or reordering does not make a new problem.
            if (content := frozenset([theory.name, *theory.rules, *theory.facts])) not in seen:
                break
        else:
            raise QKScoreError(f"{setup} has only about {2 * len(seen):,} distinct items")
        seen.add(content)
        yield theory, goal


def _problem(family: str, level: int, positive: bool, rng: random.Random) -> tuple[Theory, Atom]:
    if family == "composed":
        return _composed(level, positive, rng)
    theory = Theory(rng)
    hops = level if family == "modus_ponens" else 1
    chain = [theory.concept() for _ in range(hops)]
    adjective, *others = rng.sample(vocabulary()["adjectives"], 6)
    goal = Atom(adjective, positive, noun=False)
    theory.facts.append(Formula((chain[0],)))
    for narrower, wider in zip(chain, [*chain[1:], goal], strict=True):
        theory.add_rule(narrower, wider)
    for other in others[: level if family == "distractors" else 0]:
        subject = rng.choice([chain[0], theory.concept()])
        match rng.choice(["fact", "subtype", "adjective"]):
            case "fact":
                theory.facts.append(Formula((theory.concept(),)))
            case "subtype":
                theory.add_rule(subject, theory.concept())
            case _:
                theory.add_rule(subject, Atom(other, rng.random() < 0.5, noun=False))
    return theory, goal


def _composed(hops: int, positive: bool, rng: random.Random) -> tuple[Theory, Atom]:
    while True:
        theory = Theory(rng)
        goal = theory.concept()._replace(positive=positive)
        try:
            theory.prove(Formula((goal,)), hops + 1)
        except IndexError:  # the proof has used up the concepts
            continue
        if len(theory.used) >= 3 and len(theory.unused) >= DECOY_CONCEPTS:
            return theory, goal


def _make_alike(pair: list[tuple[Theory, Atom]]) -> None:
    """Give each theory an idle sentence for every shape of one that only the other has.

    Proofs of positive and negative goals differ in length, in negations and in where the goal's
    word stands. Afterwards only the links between sentences tell the two apart.
    """
    shapes = [Counter(_shapes(theory, goal)) for theory, goal in pair]
    for (theory, goal), own, other in zip(pair, shapes, shapes[::-1], strict=True):
        # The entity has some of the unused concepts and lacks the rest, so nothing conflicts.
        half = len(theory.unused) // 2
        words = {True: cycle(theory.unused[:half]), False: cycle(theory.unused[half:])}
        for *antecedent, claim in (other - own).elements():
            holding = _filled(claim, goal, words, holds=True)
            if antecedent:
                theory.rules.append((_filled(antecedent[0], goal, words, holds=False), holding))
            else:
                theory.facts.append(holding)


def _shapes(theory: Theory, goal: Atom) -> Iterator[tuple[Formula, ...]]:
    """Each rule and fact, with no more of a word than whether it is the goal's."""

    def shape(formula: Formula) -> Formula:
        atoms = (a._replace(word=GOAL if a.word == goal.word else OTHER) for a in formula.atoms)
        return formula._replace(atoms=tuple(atoms))

    for sentence in [*theory.rules, *zip(theory.facts)]:
        yield tuple(map(shape, sentence))


def _filled(
    shape: Formula, goal: Atom, words: Mapping[bool, Iterator[str]], holds: bool
) -> Formula:
    """With words that make each atom but the goal's hold of the entity, or fail to."""
    atoms = (
        atom._replace(word=goal.word if atom.word == GOAL else next(words[atom.positive == holds]))
        for atom in shape.atoms
    )
    return shape._replace(atoms=tuple(atoms))
