"""The frame that results are cut from: a row for each method on each evaluated item.

`trial` says what the method was fitted on: the set's own calibration items (`main`), those of
another `split`, a smaller `size` of them, or another set's (`transfer`). Controls and other
references, such as `chance`, are rows like any method's. docs/formats.md lists the columns.
"""

from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from qkscore.analysis.calibration import head_name
from qkscore.analysis.evidence import Evidence
from qkscore.analysis.logistic import confidence_scale, log_probabilities
from qkscore.analysis.methods import available, method_named
from qkscore.analysis.metrics import brier, chance, guess, hits, is_right
from qkscore.analysis.resampling import another_split, shuffled_best, smaller_calibrations
from qkscore.scores import Scores

CUES = ("word_cue", "named_cue")


def outcome_rows(scores: Scores, rows: np.ndarray, right: np.ndarray, **more: Any) -> pd.DataFrame:
    """`right` has a value for each of the `rows`."""
    about = {name: getattr(scores, name)[rows] for name in ("id", "group", "mixed")}
    return pd.DataFrame(about | {"right": right.astype(float)} | more)


def method_outcomes(
    evidence: Evidence, evaluated: np.ndarray, names: Collection[str] = ()
) -> Iterator[pd.DataFrame]:
    """Of each method that is available, or of those among `names`."""
    scores, rows = evidence.scores, evidence.rows
    for name in (name for name in available(evidence) if name in names or not names):
        fitted = evidence.fitted(method_named(name).fit)
        right = hits(fitted.scores, scores.label)
        more: dict[str, Any] = {"method": name, "calibration_n": len(rows)}
        if len(rows):
            scale = confidence_scale(fitted.held_out, evidence.label, evidence.group)
            shares = np.exp(log_probabilities(scale * fitted.scores[evaluated]))
            more |= {
                "confidence": shares.max(axis=1),
                "brier": brier(shares, scores.label[evaluated]),
                "calibration": right[rows].mean(),
            }
            more["calibration_groups"] = len(set(evidence.group))
        if method_named(name).one_head:
            more["head"] = head_name(fitted.rule.only_feature, scores)
        yield outcome_rows(scores, evaluated, right[evaluated], **more)


def main_outcomes(
    evidence: Evidence, cues: Mapping[str, Sequence[Any]], names: Collection[str] = ()
) -> pd.DataFrame:
    """The methods and their references, on the set's own split."""
    scores = evidence.scores
    evaluated = scores.split == "evaluation"
    frames = [
        outcome_rows(scores, evaluated, right, method=name)
        for name, right in _references(evidence, evaluated, cues)
    ]
    frame = pd.concat([*frames, *method_outcomes(evidence, evaluated, names)], ignore_index=True)
    if (best := frame.method == "head").any():
        shuffled = shuffled_best(evidence)
        as_good = (shuffled >= frame.calibration[best].iloc[0] - 1e-6).sum()
        frame.loc[best, "shuffled_best"] = np.quantile(shuffled, 0.95)
        frame.loc[best, "shuffled_p"] = (as_good + 1) / (len(shuffled) + 1)
    return frame.assign(trial="main", repeat=0)


def repeated_outcomes(
    evidence: Evidence, splits: int, sizes: bool, seed: int
) -> Iterator[pd.DataFrame]:
    """The methods on `splits` - 1 further splits and, with `sizes`, with less to calibrate on."""
    for number in range(1, splits):
        calibration = another_split(evidence.scores, seed, number)
        for frame in method_outcomes(evidence.on(calibration), ~calibration):
            yield frame.assign(trial="split", repeat=number)
    evaluated = evidence.scores.split == "evaluation"
    for calibration in smaller_calibrations(evidence, seed) if sizes else ():
        for frame in method_outcomes(evidence.on(calibration), evaluated):
            yield frame.assign(trial="size", repeat=0)


def _references(
    evidence: Evidence, evaluated: np.ndarray, cues: Mapping[str, Sequence[Any]]
) -> Iterator[tuple[str, np.ndarray]]:
    scores = evidence.scores
    label, status = scores.label[evaluated], scores.status[evaluated]
    yield "chance", chance(label)
    yield "guess", guess(label, evidence.by_place)
    for name in filter(cues.__contains__, CUES):
        yield name, is_right(np.array(cues[name])[evaluated], label)
    if scores.task == "solutions":
        yield "ceiling", (label == 1).any(axis=1)
    elif (status != "").any():  # the model reasoned, and wrote a letter itself
        yield "written", ((scores.vote[evaluated] >= 0) & (label == 1)).any(axis=1)
        yield from ((name, status[:, 0] == name) for name in ("truncated", "unparsable"))
