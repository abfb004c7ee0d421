"""Which tables and figures a study makes, and from what."""

import shutil
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from qkscore.errors import QKScoreError, check_names, located
from qkscore.files import RESOURCES, read_yaml
from qkscore.study.config import Study
from qkscore.study.entries import Dataset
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


def tables_of(study: Study) -> list[TableEntry]:
    """Every table that has data. Those that need choices are made where the config makes them."""
    chosen = study.config.get("tables", {})
    found = list(_automatic(study))
    for kind, make in _CONFIGURED.items():
        if kind in chosen or kind == "logic_transfer":
            with located(f"tables.{kind}"):
                table = make(study, chosen.get(kind, {}))
                if kind in chosen and not table.pairs:
                    raise QKScoreError("no model reads all the datasets that it needs")
                found.append(table)
    return [table for table in found if table.pairs]


def set_aside(keep: Iterable[str], pages: Path, tables: Path, aside: Path) -> None:
    """Move away what an earlier config made, unless its name is in `keep`.

    Each table has a page, which tells it from a file that a user has put among them.
    """
    for name in {page.stem for page in pages.glob("*.html")} - set(keep):
        made = [tables / f"{name}.{ending}" for ending in ("csv", "tex", "pdf", "png")]
        made += [pages / f"{name}.{ending}" for ending in ("md", "html", "section")]
        aside.mkdir(exist_ok=True)
        for path in filter(Path.exists, made):
            shutil.move(path, aside / path.name)
        print(f"The config no longer makes {name}; it is now in {aside}.")


def _automatic(study: Study) -> Iterator[TableEntry]:
    def where(test: Callable[[Dataset], object]) -> Pairs:
        return study.pairs(name for name, data in study.datasets.items() if test(data))

    def with_families(*families: str) -> Pairs:
        pairs = where(lambda data: data.kind == "prontoqa")
        return [pair for pair in pairs if any(s.startswith(families) for s in study.setups(*pair))]

    def drawn(kind: str, pairs: Pairs) -> dict[str, Any]:
        with located(f"tables.{kind}"):
            names = study.config.get("tables", {}).get(kind, {}).get("figure_models", [])
            check_names("model", names, {study.models[slug].name for slug, _ in pairs})
        return {"figure_models": names}

    depth = with_families("modus_ponens", "composed")
    yield TableEntry(study, "logic_depth", depth, drawn("logic_depth", depth))
    yield TableEntry(study, "logic_distractors", with_families("distractors"))
    mapped = where(lambda data: data.kind == "prontoqa" or data.is_own or data.task != "logic")
    yield TableEntry(study, "head_map", mapped, drawn("head_map", mapped))
    first_readers = [pair for name in study.datasets for pair in study.pairs([name])[:1]]
    yield TableEntry(study, "dataset_sizes", first_readers)
    for name, data in study.datasets.items():
        if data.task == "choice":
            yield TableEntry(study, "choice", study.pairs([name]), suffix=f"_{name}")
    yield TableEntry(study, "verification", where(lambda data: data.verified))
    selected = where(lambda data: data.selected)
    yield TableEntry(study, "selection", selected)
    readers = [model for model, _ in selected]
    with_another = [(model, name) for model, name in selected if readers.count(model) > 1]
    yield TableEntry(study, "selection_heads", with_another)
    yield TableEntry(study, "best_of_n", selected)
    for kind, about in KINDS.items():
        if "tasks" in about:
            names = [name for name, data in study.datasets.items() if data.task in about["tasks"]]
            yield TableEntry(study, kind, study.pairs(names))
    ablation = study.config.get("tables", {}).get("logic_ablation")
    with located("tables.logic_ablation"):
        ablated = _ablation(study, ablation).options["ablated"] if ablation else []
    yield TableEntry(study, "versus_published", study.pairs(), {"ablated": ablated})


def _logic_sets(study: Study, selectors: Iterable[str]) -> dict[str, list[str]]:
    chosen = study.select(selectors)
    if other := [name for name in chosen if study.datasets[name].task != "logic"]:
        raise QKScoreError(f"{other[0]} is not a logic dataset")
    return chosen


