"""The calibration results that one table may read, labelled by model and dataset."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from qkscore.analysis.frames import read_frame
from qkscore.files import read_json
from qkscore.hashing import digest
from qkscore.study.layout import Layout


class Inputs:
    def __init__(
        self,
        study: str,
        pairs: Sequence[Sequence[str]],
        models: Mapping[str, Mapping[str, str]],
        datasets: Mapping[str, Mapping[str, str]],
    ) -> None:
        self.paths, self.pairs, self.models, self.datasets = Layout(study), pairs, models, datasets

    def frame(
        self, kind: str, tasks: Sequence[str] = ("logic", "choice", "solutions")
    ) -> pd.DataFrame:
        """All files of one kind, such as `heads`, in one frame."""
        frames = [
            self.labelled(read_frame(self._path(kind, model, dataset)), model, dataset)
            for model, dataset in self.pairs
            if self.datasets[dataset]["task"] in tasks
        ]
        return pd.concat(frames, ignore_index=True) if frames else pd.DataFrame()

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
        return read_json(self._path("splits", "", dataset))

    @cached_property
    def provenance(self) -> list[dict[str, Any]]:
        """For each model and dataset, what its scores files say of themselves."""
        return list(self._provenance())

    def _provenance(self) -> Iterator[dict[str, Any]]:
        for model, dataset in self.pairs:
            metas = list(read_json(self._path("provenance", model, dataset)).values())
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

    def _path(self, kind: str, model: str, dataset: str) -> Path:
        return Path(getattr(self.paths, kind).format(model=model, dataset=dataset))
