"""The kinds of table and figure, and what one of them reads and writes."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from qkscore.files import RESOURCES, read_yaml
from qkscore.study.config import Study
from qkscore.study.transfer import transfer_links

TEMPLATES = RESOURCES / "tables"
KINDS = read_yaml(TEMPLATES / "catalogue.yaml")
SHARED = [
    *sorted(TEMPLATES.glob("layouts/*.j2")),
    TEMPLATES / "layouts/style.css",
    TEMPLATES / "methods.yaml",
]

Pairs = list[tuple[str, str]]


@dataclass(frozen=True)
class TableEntry:
    """One table or figure of a study. `kind` names its module, template and catalogue entry."""

    study: Study
    kind: str
    pairs: Pairs  # the models and datasets that it shows
    options: Mapping[str, Any] = field(default_factory=dict)
    suffix: str = ""

    @property
    def name(self) -> str:
        return self.kind + self.suffix

    @property
    def about(self) -> Mapping[str, Any]:
        return dict(KINDS[self.kind])

    @property
    def has_text(self) -> bool:
        return "tex" in self.formats

    @property
    def formats(self) -> list[str]:
        return formats_of(self.kind)

    @property
    def resources(self) -> list[Path]:
        """Its template, what all share, and any bundled data."""
        templated = self.has_text and "caption" not in self.about
        template = [TEMPLATES / f"{self.kind}.tex.j2"] if templated else []
        data = [RESOURCES / name for name in self.about.get("resources", ())]
        return [*template, *SHARED, *data]

    @property
    def labels(self) -> dict[str, Any]:
        """What it calls its models and datasets."""
        models = (self.study.models[slug] for slug, _ in self.pairs)
        datasets = (self.study.datasets[name] for _, name in self.pairs)
        return {
            "models": {m.slug: {"name": m.name, "id": m.entry["id"]} for m in models},
            "datasets": {
                d.name: {
                    "title": d.title,
                    "source": d.kind,
                    "task": d.task,
                    "credit": d.source.credit,
                }
                for d in datasets
            },
        }

    def reads(self, kind: str) -> Pairs:
        """The model and dataset of each file of this kind; empty for one that it does not have."""
        if kind not in self.about["reads"]:
            return []
        if kind == "splits":
            return list(dict.fromkeys(("", dataset) for _, dataset in self.pairs))
        if kind == "ablations":
            return [(model, "") for model in self.options["ablated"]]
        if kind == "transfers":
            return [pair for pair in self.pairs if transfer_links(self.study, *pair)]
        if kind == "results":
            return [pair for pair in self.pairs if self.study.datasets[pair[1]].task != "logic"]
        return self.pairs


def formats_of(kind: str) -> list[str]:
    """Those for a paper."""
    text = [] if KINDS[kind].get("figure_only") else ["tex"]
    return ["csv", *text, *(["pdf", "png"] if "figure" in KINDS[kind] else [])]