def _transferred(study: Study, kind: str, sources: list[str], targets: list[str]) -> TableEntry:
    chosen = {selector: _logic_sets(study, [selector]) for selector in sources}
    needed, wanted = study.select(sources), _logic_sets(study, targets)
    for name in needed.keys() & wanted.keys():
        if both := set(needed[name]) & set(wanted[name]):
            raise QKScoreError(f"{name}/{min(both)} is both a source and a target")
    pairs = [
        (model, name)
        for model, name in study.pairs(needed | wanted)
        if study.covers(model, needed)
        and any(set(study.setups(model, target)) & set(wanted[target]) for target in wanted)
    ]
    return TableEntry(study, kind, pairs, {"sources": chosen, "targets": wanted})


def _transfer(study: Study, options: Mapping[str, Any]) -> TableEntry:
    generated = [name for name, data in study.datasets.items() if data.kind == "prontoqa"]
    sources = [options["source"]] if "source" in options else generated[:1]
    others = [
        name
        for name, data in study.datasets.items()
        if data.task == "logic" and name not in [*generated, *study.select(sources)]
    ]
    return _transferred(
        study, "logic_transfer", sources, options.get("targets", others if sources else [])
    )


def _mixture(study: Study, options: Mapping[str, Any]) -> TableEntry:
    return _transferred(study, "logic_mixture", options["sources"], options["targets"])


def _reading(study: Study, names: Iterable[str], wanted: Mapping[str, list[str]]) -> list[str]:
    slugs = [study.model_named(name).slug for name in names]
    if short := [slug for slug in slugs if not study.covers(slug, wanted)]:
        raise QKScoreError(f"the model {short[0]} does not read all of these setups")
    return slugs


def _ablation(study: Study, options: Mapping[str, Any]) -> TableEntry:
    wanted = _logic_sets(study, options["setups"])
    for name in wanted:
        check_names("variant", options.get("variants", []), study.datasets[name].variants)
    able = [model.name for slug, model in study.models.items() if study.covers(slug, wanted)]
    slugs = _reading(study, options.get("models", able), wanted)
    pairs = [(slug, name) for slug in slugs for name in wanted]
    return TableEntry(study, "logic_ablation", pairs, {"ablated": slugs})


def _base_vs_instruct(study: Study, options: Mapping[str, Any]) -> TableEntry:
    wanted = _logic_sets(study, options["setups"])
    slugs = _reading(
        study, dict.fromkeys(name for pair in options["pairs"] for name in pair), wanted
    )
    pairs = [(slug, name) for slug in slugs for name in wanted]
    shown = {"pairs": options["pairs"], "setups": wanted}
    return TableEntry(study, "base_vs_instruct", pairs, shown)


def _any_transfer(study: Study, _: Mapping[str, Any]) -> TableEntry:
    links = {pair: transfer_links(study, *pair) for pair in study.pairs()}
    involved = {end for pair, some in links.items() for link in some for end in (pair, link[:2])}
    return TableEntry(study, "transfer", [pair for pair in links if pair in involved])


def _model_differences(study: Study, options: Mapping[str, Any]) -> TableEntry:
    slugs = [[study.model_named(name).slug for name in pair] for pair in options["pairs"]]
    shared = {
        (slug, name)
        for first, second in slugs
        for name in study.datasets
        if set(study.setups(first, name)) & set(study.setups(second, name))
        for slug in (first, second)
    }
    pairs = [pair for pair in study.pairs() if pair in shared]
    return TableEntry(study, "model_differences", pairs, {"pairs": slugs})


def _of_datasets(kind: str, study: Study, options: Mapping[str, Any]) -> TableEntry:
    check_names("dataset", options.get("datasets", []), study.datasets)
    return TableEntry(study, kind, study.pairs(options.get("datasets")))


_CONFIGURED: dict[str, Callable[[Study, Mapping[str, Any]], TableEntry]] = {
    "logic_transfer": _transfer,
    "logic_mixture": _mixture,
    "logic_ablation": _ablation,
    "base_vs_instruct": _base_vs_instruct,
    "transfer": _any_transfer,
    "model_differences": _model_differences,
    "calibration_size": partial(_of_datasets, "calibration_size"),
    "confidence": partial(_of_datasets, "confidence"),
}
