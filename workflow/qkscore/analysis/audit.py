"""Every method side by side on one set, and whether the heads' result is real."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from qkscore.analysis.calibration import by_head, head_name
from qkscore.analysis.methods import LINEUPS, Evidence, majority_class
from qkscore.analysis.metrics import chance, choose, estimate, hits, is_right, paired_gain
from qkscore.scores import Scores

SHUFFLES = 200
AUDITED = ("head", "ensemble", "combined")

Row = dict[str, Any]


@dataclass
class Trial:
    """One set, split. Of solutions, only problems with right and wrong ones take part."""

    evidence: Evidence

    def __post_init__(self) -> None:
        scores = self.evidence.scores
        self.lineup = LINEUPS[scores.task]
        self.calibration = self.evidence[scores.mixed & (scores.split == "calibration")]
        self.evaluated = scores.mixed & (scores.split == "evaluation")
        self.evaluation = self.evidence[self.evaluated]

    def __bool__(self) -> bool:
        return bool(len(self.calibration.scores) and len(self.evaluation.scores))

    def hits(self, method: str, items: Evidence | None = None) -> np.ndarray:
        """Where `method`, fitted on this set's calibration items, is right on `items`."""
        items = items or self.evaluation
        return hits(self.lineup.methods[method](self.calibration)(items), items.scores.label)

    @cached_property
    def best_baseline(self) -> str:
        """Chosen, like all else, on calibration items."""
        return max(self.lineup.baselines, key=lambda name: self.hits(name, self.calibration).mean())

    def methods(self) -> Iterator[Row]:
        scores = self.evaluation.scores
        yield {"method": "chance"} | estimate(chance(scores.label), scores.group)
        for name in self.lineup.methods:
            head = {"head": head_name(self.calibration.head, scores)} if "head" in name else {}
            yield {"method": name} | estimate(self.hits(name), scores.group) | head


def shuffled_best(scores: Scores) -> np.ndarray:
    """The best head's accuracy under each of many shuffles of the labels.

    A shuffle turns the labels of a whole group by the same step, so that a statement and its
    negation still have opposite ones.
    """
    choices = choose(by_head(scores))
    _, member = np.unique(scores.group, return_inverse=True)
    counts = scores.present.sum(axis=1)
    steps = (
        np.random.default_rng(0).random((SHUFFLES, member.max() + 1))[:, member] * counts
    ).astype(int)
    right = np.zeros((SHUFFLES, choices.shape[1]), np.float32)
    for place in range(scores.label.shape[1]):
        turned = is_right(((place + steps) % counts).T, scores.label).T
        right += turned.astype(np.float32) @ (choices == place).astype(np.float32)
    return np.asarray(right.max(axis=1) / len(scores), float)


def audit(
    trial: Trial, cue_choices: np.ndarray, twin: Trial | None = None, blind: Trial | None = None
) -> Iterator[Row]:
    """`twin` is the set's other variant, and `blind` the same items without their question."""
    scores = trial.evaluation.scores
    calibration = trial.calibration.scores
    rivals = {
        "guess": hits(majority_class(trial.calibration)(trial.evaluation), scores.label)
        if trial.evidence.by_place
        else chance(scores.label),
        "word_cue": is_right(cue_choices[trial.evaluated], scores.label),
        "baseline": trial.hits(trial.best_baseline),
    }

    def beats_guessing(name: str) -> bool:
        return paired_gain(rivals[name], rivals["guess"], scores.group)[1] > 0

    shuffled, cue_tells = shuffled_best(calibration), beats_guessing("word_cue")
    for method in AUDITED:
        right = trial.hits(method)
        if blind:
            # Without the question there is no cloze score, so only the heads are left.
            rivals["options_only"] = blind.hits("ensemble" if method == "combined" else method)
        gains = {name: paired_gain(right, other, scores.group) for name, other in rivals.items()}
        fitted = trial.hits(method, trial.calibration).mean()
        row: Row = {"method": method} | estimate(right, scores.group)
        row |= {name: other.mean() for name, other in rivals.items()}
        row |= dict(zip(("gain", "gain_low", "gain_high"), gains["baseline"], strict=True))
        row |= {
            "baseline_name": trial.best_baseline,
            "calibration": fitted,
            "drop": fitted - right.mean(),
        }
        if method == "head":
            row["shuffled_best"] = np.quantile(shuffled, 0.95)
            row["shuffled_p"] = ((shuffled >= fitted - 1e-6).sum() + 1) / (SHUFFLES + 1)
        if twin:
            unseen = trial.evaluation[~np.isin(scores.group, twin.calibration.scores.group)]
            row["from_other_variant"] = (
                twin.hits(method, unseen).mean() if len(unseen.scores) else np.nan
            )
        telling = {"word_cue"} if cue_tells else set()
        if blind and beats_guessing("options_only"):
            telling.add("options_only")
        yield row | {"verdict": verdict(gains, telling, row.get("shuffled_p", 0))}


def verdict(
    gains: Mapping[str, tuple[float, float, float]], telling: set[str], shuffled_p: float
) -> str:
    """The first control that the method does not clearly beat, of those that beat guessing."""
    beaten = {name for name, (_, low, _) in gains.items() if low > 0}
    if "guess" not in beaten:
        return "no better than guessing"
    if shuffled_p > 0.05:
        return "no better than shuffled labels"
    if "word_cue" in telling - beaten:
        return "no better than a word rule"
    if "options_only" in telling - beaten:
        return "as good without the question"
    if "baseline" in beaten:
        return "real, above the baseline"
    return (
        "real, below the baseline" if gains["baseline"][2] < 0 else "real, level with the baseline"
    )
