"""Forward chaining over PARARULE-Plus contexts, where what cannot be derived is false."""

import re
from typing import NamedTuple

from qkscore.errors import QKScoreError

World = dict[str, set[str]]  # what holds of each entity

_CONDITIONAL = re.compile(r"If some(?:one|thing) (.+) then (?:they|it) (.+)")
_UNIVERSAL = re.compile(r"(?:All )?(\w+) (?:people|animals) are (\w+)")
_FACT = re.compile(r"(.+?) (is \w+|\w+ the .+)")


class Rule(NamedTuple):
    needs: frozenset[str]
    lacks: frozenset[str]
    gives: str


def readings(context: str) -> list[World]:
    """What follows under two readings of a rule's "not", which differ where rules form a loop.

    The first checks "not" against the stated facts, and so derives all that any order of firing
    could. The second checks it against all of that, and so derives only what every order would.
    """
    facts, rules = parse(context)
    eager = {entity: _closure(known, rules, known) for entity, known in facts.items()}
    return [
        eager,
        {entity: _closure(known, rules, eager[entity]) for entity, known in facts.items()},
    ]


def parse(context: str) -> tuple[World, list[Rule]]:
    facts: World = {}
    rules = []
    for sentence in filter(None, map(str.strip, context.split("."))):
        if match := _CONDITIONAL.fullmatch(sentence):
            conditions = [_property(part) for part in match[1].split(" and ")]
            lacks = {part[4:] for part in conditions if part.startswith("not ")}
            needs = {part for part in conditions if not part.startswith("not ")}
            rules.append(Rule(frozenset(needs), frozenset(lacks), _property(match[2])))
        elif match := _UNIVERSAL.fullmatch(sentence):
            rules.append(Rule(frozenset([match[1].lower()]), frozenset(), match[2]))
        elif match := _FACT.fullmatch(sentence):
            facts.setdefault(match[1], set()).add(_property(match[2]))
        else:
            raise QKScoreError(f"cannot read the sentence {sentence!r}")
    return facts, rules


def _property(phrase: str) -> str:
    return phrase.removeprefix("is ").removeprefix("are ")


def _closure(facts: set[str], rules: list[Rule], blocking: set[str]) -> set[str]:
    known = set(facts)
    usable = [rule for rule in rules if not rule.lacks & blocking]
    while new := {rule.gives for rule in usable if rule.needs <= known} - known:
        known |= new
    return known
