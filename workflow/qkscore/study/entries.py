"""A model's and a dataset's entry in the config, with the defaults that depend on other keys."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from qkscore.datasets.sources import SOURCES
from qkscore.errors import QKScoreError, check_names
from qkscore.requests import solving_requests
from qkscore.tasks import TASKS, VIEWS, WHOLE, SetName, checked_columns

# Dataset keys that make sense only for some tasks or sources.
_OWN_DATA = ("task", "columns", "answer_format", "archive_text")
_SAMPLING = ("samples", "request", "chain_of_thought", "temperature", "top_p")
_ONLY_FOR = {
    "reasoning": {"choice"},
    "shots": {"choice", "logic"},
    "evaluation_composed": {"prontoqa"},
    "per_scheme": {"multi_logieval_extended"},
    "option_writer": {"hle_quarter"},
    "max_tokens": {"solutions", "hle_quarter"},
    "path": {"file"},
    "hub": {"hub"},
    **{key: {"file", "hub"} for key in (*_OWN_DATA, "by", "cue")},
    **{key: {"solutions"} for key in (*_SAMPLING, "judge", "verified", "threshold_solutions")},
}
_NEEDED = {"file": ("path", "task"), "hub": ("hub", "task"), "hle_quarter": ("option_writer",)}


class ModelEntry:
    def __init__(self, entry: Mapping[str, Any]) -> None:
        self.entry = entry
        self.name: str = entry.get("name") or re.sub(r"^\W+", "", Path(entry["id"]).name) or "model"
        self.slug = re.sub(r"[^A-Za-z0-9._-]", "_", self.name)  # in paths
        self.folder = Path(entry["id"]).expanduser()  # a Hub id is none
        writing = {key: entry[key] for key in ("id", "dtype", "engine", "server") if key in entry}
        self.generator = {"name": self.name} | writing  # its settings for `open_generator`
        # One that only writes, through a server that runs already, needs no files.
        served_elsewhere = "server" in entry and "command" not in entry["server"]
        self.hosted = served_elsewhere and entry.get("datasets") == []
        self.uses_vllm = entry.get("engine") == "vllm"
        if "engine" in entry and "server" in entry:
            raise QKScoreError(f"model {self.name}: give it an 'engine' or a 'server', not both")
        if self.uses_vllm and entry.get("gpus") == 0:
            raise QKScoreError(f"model {self.name}: 'engine: vllm' needs a GPU, and 'gpus' is 0")


class Dataset:
    def __init__(self, name: str, entry: Mapping[str, Any]) -> None:
        self.name, self.entry = name, entry
        implied = "file" if "path" in entry else "hub" if "hub" in entry else name
        self.kind: str = entry.get("source", implied)  # its source's name
        check_names("source", [self.kind], SOURCES)
        if missing := [key for key in _NEEDED.get(self.kind, ()) if key not in entry]:
            raise QKScoreError(f"{missing[0]!r} is needed")
        self.source = source = SOURCES[self.kind]
        self.is_own = self.kind in ("file", "hub")
        self.downloaded = bool(source.folder) or self.kind == "hub"
        paths = entry.get("path", [])
        self.paths = [
            Path(one).expanduser() for one in ([paths] if isinstance(paths, str) else paths)
        ]
        self.task: str = entry.get("task", source.task)
        self.setups: list[str] = entry.get("setups", source.setups)
        self.variants: list[str] = entry.get("variants", source.variants)
        self.prompt: str = entry.get("prompt") or source.prompt or TASKS[self.task].prompt
        self.cue: str | None = entry.get("cue", source.cue)
        # How many solutions each model writes for a problem; none, where they come with it.
        self.samples: int = entry.get("samples", 8 if source.sampled else 0)
        usual = "solve_step_by_step" if entry.get("chain_of_thought", True) else "solve_directly"
        self.request: str = entry.get("request", usual)
        self.verified: int = entry.get("verified", 100) if self.task == "solutions" else 0
        self.selected = self.task == "solutions" and self.samples != 1
        # Whether its text may go into an archive. A user's own data stays out unless they say.
        self.shareable: bool = entry.get("archive_text", not self.is_own and not source.gated)
        self._check()

    @property
    def title(self) -> str:
        """A dataset that is not named after its source shows both, since there may be two of it."""
        default = self.source.title or self.name
        if self.source.title and self.name != self.kind:
            default += f" ({self.name})"
        return str(self.entry.get("title", default))

    def _check(self) -> None:
        for key in self.entry.keys() & _ONLY_FOR.keys():
            if not _ONLY_FOR[key] & {self.kind, self.task}:
                kinds = " or ".join(sorted(_ONLY_FOR[key]))
                raise QKScoreError(f"{key!r} is only for {kinds} datasets")
        if not self.samples and (idle := self.entry.keys() & set(_SAMPLING) - {"samples"}):
            raise QKScoreError(f"{min(idle)!r} is for solutions that a model writes; set 'samples'")
        if {"request", "chain_of_thought"} <= self.entry.keys():
            raise QKScoreError("give it a 'request' or 'chain_of_thought', not both")
        check_names("request", [self.request], solving_requests())
        checked_columns(self.task, self.entry.get("columns", {}))
        check_names("setup", self.setups, self.source.setups)
        check_names("variant", self.variants, self.source.variants)
        # A source that a user has added may name sets that no rule could make.
        names = [SetName.parse(f"{s}.{variant}") for s in self.setups for variant in self.variants]
        if not TASKS[self.task].many_sets and names != [WHOLE]:
            raise QKScoreError(f"a {self.task} dataset can have no setups or variants")
        if taken := VIEWS.keys() & self.variants:
            raise QKScoreError(f"a variant cannot be called {min(taken)!r}, as a view is")
