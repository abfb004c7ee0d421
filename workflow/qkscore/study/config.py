"""A checked study: its models, its datasets, and which model reads what."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from qkscore.datasets.sources import SOURCES, Source
from qkscore.errors import QKScoreError, located, unknown
from qkscore.prompts import Prompt
from qkscore.study.layout import Layout
from qkscore.study.schema import check_schema

# Dataset keys that make sense only for some tasks or sources.
_SAMPLING = ("samples", "chain_of_thought", "max_tokens", "temperature", "top_p")
_ONLY_FOR = {
    "reasoning": {"choice"},
    "evaluation_composed": {"prontoqa"},
    "per_scheme": {"multi_logieval_extended"},
    "option_writer": {"hle_quarter"},
    "path": {"file"},
    "hub": {"hub"},
    **{key: {"file", "hub"} for key in ("task", "columns", "answer_format", "archive_text")},
    **{key: {"solutions"} for key in (*_SAMPLING, "judge", "verified", "threshold_solutions")},
    "max_tokens": {"solutions", "hle_quarter"},
}
_NEEDED = {"file": ("path", "task"), "hub": ("hub", "task"), "hle_quarter": ("option_writer",)}


@dataclass(frozen=True)
class ModelEntry:
    name: str  # in tables
    slug: str  # in paths
    entry: Mapping[str, Any]

    @classmethod
    def of(cls, entry: Mapping[str, Any]) -> "ModelEntry":
        name = entry.get("name") or re.sub(r"^\W+", "", Path(entry["id"]).name) or "model"
        return cls(name, re.sub(r"[^A-Za-z0-9._-]", "_", name), entry)


@dataclass(frozen=True)
class Dataset:
    name: str
    kind: str  # its source's name
    entry: Mapping[str, Any]

    @classmethod
    def of(cls, name: str, entry: Mapping[str, Any]) -> "Dataset":
        kind = entry.get("source") or (
            "file" if "path" in entry else "hub" if "hub" in entry else name
        )
        if kind not in SOURCES:
            raise unknown("source", kind, SOURCES)
        dataset = cls(name, kind, entry)
        if missing := [key for key in _NEEDED.get(kind, ()) if key not in entry]:
            raise QKScoreError(f"{missing[0]!r} is needed")
        for key in entry.keys() & _ONLY_FOR.keys():
            if not _ONLY_FOR[key] & {kind, dataset.task}:
                raise QKScoreError(
                    f"{key!r} is only for {' or '.join(sorted(_ONLY_FOR[key]))} datasets"
                )
        check_names("setup", dataset.setups, dataset.source.setups)
        check_names("variant", dataset.variants, dataset.source.variants)
        Prompt.load(dataset.task, dataset.prompt)
        return dataset

    @property
    def source(self) -> Source:
        return SOURCES[self.kind]

    @property
    def task(self) -> str:
        return str(self.entry.get("task", self.source.task))

    @property
    def title(self) -> str:
        """A dataset that is not named after its source shows both, since there may be two of it."""
        own = (
            f"{self.source.title} ({self.name})"
            if self.source.title and self.name != self.kind
            else ""
        )
        return str(self.entry.get("title") or own or self.source.title or self.name)

    @property
    def setups(self) -> list[str]:
        return list(self.entry.get("setups", self.source.setups))

    @property
    def variants(self) -> list[str]:
        return list(self.entry.get("variants", self.source.variants))

    @property
    def prompt(self) -> str | None:
        return self.entry.get("prompt", self.source.prompt)

    @property
    def samples(self) -> int:
        """How many solutions each model writes for a problem; none, where they come with it."""
        return int(self.entry.get("samples", 8 if self.source.sampled else 0))

    @property
    def verified(self) -> int:
        return int(self.entry.get("verified", 100)) if self.task == "solutions" else 0

    @property
    def selected(self) -> bool:
        return self.task == "solutions" and self.samples != 1

    @property
    def is_own(self) -> bool:
        return self.kind in ("file", "hub")

    @property
    def shareable(self) -> bool:
        """Whether its text may go into an archive. A user's own data stays out unless they say."""
        return bool(self.entry.get("archive_text", not self.is_own and not self.source.gated))


class Study:
    def __init__(self, config: Mapping[str, Any]) -> None:
        check_schema(config)
        self.config = config
        self.seed: int = config.get("seed", 0)
        self.paths = Layout(config["study"])
        self.datasets: dict[str, Dataset] = {}
        for name, entry in config["datasets"].items():
            with located(f"datasets.{name}"):
                self.datasets[name] = Dataset.of(name, entry)
        self.models: dict[str, ModelEntry] = {}
        self._setups: dict[str, dict[str, list[str]]] = {}
        for model in map(ModelEntry.of, config["models"]):
            with located(f"model {model.name}"):
                if model.slug in self.models:
                    raise QKScoreError("two models have this name; give one a 'name' of its own")
                self.models[model.slug] = model
                self._setups[model.slug] = self.select(model.entry.get("datasets", self.datasets))
        for dataset in self.datasets.values():
            with located(f"datasets.{dataset.name}"):
                for role in dataset.entry.keys() & {"judge", "option_writer"}:
                    self.model_named(dataset.entry[role])
                for name in dataset.entry.get("reasoning", {}).get("models", ()):
                    self.model_named(name)
        if len({dataset.title for dataset in self.datasets.values()}) < len(self.datasets):
            raise QKScoreError("two datasets have the same title")

    def model_named(self, name: str) -> ModelEntry:
        by_name = {model.name: model for model in self.models.values()}
        check_names("model", [name], by_name)
        return by_name[name]

    def select(self, selectors: Iterable[str]) -> dict[str, list[str]]:
        """Setups, from names like `folio`, `prontoqa/composed` or `prontoqa/composed-2`."""
        chosen: dict[str, list[str]] = {}
        for selector in selectors:
            name, _, part = selector.partition("/")
            check_names("dataset", [name], self.datasets)
            every = self.datasets[name].setups
            if not (setups := [s for s in every if part in ("", s, s.rpartition("-")[0])]):
                raise unknown(f"setup of {name}", part, every)
            chosen[name] = [s for s in every if s in setups or s in chosen.get(name, ())]
        return chosen

    def setups(self, model: str, dataset: str) -> list[str]:
        return self._setups[model].get(dataset, [])

    def reasons(self, model: str, dataset: str) -> bool:
        options = self.datasets[dataset].entry.get("reasoning")
        name = self.models[model].name
        return options is not None and name in options.get("models", [name])

    def covers(self, model: str, wanted: Mapping[str, list[str]]) -> bool:
        return all(set(setups) <= set(self.setups(model, name)) for name, setups in wanted.items())

    def pairs(self, datasets: Iterable[str] | None = None) -> list[tuple[str, str]]:
        """Each model's slug with each dataset that it reads."""
        names = list(self.datasets if datasets is None else datasets)
        return [
            (model, name) for model in self.models for name in names if self.setups(model, name)
        ]


def check_names(kind: str, names: Iterable[str], known: Iterable[str]) -> None:
    for name in names:
        if name not in known:
            raise unknown(kind, name, known)
