"""A classifier that sees only words. What it can solve says nothing about a language model."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np
from sklearn.feature_extraction import DictVectorizer
from sklearn.linear_model import LogisticRegression

from qkscore.items import ChoiceItem, Item, LogicItem, SolutionsItem

NEGATIONS = {"not", "no", "never", "t", "neither", "cannot"}  # "t" is what is left of "n't"
WORD_WEIGHT = 0.2  # single words are many, and are trusted less than the few summary cues

Features = dict[str, float]


def word_cue_choices(items: Sequence[Item]) -> list[int]:
    """Fit on the calibration items, and pick a candidate for every item."""
    features = [list(_candidates(item)) for item in items]
    rows = [row for candidates in features for row in candidates]
    labels = np.array([label for item in items for label in item.labels])
    training = np.array([item.split == "calibration" for item in items for _ in item.labels])
    if len(set(labels[training])) < 2:
        return [0] * len(items)
    vectorizer = DictVectorizer().fit([rows[index] for index in np.flatnonzero(training)])
    design = vectorizer.transform(rows)
    model = LogisticRegression(max_iter=1000).fit(design[training], labels[training])
    ends = np.cumsum([len(candidates) for candidates in features])
    return [int(part.argmax()) for part in np.split(model.decision_function(design), ends[:-1])]


def _candidates(item: Item) -> Iterator[Features]:
    if isinstance(item, LogicItem):
        cues = _statement_cues(_words(item.context), _words(item.statement))
        yield cues
        yield {name: -value for name, value in cues.items()}
    elif isinstance(item, ChoiceItem):
        yield from _answer_cues(f"{item.context or ''} {item.question}", item.options)
    elif isinstance(item, SolutionsItem):
        yield from _answer_cues(item.problem, [solution.text for solution in item.solutions])


def _statement_cues(context: list[str], statement: list[str]) -> Features:
    negated = bool(NEGATIONS & set(statement))
    negations = sum(word in NEGATIONS for word in context)
    # How the context says the statement's last word: negated, plain, both or not at all.
    said = {
        bool(NEGATIONS & set(context[max(0, n - 2) : n]))
        for n, word in enumerate(context)
        if [word] == statement[-1:]
    }
    return (
        {
            "bias": 1,
            f"negated {negated}": 1,
            f"negated {negated}, context {negations > 0}": 1,
            f"negated {negated}, count {min(negations, 4)}": 1,
            f"negated {negated}, last word {sorted(said)}": 1,
            "overlap": _overlap(statement, context),
        }
        | _bag("statement", statement)
        | _bag("context", context)
    )


def _answer_cues(question: str, answers: Sequence[str]) -> Iterator[Features]:
    asked = _words(question)
    words = [_words(answer) for answer in answers]
    lengths = np.log([len(answer) for answer in answers])
    overlaps = np.array([_overlap(own, asked) for own in words])
    for place, own in enumerate(words):
        yield {
            f"place {place}": 1,
            "length": lengths[place] - lengths.mean(),
            "longest": float(lengths[place] == lengths.max()),
            "overlap": overlaps[place] - overlaps.mean(),
        } | _bag("answer", own)


def _words(text: str) -> list[str]:
    return re.findall(r"\w+", text.casefold())


def _bag(name: str, words: list[str]) -> Features:
    return {f"{name}: {gram}": WORD_WEIGHT for gram in [*words, *map(" ".join, pairwise(words))]}


def _overlap(words: list[str], other: list[str]) -> float:
    return len(set(words) & set(other)) / max(1, len(set(words)))
