"""What `evaluate` gives back."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any, Self

import pandas as pd
from matplotlib.figure import Figure

from qkscore.analysis.calibration import ranking
from qkscore.analysis.frames import write_outcomes
from qkscore.errors import check_names
from qkscore.files import read_json, write_text
from qkscore.scores import Scores
from qkscore.steps import heads
from qkscore.study.entries import ModelEntry
from qkscore.study.kinds import KINDS, formats_of
from qkscore.tables import Result
from qkscore.tables.findings import findings_of
from qkscore.tables.inputs import Inputs
from qkscore.tables.rendering import exported, save, section
from qkscore.tables.summary import summary
from qkscore.tables.typesetting import typeset
from qkscore.tasks import WHOLE

TABLES: dict[str, dict[str, Any]] = {
    "methods": {},
    "audit": {},
    "best_of_n": {},
    "head_map": {"figure_models": []},
    "calibration_size": {},
    "confidence": {},
}


@dataclass(frozen=True, repr=False)
class Evaluation:
    """`outcomes` has a row for each method on each item. The other frames are cut from it.

    `scores` has the split that was used, so a probe fitted on them sees no evaluated item.
    """

    outcomes: pd.DataFrame
    scores: Scores
    _results: Mapping[str, Result]
    _inputs: Inputs

    @classmethod
    def of(cls, outcomes: pd.DataFrame, scores: Path, task: str, title: str) -> Self:
        """`scores` is the folder that the outcomes came from. It is not needed afterwards."""
        inputs = _inputs(scores, outcomes, title)
        results = {
            kind: import_module(f"qkscore.tables.{kind}").make(inputs, **options)
            for kind, options in TABLES.items()
            if kind != "best_of_n" or task == "solutions"
        }
        inputs.provenance, inputs.statuses  # noqa: B018 (they are read now, and kept)
        return cls(outcomes, Scores.load(WHOLE.scores_in(scores)), results, inputs)

    @property
    def methods(self) -> pd.DataFrame:
        return self.frame("methods")

    @property
    def audit(self) -> pd.DataFrame:
        return self.frame("audit")

    @property
    def heads(self) -> pd.DataFrame:
        """Best first, by accuracy on the calibration items. `value` is that on the others."""
        heads = self._results["head_map"].frame
        ranked = heads.iloc[ranking(heads.calibration.to_numpy())].reset_index(drop=True)
        return exported(ranked, self._inputs)

    @property
    def finding(self) -> str:
        """The sentence that the summary opens on."""
        (finding,) = findings_of(self._results["audit"].frame)
        return finding.sentence

    def plot(self, name: str = "head_map") -> Figure:
        """One of the figures that `save` writes."""
        figures = {kind: one.figure for kind, one in self._results.items() if one.figure}
        check_names("figure", [name], figures)
        return figures[name]

    def frame(self, table: str) -> pd.DataFrame:
        """The rows of a table's CSV file."""
        return exported(self._results[table].frame, self._inputs)

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Write each table and figure, and `summary.html`, as the workflow does."""
        sections = {}
        for kind, result in self._results.items():
            paths = {end: Path(folder, f"{kind}.{end}") for end in formats_of(kind)}
            sections[kind] = save(result, kind, KINDS[kind], self._inputs, paths)
        write_text(Path(folder, "summary.html"), self._summary(sections, whole_page=True))

    def _repr_html_(self) -> str:
        sections = {}
        for kind in ("audit", "methods"):
            _, tables = typeset(self._results[kind].tables, kind, kind, self._inputs)
            sections[kind] = section(kind, KINDS[kind], tables, self._inputs)
        return self._summary(sections, whole_page=False)

    def _summary(self, sections: Mapping[str, str], whole_page: bool) -> str:
        (title,) = self._inputs.datasets
        findings = findings_of(self._results["audit"].frame)
        return summary(title, findings, sections, self._inputs, whole_page)

    def __repr__(self) -> str:
        rows = self.audit.reindex(columns=["method", "value", "verdict"]).to_numpy()
        return "\n".join(
            f"{method}: {'' if pd.isna(value) else f'{value:.1%}, '}{verdict}"
            for method, value, verdict in rows
        )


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
