"""A study: its models, its datasets, and which model scores which sets."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from qkscore.errors import QKScoreError, check_names, located, unknown
from qkscore.signals import FOR_COMPARING, NONE, checked_signals
from qkscore.study.entries import Dataset, ModelEntry
from qkscore.study.resources import RESOURCE_KEYS
from qkscore.tasks import TASKS, SetName, View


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
                self.datasets[name] = Dataset(name, entry)
        for name in self.datasets:
            with located(
                f"datasets.{name}" if "signals" in config["datasets"][name] else "signals"
            ):
                self.signals(name)
        self.models: dict[str, ModelEntry] = {}
        self._setups: dict[str, dict[str, list[str]]] = {}
        for model in map(ModelEntry, config["models"]):
            with located(f"model {model.name}"):
                if model.slug in self.models:
                    raise QKScoreError(
                        f"two models have this name in paths, {model.slug}; give one another 'name'"
                    )
                self.models[model.slug] = model
                self._setups[model.slug] = self.select(model.entry.get("datasets", self.datasets))
        for dataset in self.datasets.values():
            with located(f"datasets.{dataset.name}"):
                for role in dataset.entry.keys() & {"judge", "option_writer"}:
                    self.model_named(dataset.entry[role])
                for name in dataset.entry.get("reasoning", {}).get("models", ()):
                    self.model_named(name)
        for model_slug, name in self.pairs():
            worded = self.chats(model_slug, name) or self.datasets[name].entry.get("shots")
            if worded and self.reasons(model_slug, name):
                raise QKScoreError(
                    f"datasets.{name}: 'reasoning' goes with neither 'shots' nor 'chat'"
                )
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

    def signals(self, dataset: str) -> list[str]:
        chosen = self.datasets[dataset].entry.get(
            "signals", self.config.get("signals", FOR_COMPARING)
        )
        return list(checked_signals(chosen)) or [NONE]

    def chats(self, model: str, dataset: str) -> bool:
        """A model's own choice comes first, since a base model has no chat template."""
        return bool(self.models[model].entry.get("chat", self.datasets[dataset].entry.get("chat")))

    def reasons(self, model: str, dataset: str) -> bool:
        options = self.datasets[dataset].entry.get("reasoning")
        name = self.models[model].name
        return options is not None and name in options.get("models", [name])

    def sets(self, model: str, dataset: str) -> list[PosedSet]:
        """Every set that the model scores: each setup's variants, then the task's further views."""
        data = self.datasets[dataset]
        task = TASKS[data.task]
        stage = "graded" if task.graded else "items"
        views = {variant: View(variant) for variant in data.variants} | dict(task.views)
        asked = {"reasoning": self.reasons(model, dataset), "verification": data.verified}
        return [
            PosedSet(
                dataset,
                SetName(setup, name),
                task=view.task or data.task,
                prompt=view.prompt or data.prompt,
                stage="generations" if view.only_for == "reasoning" else stage,
            )
            for setup in self.setups(model, dataset)
            for name, view in views.items()
            if view.only_for is None or asked[view.only_for]
        ]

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
            "models": [
                _without(m, "engine", "server", *RESOURCE_KEYS) for m in self.config["models"]
            ],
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
