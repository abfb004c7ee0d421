"""A study: its models, its datasets, and which model scores which sets."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from qkscore.datasets.sources import SOURCES, Source
from qkscore.errors import QKScoreError, located, unknown
from qkscore.study.resources import RESOURCE_KEYS
from qkscore.tasks import TASKS, VIEWS, WHOLE, SetName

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

    @property
    def hosted(self) -> bool:
        """Whether it only writes, through a server that runs already, and so needs no files."""
        server = self.entry.get("server")
        return server is not None and "command" not in server and self.entry.get("datasets") == []

    @property
    def generator(self) -> dict[str, Any]:
        """Its settings for `open_generator`."""
        settings = {key: self.entry[key] for key in ("id", "dtype", "server") if key in self.entry}
        return {"name": self.name} | settings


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
        dataset._check_sets()
        return dataset

    def _check_sets(self) -> None:
        """A source that a user has added may name sets that no rule could make."""
        names = [SetName(setup, variant) for setup in self.setups for variant in self.variants]
        if not TASKS[self.task].many_sets and names != [WHOLE]:
            raise QKScoreError(f"a {self.task} dataset can have no setups or variants")
        for name in names:
            if SetName.parse(str(name)).view in VIEWS:
                raise QKScoreError(f"a variant cannot be called {name.view!r}, as a view is")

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
    def prompt(self) -> str:
        return str(self.entry.get("prompt") or self.source.prompt or TASKS[self.task].prompt)

    @property
    def path(self) -> Path | None:
        return Path(self.entry["path"]).expanduser() if "path" in self.entry else None

    @property
    def downloaded(self) -> bool:
        return bool(self.source.folder) or self.kind == "hub"

    @property
    def request(self) -> str:
        """The name of the text that asks for a solution."""
        step_by_step = self.entry.get("chain_of_thought", True)
        return "solve_step_by_step" if step_by_step else "solve_directly"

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


class PosedSet(NamedTuple):
    """A set, and how a model is to read it."""

    dataset: str
    name: SetName
    task: str
    prompt: str
    stage: str  # where its items come from: items, generations or graded


class Study:
    """From a config that fits the schema."""

    def __init__(self, config: Mapping[str, Any]) -> None:
        self.config = config
        self.name: str = config["study"]
        self.archived: bool = config.get("archived", False)
        self.seed: int = config.get("seed", 0)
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

    def sets(self, model: str, dataset: str) -> list[PosedSet]:
        """Every set that the model scores: each setup's variants, then the task's further views."""
        data = self.datasets[dataset]
        task = TASKS[data.task]
        stage = "graded" if task.graded else "items"
        wanted = {
            None: True,
            "reasoning": self.reasons(model, dataset),
            "verification": data.verified > 0,
        }
        found = []
        for setup in self.setups(model, dataset):
            for variant in data.variants:
                name = SetName(setup, variant)
                found.append(PosedSet(dataset, name, data.task, data.prompt, stage))
            found += [
                PosedSet(
                    dataset,
                    SetName(setup, view_name),
                    view.task or data.task,
                    view.prompt or data.prompt,
                    "generations" if view.only_for == "reasoning" else stage,
                )
                for view_name, view in task.views.items()
                if wanted[view.only_for]
            ]
        return found

    def ablated_sets(self, model: str) -> list[PosedSet]:
        options = self.config["tables"]["logic_ablation"]
        found = []
        for dataset, setups in self.select(options["setups"]).items():
            scored = {posed.name: posed for posed in self.sets(model, dataset)}
            variants = options.get("variants", self.datasets[dataset].variants[:1])
            found += [scored[SetName(setup, variant)] for variant in variants for setup in setups]
        return found

    def selection_sources(self, model: str, dataset: str) -> list[str]:
        """The datasets on which to choose a head that selects among this one's solutions."""
        read = [name for name in self.datasets if self.setups(model, name)]
        selected = [name for name in read if self.datasets[name].selected]
        return selected if dataset in selected else []

    def shareable_generations(self) -> list[tuple[str, str]]:
        return [
            (model, name)
            for model, name in self.pairs()
            if self.datasets[name].shareable
            and (self.datasets[name].samples or self.reasons(model, name))
        ]

    def portable_config(self) -> dict[str, Any]:
        """The config without what belongs to the machine that does the model work."""
        return _without(self.config, "data_dir") | {
            "models": [_without(m, "server", *RESOURCE_KEYS) for m in self.config["models"]],
            "datasets": {n: _without(data.entry, "prompt") for n, data in self.datasets.items()},
        }

    def covers(self, model: str, wanted: Mapping[str, list[str]]) -> bool:
        return all(set(setups) <= set(self.setups(model, name)) for name, setups in wanted.items())

    def pairs(self, datasets: Iterable[str] | None = None) -> list[tuple[str, str]]:
        """Each model's slug with each dataset that it reads."""
        names = list(self.datasets if datasets is None else datasets)
        return [
            (model, name) for model in self.models for name in names if self.setups(model, name)
        ]


def _without(entry: Mapping[str, Any], *keys: str) -> dict[str, Any]:
    return {key: value for key, value in entry.items() if key not in keys}


def check_names(kind: str, names: Iterable[str], known: Iterable[str]) -> None:
    for name in names:
        if name not in known:
            raise unknown(kind, name, known)
