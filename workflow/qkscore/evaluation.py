"""One model on one file, with no config: the workflow's own steps and tables, in one call."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from qkscore.analysis.cues import cues_of
from qkscore.analysis.pipeline import Comparison
from qkscore.datasets import Recipe
from qkscore.datasets.own import GIVEN_INDEX, prepared
from qkscore.errors import QKScoreError
from qkscore.items.examples import draw_examples
from qkscore.items.parsing import ItemSource, read_items
from qkscore.items.splits import split_items, stratify
from qkscore.items.values import AnswerFormat
from qkscore.prompts import Prompt
from qkscore.results import Evaluation
from qkscore.scores import Scores
from qkscore.signals import FOR_COMPARING, checked_signals
from qkscore.tasks import TASKS, WHOLE, SetName

CONTROL_VIEWS = ("options_only",)


def evaluate(
    model: Any,
    task: str,
    items: ItemSource,
    calibration: float = 0.4,
    splits: int = 1,
    by: str | None = None,
    columns: Mapping[str, str] | None = None,
    *,
    cue: str | None = None,
    answer_format: AnswerFormat | None = None,
    prompt: str | Path | None = None,
    shots: int = 0,
    chat: bool = False,
    signals: str | Iterable[str] = FOR_COMPARING,
    seed: int = 0,
    **extraction: Any,
) -> Evaluation:
    """Score labelled `items`, compare every method on them, and audit the heads.

    The arguments mean what the config's keys do. Further ones, such as `dtype`, go to `extract`.
    """
    if not calibration > 0 or (calibration > 1 and calibration % 1):
        raise QKScoreError("'calibration' must be a number of items, or a share between 0 and 1")
    if splits < 1:
        raise QKScoreError("'splits' must be at least 1")
    chosen = checked_signals(signals)
    keep = [name for name in (by, cue) if name]
    read = read_items(
        items, task, columns=columns, answer_format=answer_format, keep=keep, seed=seed
    )
    recipe = Recipe("file", task, calibration=calibration, seed=seed)
    examples, read = draw_examples(read, shots, seed)
    split = _split(read, recipe)
    main = Prompt.load(task, prompt).given(examples, chat)
    prompts = {WHOLE: main} | {
        SetName(view=name): main.reworded(str(view.prompt))
        for name, view in TASKS[task].views.items()
        if name in CONTROL_VIEWS
    }
    first = items[0] if isinstance(items, list | tuple) and len(items) == 1 else items
    title = Path(first).stem if isinstance(first, str | os.PathLike) else "items"

    from qkscore.models.extraction import ItemSet
    from qkscore.models.scoring import open_scorer

    scorer, checked = open_scorer(model, **extraction), read_items(split, task)
    with TemporaryDirectory() as name:
        folder = Path(name)
        for posed, wording in prompts.items():
            item_set = ItemSet(checked, wording, chosen if posed == WHOLE else ())
            scorer([item_set])[0].save(posed.scores_in(folder))
        del scorer  # the analysis needs no weights
        cues = {str(WHOLE): cues_of(split, cue, by)}
        outcomes = Comparison(folder, list(prompts), cues, splits, True, seed).outcomes()
        result = Evaluation.of(outcomes, folder, task, title)
    return replace(result, scores=_as_given(result.scores, checked))


def _as_given(scores: Scores, items: list[Any]) -> Scores:
    """Undo the shuffling of solutions, so that the user can join them to theirs."""
    if scores.task != "solutions":
        return scores
    places = np.zeros(scores.label.shape)
    places[scores.present] = [s.further[GIVEN_INDEX] for item in items for s in item.solutions]
    return scores.sorted_by(places)


def _split(items: list[Any], recipe: Recipe) -> list[Any]:
    """As a study splits a user's file, grading any solutions on the way."""
    split = split_items(prepared(items, recipe), recipe.calibration, None, recipe.seed)
    if not TASKS[recipe.task].graded:
        return split

    from qkscore.grading.grade import grade

    return grade(split) if items[0].split else stratify(grade(split), recipe.seed)
