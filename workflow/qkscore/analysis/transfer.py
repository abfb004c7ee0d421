"""Methods of the heads, fitted on one set and read on another: other data, or another model."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from qkscore.analysis.calibration import head_name
from qkscore.analysis.evidence import Evidence
from qkscore.analysis.methods import METHODS, OF_QK_ALONE, available, mean_by_place
from qkscore.analysis.metrics import hits
from qkscore.analysis.outcomes import outcome_rows
from qkscore.analysis.rules import Rule
from qkscore.errors import QKScoreError
from qkscore.scores import Scores


@dataclass(frozen=True)
class Rules:
    """All that is needed of the source, whose scores can then be let go."""

    rules: dict[str, Rule]
    seen: np.ndarray  # the groups that they were fitted on
    heads: str

    @classmethod
    def of(cls, source: Evidence, names: Iterable[str] = ()) -> Self:
        usable = [name for name in names or OF_QK_ALONE if name in available(source)]
        rules = {name: source.fitted(METHODS[name].fit).rule for name in usable}
        return cls(rules, source.group, _heads_of(source.scores))

    def outcomes(self, target: Scores, source_name: str) -> Iterator[pd.DataFrame]:
        """On the target's evaluation items, less any that the rules have seen."""
        if _heads_of(target) != self.heads:
            raise QKScoreError(
                f"{source_name} has {self.heads} and the target {_heads_of(target)}, "
                "so no head can be carried over"
            )
        rows = (target.split == "evaluation") & ~np.isin(target.group, self.seen)
        for name, rule in self.rules.items():
            right = hits(_carried(rule, target), target.label)[rows]
            head = head_name(rule.only_feature, target) if METHODS[name].one_head else None
            frame = outcome_rows(target, rows, right, method=name, head=head, source=source_name)
            yield frame.assign(trial="transfer", repeat=0)


def rules_for(
    evaluated: np.ndarray,
    source: Scores,
    names: Iterable[str] = (),
    premises: np.ndarray | None = None,
) -> Rules:
    """Fitted without any group that has an `evaluated` premise, which two datasets may share.

    `premises` are the source's items' own, where its groups have several.
    """
    shared = np.isin(source.group if premises is None else premises, evaluated)
    usable = (source.split == "calibration") & ~np.isin(source.group, source.group[shared])
    return Rules.of(Evidence.of(source, calibration=usable), names)


def _carried(rule: Rule, target: Scores) -> np.ndarray:
    """Offsets fit one number of options. For another, each place is centred, without labels."""
    if len(rule.offsets) in (0, target.label.shape[1]):
        return rule(target)
    values = replace(rule, offsets=np.empty(0))(target)
    values -= np.nanmean(values, axis=1, keepdims=True)
    rows = target.split == "calibration"
    return np.asarray(values - mean_by_place(values[rows], target.present[rows]))


def _heads_of(scores: Scores) -> str:
    return f"{len(scores.layers)} layers of {scores.qk.shape[2]} heads"
