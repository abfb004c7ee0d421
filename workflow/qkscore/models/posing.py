"""Signals of multiple-choice items that come from posing them in other ways."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from qkscore.hashing import digest
from qkscore.items import ChoiceItem
from qkscore.prompts import Prompt

PRIOR_ITEMS = 16  # from which PriDe estimates the letters' prior

Logprobs = Callable[[Sequence[ChoiceItem], Prompt], np.ndarray]  # gives items × candidates


class Posing:
    """Each signal is the property of its name."""

    def __init__(self, items: Sequence[ChoiceItem], prompt: Prompt, logprobs: Logprobs) -> None:
        self._items, self._prompt, self._logprobs = items, prompt, logprobs
        self._shape = len(items), max(len(item.options) for item in items)

    @cached_property
    def cloze(self) -> np.ndarray:
        """Each option's log-probability after the question."""
        return self._logprobs(self._items, self._prompt.reworded("cloze"))

    @property
    def cloze_normalised(self) -> np.ndarray:
        """For each of its characters."""
        lengths = np.ones(self._shape, np.float32)
        for row, item in zip(lengths, self._items, strict=True):
            row[: len(item.options)] = list(map(len, item.option_lines))
        return np.asarray(self.cloze / lengths)

    @property
    def pmi(self) -> np.ndarray:
        """Less its log-probability without the question."""
        bare = replace(self._prompt, examples=()).reworded("unconditional")
        unasked = self._logprobs(self._items, bare)
        return np.asarray(self.cloze - unasked)

    @property
    def pride(self) -> np.ndarray:
        """Each letter's mean log-probability under all cyclic shifts of the options.

        It is known for a few items, which are calibration items if there are any.
        """
        items, means = self._items, np.full(self._shape, np.nan, np.float32)
        pool = [row for row, item in enumerate(items) if item.split == "calibration"]
        by_lot = sorted(pool or range(len(items)), key=lambda row: digest(items[row].question))
        rows = by_lot[:PRIOR_ITEMS]
        shifts = [(row, step) for row in rows for step in range(len(items[row].options))]
        logs = self._logprobs([_shifted(items[row], step) for row, step in shifts], self._prompt)
        for row in rows:
            means[row, : logs.shape[1]] = logs[[own == row for own, _ in shifts]].mean(axis=0)
        return means


def _shifted(item: ChoiceItem, step: int) -> ChoiceItem:
    return replace(item, options=item.options[step:] + item.options[:step], answer=None)
