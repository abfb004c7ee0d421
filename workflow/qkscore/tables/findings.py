"""The audit in words: one sentence for each model and dataset.

A sentence speaks only of audited methods, whose verdicts are corrected for all of them having been
tried. Of several sets it reports the median one, since the best would flatter.
"""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import pandas as pd

from qkscore.analysis.audit import TOO_LITTLE
from qkscore.analysis.frames import with_columns
from qkscore.analysis.metrics import MIN_GROUPS
from qkscore.tables.grid import percent, set_names
from qkscore.tables.method_names import in_words

REAL = {
    "real, above the baseline": "above",
    "real, within noise of the baseline": "level",
    "real, below the baseline": "below",
}
STANDINGS = [*REAL.values(), "failed", "untested"]  # from best to worst
READ = ["n", "value", "head", "baseline_name", "baseline", "gain", "gain_low", "gain_high"]
READ += ["heads_add", "heads_add_low", "heads_add_high"]


@dataclass(frozen=True)
class Outcome:
    """One audited method on one set."""

    row: dict[str, Any]

    def __getattr__(self, column: str) -> Any:
        if column not in self.row:
            raise AttributeError(column)
        return self.row[column]

    @property
    def tested(self) -> bool:
        return bool(self.verdict != TOO_LITTLE)

    @property
    def standing(self) -> str:
        return REAL.get(self.verdict, "failed" if self.tested else "untested")

    @property
    def method_name(self) -> str:
        return in_words(self.method) + (f" {self.head}" if pd.notna(self.head) else "")

    @property
    def gain_text(self) -> str:
        return _points(self.gain, self.gain_low, self.gain_high)


class AuditedSet(list[Outcome]):
    """The audited methods of one set."""

    @cached_property
    def best(self) -> Outcome:
        """By verdict, then by accuracy."""
        return min(self, key=lambda one: (STANDINGS.index(one.standing), -one.value))

    @property
    def sentence(self) -> str:
        """Without its capital, since it may follow the set's name."""
        best = self.best
        if not best.tested:
            return (
                f"there is too little data for a verdict, which takes {MIN_GROUPS} {_items(best)} "
                f"to calibrate on and {MIN_GROUPS} to evaluate, where a group of related ones "
                "counts once."
            )
        top, rival = max(self, key=lambda one: one.value), ""
        if top.value > best.value:
            rival = (
                f" More accurate is {top.method_name}, at {percent(top.value)}%, but its verdict "
                f"is “{top.verdict}”."
            )
        if best.verdict in REAL:
            opening = f"{best.method_name} has the best verdict of {len(self)} audited methods"
        else:
            opening = (
                f"none of {len(self)} audited methods passes, and the most accurate is "
                f"{best.method_name}"
            )
        added = "".join(
            " Adding the heads to all other signals gives "
            f"{_points(one.heads_add, one.heads_add_low, one.heads_add_high)}."
            for one in self
            if pd.notna(one.heads_add_low)
        )
        return (
            f"{opening}: {percent(best.value)}% on {best.n:,.0f} {_items(best)}, {best.gain_text} "
            f"against the strongest baseline ({in_words(best.baseline_name)}, "
            f"{percent(best.baseline)}%), with the verdict “{best.verdict}”.{rival}{added}"
        )


@dataclass(frozen=True)
class Finding:
    """Of one model on one dataset."""

    model: str
    dataset: str
    title: str
    sets: list[AuditedSet]

    @classmethod
    def of(cls, rows: pd.DataFrame) -> Self:
        sets = [
            AuditedSet(map(Outcome, own.to_dict("records")))
            for _, own in rows.groupby(["setup", "variant"], sort=False)
        ]
        first = rows.iloc[0]
        return cls(first.model, first.dataset, first.title, sets)

    @property
    def counts(self) -> Counter[str]:
        """How many sets have each standing, by their best method."""
        return Counter(own.best.standing for own in self.sets)

    @property
    def standing(self) -> str:
        """The one that its tested sets share, if they do."""
        found = set(self.counts) - {"untested"} or {"untested"}
        return found.pop() if len(found) == 1 else "mixed"

    @property
    def headline(self) -> str:
        if len(self.sets) == 1 or self.standing == "untested":
            return str(self.sets[0].best.verdict)
        return f"above the baseline in {self.counts['above']} of {len(self.sets)} sets"

    @property
    def sentence(self) -> str:
        tested = [own for own in self.sets if own.best.tested]
        if len(self.sets) == 1 or not tested:
            text = self.sets[0].sentence
            return text[0].upper() + text[1:]
        median = sorted(tested, key=lambda own: own.best.gain)[(len(tested) - 1) // 2]
        return (
            f"An audited method is real and above the baseline in {self.counts['above']} of "
            f"{len(self.sets)} sets{self._breakdown()}; in the set with the median gain "
            f"({median.best.name}), {median.sentence}"
        )

    def _breakdown(self) -> str:
        """A result that holds as published, and not once controlled, must show as that."""
        total = Counter(own.best.variant for own in self.sets)
        above = Counter(own.best.variant for own in self.sets if own.best.standing == "above")
        parts = [f"{name}: {above[name]} of {total[name]}" for name in total if len(total) > 1]
        if untested := self.counts["untested"]:
            parts.append(f"{untested} with too little data")
        return f" ({', '.join(parts)})" if parts else ""


def findings_of(audited: pd.DataFrame) -> list[Finding]:
    """From the rows of the audit, with their verdicts."""
    rows = with_columns(audited, READ).assign(name=set_names(audited))
    return [Finding.of(own) for _, own in rows.groupby(["dataset", "model"], sort=False)]


def _items(outcome: Outcome) -> str:
    return (
        "problems with both right and wrong solutions" if outcome.task == "solutions" else "items"
    )


def _points(value: float, low: float, high: float) -> str:
    middle, *ends = (percent(number, signed=True) for number in (value, low, high))
    return f"{middle} points (95% interval {' to '.join(ends)})"
