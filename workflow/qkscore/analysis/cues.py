"""Rules that see only words, or a column. What they solve says nothing about a language model."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np
from sklearn.feature_extraction import DictVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler

from qkscore.items import ChoiceItem, Item, LogicItem, SolutionsItem
from qkscore.items.splits import premise_hash

NEGATIONS = {"not", "no", "never", "t", "neither", "cannot"}  # "t" is what is left of "n't"
WORD_WEIGHT = 0.2  # single words are many, and are trusted less than the few summary cues
# A word, a symbol, or one character of a script without spaces: Thai to Khmer, kana, and Han.
UNSPACED = r"\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff"
TOKEN = re.compile(rf"[^\W{UNSPACED}]+|\S")

Features = dict[str, float]
Cues = dict[str, list[int] | list[str]]


def cues_of(items: Sequence[Item], cue: str | None = None, by: str | None = None) -> Cues:
    """All that evaluation needs of the items themselves. `cue` and `by` name kept columns."""
    found: Cues = {"word_cue": word_cue_choices(items), "premise": list(map(premise_hash, items))}
    if cue:
        found["named_cue"] = named_cue_choices(items, cue)
    if by:
        found["subset"] = [item.column(by) for item in items]
    return found


def word_cue_choices(items: Sequence[Item]) -> list[int]:
    """Fit three rules on the calibration items, and give the picks of the strongest.

    One sees every cue and word, one the summary cues, and one the most telling of them all: many
    idle words would drown a weak cue. It is a control, so evaluated labels may say which is best.
    """
    features = [list(_candidates(item)) for item in items]
    rows = [row for candidates in features for row in candidates]
    labels = np.array([label for item in items for label in item.labels])
    training = np.array([item.split == "calibration" for item in items for _ in item.labels])
    if len(set(labels[training])) < 2:
        return [0] * len(items)
    vectorizer = DictVectorizer().fit([rows[index] for index in np.flatnonzero(training)])
    design, names = vectorizer.transform(rows), vectorizer.feature_names_
    constant = np.array([name.startswith(("bias", "place")) for name in names])
    summary = np.array([": " not in name for name in names])
    starts = np.cumsum([0, *map(len, features)])

    def fitted(columns: np.ndarray, weakness: float = 1) -> LogisticRegression:
        model = LogisticRegression(alpha=1 / weakness, max_iter=1000)
        return model.fit(design[training][:, columns], labels[training])

    def picks(columns: np.ndarray, weakness: float = 1) -> np.ndarray:
        values = fitted(columns, weakness).decision_function(design[:, columns])
        return np.array([part.argmax() for part in np.split(values, starts[1:-1])])

    unexplained = labels - fitted(constant).predict_proba(design[:, constant])[:, 1]
    scaled = StandardScaler(with_mean=False).fit_transform(design[training])
    telling = np.abs((unexplained[training] - unexplained[training].mean()) @ scaled) * ~constant
    one_cue = constant | (np.arange(len(names)) == telling.argmax())
    rules = picks(np.ones_like(summary)), picks(summary), picks(one_cue, WORD_WEIGHT**-2)
    evaluated = ~training[starts[:-1]]
    best = max(rules, key=lambda chosen: labels[starts[:-1] + chosen][evaluated].sum())
    return [int(place) for place in best]


def named_cue_choices(items: Sequence[Item], column: str) -> list[int]:
    """The answer most often right among the calibration items with this value, else among all."""
    counts = Counter(
        (value, place)
        for item in items
        for place, right in enumerate(item.labels)
        for value in (item.column(column), None)
        if right and item.split == "calibration"
    )
    return [
        max(
            range(len(item.labels)), key=lambda n: (counts[item.column(column), n], counts[None, n])
        )
        for item in items
    ]


def _candidates(item: Item) -> Iterator[Features]:
    if isinstance(item, LogicItem):
        cues = _statement_cues(_words(item.context), _words(item.statement))
        cues |= _bag("statement", item.statement) | _bag("context", item.context)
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
    return {
        "bias": 1,
        f"negated {negated}": 1,
        f"negated {negated}, context {negations > 0}": 1,
        f"negated {negated}, count {min(negations, 4)}": 1,
        f"negated {negated}, last word {sorted(said)}": 1,
        "overlap": _overlap(statement, context),
    }


def _answer_cues(question: str, answers: Sequence[str]) -> Iterator[Features]:
    asked = _words(question)
    lengths = np.log([len(answer) or 1 for answer in answers])
    overlaps = np.array([_overlap(_words(answer), asked) for answer in answers])
    for place, own in enumerate(answers):
        yield {
            f"place {place}": 1,
            "length": lengths[place] - lengths.mean(),
            "longest": float(lengths[place] == lengths.max()),
            "overlap": overlaps[place] - overlaps.mean(),
        } | _bag("answer", own)


def _tokens(text: str) -> list[str]:
    return TOKEN.findall(unicodedata.normalize("NFKC", text).casefold())


def _words(text: str) -> list[str]:
    return [token for token in _tokens(text) if token[0].isalnum()]


def _bag(name: str, text: str) -> Features:
    grams = [*_tokens(text), *map(" ".join, pairwise(_words(text)))]
    return {f"{name}: {gram}": WORD_WEIGHT for gram in grams}


def _overlap(words: list[str], other: list[str]) -> float:
    return len(set(words) & set(other)) / max(1, len(set(words)))
