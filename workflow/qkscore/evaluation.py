"""One model on one file, with no config: the workflow's own steps and tables, in one call."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd

from qkscore.analysis.cues import cues_of
from qkscore.analysis.frames import write_outcomes
from qkscore.analysis.pipeline import Comparison
from qkscore.datasets import Recipe
from qkscore.datasets.own import prepared
from qkscore.errors import QKScoreError
from qkscore.files import read_json
from qkscore.items.parsing import ItemSource, read_items
from qkscore.items.splits import split_items, stratify
from qkscore.items.values import AnswerFormat
from qkscore.prompts import Prompt
from qkscore.signals import FOR_COMPARING, checked_signals
from qkscore.steps import heads
from qkscore.study.catalogue import KINDS, formats_of
from qkscore.study.entries import ModelEntry
from qkscore.tables import Result
from qkscore.tables.inputs import Inputs
from qkscore.tables.rendering import exported, save
from qkscore.tasks import TASKS, WHOLE, SetName

TABLES: dict[str, dict[str, Any]] = {
    "methods": {},
    "audit": {},
    "best_of_n": {},
    "head_map": {"figure_models": []},
    "calibration_size": {},
    "confidence": {},
}
CONTROL_VIEWS = ("options_only",)


@dataclass(frozen=True, repr=False)
class Evaluation:
    """`outcomes` has a row for each method on each item. The other frames are cut from it."""

    outcomes: pd.DataFrame
    _results: Mapping[str, Result]
    _inputs: Inputs

    @property
    def methods(self) -> pd.DataFrame:
        return self.frame("methods")

    @property
    def audit(self) -> pd.DataFrame:
        return self.frame("audit")

    @property
    def heads(self) -> pd.DataFrame:
        return self.frame("head_map")

    def frame(self, table: str) -> pd.DataFrame:
        """The rows of a table's CSV file."""
        return exported(self._results[table].frame, self._inputs)

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Write each table and figure as the workflow does, with its page."""
        for kind, result in self._results.items():
            paths = {end: Path(folder, f"{kind}.{end}") for end in [*formats_of(kind), "html"]}
            save(result, kind, KINDS[kind], self._inputs, paths)

    def __repr__(self) -> str:
        rows = self.audit.reindex(columns=["method", "value", "verdict"]).to_numpy()
        return "\n".join(
            f"{method}: {'' if pd.isna(value) else f'{value:.1%}, '}{verdict}"
            for method, value, verdict in rows
        )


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
    signals: str | Iterable[str] = FOR_COMPARING,
    seed: int = 0,
    **extraction: Any,
) -> Evaluation:
    """Score labelled `items` (a file, or dicts), compare every method on them, and audit the heads.

    The arguments mean what the config's keys do. Further ones, such as `dtype`, go to `extract`.
    """
    if not calibration > 0 or (calibration > 1 and calibration % 1):
        raise QKScoreError("'calibration' must be a number of items, or a share between 0 and 1")
    if splits < 1:
        raise QKScoreError("'splits' must be at least 1")
    chosen = checked_signals(signals)
    keep = [name for name in (by, cue) if name]
    read = read_items(items, task, columns=columns, answer_format=answer_format, keep=keep)
    split = _split(read, Recipe("file", task, calibration=calibration, seed=seed))
    prompts = {WHOLE: prompt} | {
        SetName(view=name): view.prompt
        for name, view in TASKS[task].views.items()
        if name in CONTROL_VIEWS
    }
    wordings = {posed: Prompt.load(task, wording) for posed, wording in prompts.items()}
    title = Path(items).stem if isinstance(items, str | os.PathLike) else "items"

    from qkscore.models.extraction import ItemSet
    from qkscore.models.scoring import open_scorer

    scorer, checked = open_scorer(model, **extraction), read_items(split, task)
    with TemporaryDirectory() as name:
        folder = Path(name)
        for posed, wording in wordings.items():
            item_set = ItemSet(checked, wording, chosen if posed == WHOLE else ())
            scorer([item_set])[0].save(posed.scores_in(folder))
        del scorer  # the analysis needs no weights
        cues = {str(WHOLE): cues_of(split, cue, by)}
        outcomes = Comparison(folder, list(prompts), cues, splits, True, seed).outcomes()
        inputs = _inputs(folder, outcomes, title)
        results = {
            kind: import_module(f"qkscore.tables.{kind}").make(inputs, **options)
            for kind, options in TABLES.items()
            if kind != "best_of_n" or task == "solutions"
        }
        inputs.provenance  # noqa: B018 (it is read now, and kept)
    return Evaluation(outcomes, results, inputs)


def _split(items: list[Any], recipe: Recipe) -> list[Any]:
    """As a study splits a user's file, grading any solutions on the way."""
    split = split_items(prepared(items, recipe), recipe.calibration, None, recipe.seed)
    if not TASKS[recipe.task].graded:
        return split

    from qkscore.grading.grade import grade

    return grade(split) if items[0].split else stratify(grade(split), recipe.seed)


def _inputs(folder: Path, outcomes: pd.DataFrame, title: str) -> Inputs:
    paths = {kind: folder / kind for kind in ("outcomes", "heads", "provenance")}
    write_outcomes(paths["outcomes"], outcomes)
    heads.run(folder, [WHOLE], paths["heads"], paths["provenance"])
    meta = read_json(paths["provenance"])[str(WHOLE)]
    model = ModelEntry({"id": meta["model"]})
    return Inputs(
        {kind: {(model.slug, title): path} for kind, path in paths.items()},
        {model.slug: {"name": model.name, "id": meta["model"]}},
        {title: {"title": title, "source": "file", "task": meta["task"], "credit": ""}},
    )
