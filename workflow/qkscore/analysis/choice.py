"""Accuracy and permutation accuracy of the baseline and the best head (Think, Tables 1 and 2)."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from qkscore.analysis.calibration import best_head, by_head, head_name
from qkscore.analysis.metrics import chance, estimate, hits
from qkscore.scores import Scores


def choice_results(given: Scores, shuffled: Scores) -> Iterator[dict[str, Any]]:
    """The two hold the same items in the same order. Each gets a best head of its own."""
    (first, head), (second, second_head) = _hits(given), _hits(shuffled)
    evaluation = given.evaluation
    for method, right in first.items():
        heads = {"head": head, "shuffled_head": second_head} if method == "qk" else {}
        for metric, outcomes in (("accuracy", right), ("permutation", right & second[method])):
            yield (
                {"method": method, "metric": metric} | estimate(outcomes, evaluation.group) | heads
            )
    odds = chance(evaluation.label)
    for metric, outcomes in (("accuracy", odds), ("permutation", odds**2)):
        yield {"method": "chance", "metric": metric} | estimate(outcomes, evaluation.group)
    if "written" in first:
        for status in ("truncated", "unparsable"):
            rate = estimate(evaluation.status[:, 0] == status, evaluation.group)
            yield {"method": "written", "metric": status} | rate


def _hits(scores: Scores) -> tuple[dict[str, np.ndarray], str]:
    calibration, evaluation = scores.calibration, scores.evaluation
    head = best_head(by_head(calibration), calibration.label)
    found = {
        "baseline": hits(evaluation.logprob, evaluation.label),
        "qk": hits(by_head(evaluation)[:, head], evaluation.label),
    }
    if (evaluation.status != "").any():
        found["written"] = ((evaluation.vote >= 0) & (evaluation.label == 1)).any(axis=1)
    return found, head_name(head, scores)
