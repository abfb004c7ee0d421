"""Simulated choice and solutions items, on which the heads know no more than a control does."""

from dataclasses import dataclass, replace

import numpy as np

from qkscore.analysis.evidence import Evidence
from qkscore.items import LETTERS, ChoiceItem, Item, Solution, SolutionsItem
from qkscore.items.splits import split_items
from qkscore.scores import Scores

CALIBRATION, EVALUATION = 200, 400
SEEING = 3  # the first heads see a candidate's length, the last place, and the mark


@dataclass(frozen=True)
class Quiz:
    task: str
    options: tuple[int, ...] = (4,)  # each item has one of these numbers of candidates
    last: float = 0  # how often the right option is moved to the last place
    length: float = 0  # how much longer a right candidate is, in standard deviations
    mark: str = ""  # ends most right candidates, and few wrong ones
    baseline: float = 0  # the margin of a right candidate in each kind of log-probability
    vote: bool = False  # whether right solutions agree
    heads: tuple[int, int] = (2, 4)


QUIZZES = {
    "Choice: skewed letters, 400 heads": Quiz("choice", last=0.4, heads=(20, 20)),
    "Choice: 2 to 6 options, often the last": Quiz("choice", (2, 3, 4, 5, 6), last=0.4),
    "Choice: a full stop marks the answer": Quiz("choice", mark="."),
    "Choice: two good baselines": Quiz("choice", baseline=1),
    "Solutions: length decides": Quiz("solutions", (2, 4, 8), length=-1),
    "Solutions: the vote and log-probability": Quiz("solutions", baseline=1, vote=True),
    "Solutions: the vote and length": Quiz("solutions", length=-1, vote=True),
}


def posed(quiz: Quiz, seed: int) -> tuple[list[Item], Evidence]:
    rng = np.random.default_rng(seed)
    drawn = [_item(quiz, str(number), rng) for number in range(CALIBRATION + EVALUATION)]
    items = split_items([item for item, _ in drawn], CALIBRATION, None, seed)
    scores = Scores.blank(items, quiz.heads, {"task": quiz.task})
    absent = np.where(scores.label < 0, np.nan, 0)
    qk = (rng.standard_normal(scores.qk.shape) + absent[:, None, None]).astype(np.float32)
    for row, item in zip(qk, items, strict=True):
        seen = drawn[int(item.id)][1]
        row[0, :SEEING, : seen.shape[1]] += 10 * seen
    logprob, cloze = rng.standard_normal((2, *absent.shape)) + absent + quiz.baseline * scores.label
    signals = {"cloze": cloze} if quiz.task == "choice" else {}
    return items, Evidence.of(replace(scores, qk=qk, logprob=logprob, signals=signals))


def _item(quiz: Quiz, name: str, rng: np.random.Generator) -> tuple[Item, np.ndarray]:
    """An item, and what the seeing heads make of its candidates."""
    places = np.arange(rng.choice(quiz.options))
    answer = places[-1] if rng.random() < quiz.last else rng.choice(places)
    right = places == answer if quiz.task == "choice" else rng.random(len(places)) < 0.4
    size = rng.standard_normal(len(places)) + quiz.length * right
    marked = (rng.random(len(places)) < np.where(right, 0.7, 0.1)) & bool(quiz.mark)
    texts = [
        f"w{rng.integers(10, 50)} " + " " * int(100 * np.exp(0.3 * own)) + quiz.mark * int(ends)
        for own, ends in zip(size, marked, strict=True)
    ]
    seen = np.stack([size * np.sign(quiz.length), places == places[-1], marked])
    if quiz.task == "choice":
        question = f"Question {name}"
        item = ChoiceItem(id=name, question=question, options=tuple(texts), answer=LETTERS[answer])
        return item, seen
    votes = np.where(right & quiz.vote, right.argmax(), places).tolist()
    solutions = tuple(
        Solution(text=text, correct=correct, vote=vote)
        for text, correct, vote in zip(texts, right.tolist(), votes, strict=True)
    )
    return SolutionsItem(id=name, problem=f"Problem {name}", solutions=solutions), seen
