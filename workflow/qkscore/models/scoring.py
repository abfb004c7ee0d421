"""Scoring items with the signals that a user has chosen."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, cast

import numpy as np

from qkscore.errors import QKScoreError
from qkscore.items import ChoiceItem, Item, SolutionsItem
from qkscore.items.examples import draw_examples, refuse_shown
from qkscore.items.parsing import ItemSource, read_items
from qkscore.items.values import AnswerFormat
from qkscore.models.cache import recall_heads
from qkscore.models.checkpoints import Checkpoint
from qkscore.models.choosing import wanted_for
from qkscore.models.extraction import Extractor, ItemSet, distinct_tokens
from qkscore.models.forward import ForwardPass
from qkscore.models.loaded import LoadedModel
from qkscore.models.loading import Model
from qkscore.models.posing import Posing
from qkscore.models.reading import Wanted
from qkscore.prompts import Prompt
from qkscore.scores import Scores
from qkscore.signals import AUTO, POSED, checked_signals

WHOLE_JOB = (0, 1)


def extract(
    model: Any,
    task: str,
    items: ItemSource,
    *,
    columns: Mapping[str, str] | None = None,
    answer_format: AnswerFormat | None = None,
    seed: int = 0,
    signals: str | Iterable[str] = AUTO,
    tokenizer: Any = None,
    prompt: str | Path | None = None,
    shots: int = 0,
    chat: bool = False,
    revision: str | None = None,
    dtype: str = "auto",
    tap: str = "projection",
    device: str = "auto",
    budget: int | None = None,
    store: str | os.PathLike[str] | None = None,
) -> Scores:
    """Score every candidate of `items`, as `read_items` takes them, with every head of `model`.

    `model` is a Hub id, a folder, or a loaded model, which needs its `tokenizer`. `budget` is the
    most tokens in a forward pass.
    """
    read = read_items(items, task, columns=columns, answer_format=answer_format, seed=seed)
    examples, read = draw_examples(read, shots, seed)
    item_set = ItemSet(
        read, Prompt.load(task, prompt).given(examples, chat), checked_signals(signals)
    )
    scorer = open_scorer(
        model,
        tokenizer=tokenizer,
        revision=revision,
        dtype=dtype,
        tap=tap,
        device=device,
        budget=budget,
        store=store,
    )
    return scorer([item_set])[0]


def open_scorer(
    model: Any,
    *,
    tokenizer: Any = None,
    revision: str | None = None,
    dtype: str = "auto",
    tap: str = "projection",
    device: str = "auto",
    budget: int | None = None,
    store: str | os.PathLike[str] | None = None,
) -> Scorer:
    """For scoring several sets with one load of the model. The arguments are `extract`'s."""
    root = Path(store) if store else None
    if isinstance(model, str | os.PathLike):
        if tokenizer is not None:
            raise QKScoreError("a model that is given by name is read with its own tokenizer")
        ready = Model(
            Checkpoint.resolve(model, revision, root), dtype=dtype, tap=tap, device=device
        )
    elif (revision, dtype, device) != (None, "auto", "auto"):
        raise QKScoreError("a loaded model is read as it is, with no revision, dtype or device")
    else:
        ready = LoadedModel(model, tokenizer, tap)
    return Scorer(ready, budget, root)


class Scorer:
    """Reads all sets of a task in one pass, so that prompts share prefixes across them too."""

    def __init__(
        self,
        model: Model,
        budget: int | None = None,
        store: Path | None = None,
        storing: bool = True,
    ) -> None:
        self.model, self._budget, self._store, self._storing = model, budget, store, storing
        self._extractors: dict[Wanted, Extractor] = {}

    def __call__(self, sets: Sequence[ItemSet], shard: tuple[int, int] = WHOLE_JOB) -> list[Scores]:
        """With `shard` (i, n), only a share is scored, to fill the store."""
        for one in sets:
            refuse_shown(one.items, one.prompt.examples)
        tokens = sum(distinct_tokens(self.model, one) for one in sets)
        sets = [_voted(one) for one in sets]
        recall_heads(self.model, self._store)
        found: dict[int, Scores] = {}
        for task in dict.fromkeys(one.prompt.task for one in sets):
            own = {number: one for number, one in enumerate(sets) if one.prompt.task == task}
            names = {name for one in own.values() for name in one.signals}
            extractor = self.extractor(wanted_for(names, task, self.model.heads))
            found |= zip(own, extractor(list(own.values()), shard, tokens), strict=True)
        return [self._with_posed(found[n], one, shard, tokens) for n, one in enumerate(sets)]

    def exactly(
        self,
        items: Sequence[Item],
        prompt: Prompt,
        signals: Sequence[str],
        layers: int,
        hidden_layers: Sequence[int],
    ) -> Scores:
        """What a probe reads. If that is QK scores alone, the pass ends after these `layers`."""
        item_set, wanted = ItemSet(items, prompt, tuple(signals)), Wanted(("qk",), layers)
        tokens = distinct_tokens(self.model, item_set)
        if list(signals) != ["qk"]:
            item_set = _voted(item_set)
            wanted = wanted_for(signals, prompt.task, self.model.heads, hidden_layers)
        (scores,) = self.extractor(wanted)([item_set], WHOLE_JOB, tokens)
        return self._with_posed(scores, item_set, WHOLE_JOB, tokens)

    def extractor(self, wanted: Wanted) -> Extractor:
        if wanted not in self._extractors:
            forward = ForwardPass(self.model, wanted, self._budget)
            self._extractors[wanted] = Extractor(forward, self._store, self._storing)
        return self._extractors[wanted]

    def _with_posed(
        self, scores: Scores, item_set: ItemSet, shard: tuple[int, int], tokens: int
    ) -> Scores:
        """Add the signals that need the items posed in other ways."""
        if item_set.prompt.task != "choice":
            return scores
        items = cast(Sequence[ChoiceItem], item_set.items)
        posing = Posing(items, item_set.prompt, partial(self._logprobs, shard, tokens))
        posed = {name: getattr(posing, name) for name in POSED if name in item_set.signals}
        return replace(scores, signals=scores.signals | posed)

    def _logprobs(
        self, shard: tuple[int, int], tokens: int, items: Sequence[ChoiceItem], prompt: Prompt
    ) -> np.ndarray:
        item_set = ItemSet(items, prompt)
        tokens += distinct_tokens(self.model, item_set)
        return self.extractor(Wanted(("logprob",)))([item_set], shard, tokens)[0].logprob


def _voted(item_set: ItemSet) -> ItemSet:
    """With the votes of solutions that have not been graded."""
    problems = [item for item in item_set.items if isinstance(item, SolutionsItem)]
    if all(solution.is_read for problem in problems for solution in problem.solutions):
        return item_set

    from qkscore.grading.grade import with_votes

    return item_set._replace(items=with_votes(problems))
