"""The calibration results that one table may read, labelled by model and dataset."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from qkscore.analysis.frames import ESTIMATE, read_frame, with_columns
from qkscore.errors import QKScoreError
from qkscore.files import read_json
from qkscore.hashing import digest
from qkscore.tasks import TASKS


@dataclass
class Inputs:
    files: Mapping[str, Mapping[tuple[str, str], Path]]  # by kind, then by model and dataset
    models: Mapping[str, Mapping[str, str]]
    datasets: Mapping[str, Mapping[str, str]]

    def frame(self, kind: str, tasks: Sequence[str] = tuple(TASKS)) -> pd.DataFrame:
        """All files of one kind, such as `heads`, in one frame."""
        frames = [
            self.labelled(read_frame(path), model, dataset)
            for (model, dataset), path in self.files[kind].items()
            if self.datasets[dataset]["task"] in tasks
        ]
        return pd.concat(frames, ignore_index=True) if frames else pd.DataFrame()

    def cut(
        self, function: Callable[[pd.DataFrame], pd.DataFrame], kind: str = "outcomes"
    ) -> pd.DataFrame:
        """What `function` makes of each file of outcomes, which are too many to hold at once."""
        frames = [
            self.labelled(function(pd.read_parquet(path)), model, dataset)
            for (model, dataset), path in self.files[kind].items()
        ]
        return with_columns(pd.concat(frames, ignore_index=True), ESTIMATE)

    def labelled(self, frame: pd.DataFrame, model: str, dataset: str) -> pd.DataFrame:
        about = self.datasets[dataset]
        labels = {
            "model": self.models[model]["name"],
            "dataset": dataset,
            "title": about["title"],
            "task": about["task"],
        }
        return frame.assign(**labels)

    def splits(self, dataset: str) -> Any:
        return read_json(self.files["splits"]["", dataset])

    @cached_property
    def provenance(self) -> list[dict[str, Any]]:
        """For each model and dataset, what its scores files say of themselves."""
        return list(self._provenance())

    @cached_property
    def signals(self) -> dict[tuple[str, str], list[str]]:
        """Those that the scores have, by the model's name and the dataset."""
        return {
            (self.models[model]["name"], dataset): metas[0]["signals"]
            for (model, dataset), metas in self._metas.items()
        }

    @cached_property
    def statuses(self) -> dict[tuple[str, str], dict[str, int]]:
        """How many solutions have each, by the model's name and the dataset."""
        return {
            (self.models[model]["name"], dataset): meta["statuses"]
            for (model, dataset), metas in self._metas.items()
            for meta in metas
            if "statuses" in meta
        }

    @cached_property
    def _metas(self) -> dict[tuple[str, str], list[dict[str, Any]]]:
        """Of each scores file, by model and dataset."""
        files = self.files["provenance"]
        return {key: list(read_json(path).values()) for key, path in files.items()}

    def _provenance(self) -> Iterator[dict[str, Any]]:
        revisions: dict[str, str] = {}
        for (model, dataset), path in self.files["provenance"].items():
            metas = self._metas[model, dataset]
            for meta in metas:
                if revisions.setdefault(model, meta["revision"]) != meta["revision"]:
                    raise QKScoreError(
                        f"{path}: these scores are from revision {meta['revision']} of {model}, "
                        f"and others from {revisions[model]}; rerun with --forcerun extract"
                    )
            yield {
                "model": self.models[model]["name"],
                "model_id": self.models[model]["id"],
                **{key: metas[0][key] for key in ("revision", "dtype", "tap")},
                "dataset": dataset,
                "source": self.datasets[dataset]["source"],
                "prompt": metas[0]["prompt"]["name"],
                "labels": "; ".join(metas[0]["labelled"]) or "from the dataset",
                "items_hash": digest([meta["items_hash"] for meta in metas])[:12],
                "code_hash": metas[0]["code_hash"][:12],
                "libraries": ", ".join(f"{k} {v}" for k, v in metas[0]["libraries"].items()),
            }

    @property
    def credits(self) -> list[str]:
        """Whose data it is, and which labels a model gave."""
        lines = [about["credit"] for about in self.datasets.values() if about["credit"]]
        lines += [
            f"Solutions to {self.datasets[entry['dataset']]['title']} are {labels}."
            for entry in self.provenance
            for labels in entry["labels"].split("; ")
            if labels.startswith("model-labelled")
        ]
        return list(dict.fromkeys(lines))
