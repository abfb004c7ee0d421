"""Which tables and figures a study makes, and from what."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from qkscore.errors import QKScoreError, located
from qkscore.files import RESOURCES, read_yaml
from qkscore.study.config import Dataset, Study, check_names
from qkscore.study.jobs import Job, step

TEMPLATES = RESOURCES / "tables"
KINDS = read_yaml(TEMPLATES / "catalogue.yaml")

Pairs = list[tuple[str, str]]


@dataclass(frozen=True)
class Product:
    """One NAME of a study. Its `kind` is its module, its template and its catalogue entry."""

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
    def has_table(self) -> bool:
        return (TEMPLATES / f"{self.kind}.tex.j2").is_file()

    def outputs(self, study: Study) -> dict[str, str]:
        endings = ["csv", "html"] + ["tex", "md"] * self.has_table
        endings += ["pdf", "png"] if "figure" in self.about else []
        return {ending: study.paths.result(self.name, ending) for ending in endings}

    def job(self, study: Study) -> Job:
        inputs = {
            getattr(study.paths, kind).format(model=model, dataset=dataset)
            for kind in ["provenance", *self.about["reads"]]
            for model, dataset in self.pairs
            if (kind != "results" or study.datasets[dataset].task != "logic")
            and (kind != "ablations" or model in self.options["ablated"])
        }
        inputs |= {str(path) for path in (TEMPLATES / "layouts").iterdir()}
        inputs |= {str(TEMPLATES / f"{self.kind}.tex.j2")} if self.has_table else set()
        inputs |= {str(RESOURCES / name) for name in self.about.get("resources", ())}
        shown = {name: study.datasets[name] for _, name in self.pairs}
        return step(
            "table",
            inputs,
            f"tables.{self.kind}",
            kind=self.kind,
            about=self.about,
            study=study.paths.study,
            pairs=self.pairs,
            models={
                slug: {"name": study.models[slug].name, "id": study.models[slug].entry["id"]}
                for slug, _ in self.pairs
            },
            datasets={
                name: {
                    "title": data.title,
                    "source": data.kind,
                    "task": data.task,
                    "credit": data.source.credit,
                }
                for name, data in shown.items()
            },
            options=self.options,
            outputs=self.outputs(study),
        )


def products(study: Study) -> list[Product]:
    """Every table that has data. Those that need choices are made where the config makes them."""
    chosen = study.config.get("tables", {})
    found = list(_automatic(study))
    for kind, make in _CONFIGURED.items():
        if kind in chosen or kind == "logic_transfer":
            with located(f"tables.{kind}"):
                product = make(study, chosen.get(kind, {}))
                if kind in chosen and not product.pairs:
                    raise QKScoreError("no model reads all the datasets that it needs")
                found.append(product)
    return [product for product in found if product.pairs]


def _automatic(study: Study) -> Iterator[Product]:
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
    yield Product("logic_depth", depth, drawn("logic_depth", depth))
    yield Product("logic_distractors", with_families("distractors"))
    mapped = where(lambda data: data.kind == "prontoqa" or (data.is_own and data.task == "logic"))
    yield Product("head_map", mapped, drawn("head_map", mapped))
    yield Product(
        "dataset_sizes", [pair for name in study.datasets for pair in study.pairs([name])[:1]]
    )
    for name, data in study.datasets.items():
        if data.task == "choice":
            yield Product("choice", study.pairs([name]), suffix=f"_{name}")
    yield Product("verification", where(lambda data: data.verified))
    selected = where(lambda data: data.selected)
    yield Product("selection", selected)
    readers = [model for model, _ in selected]
    yield Product("selection_heads", [pair for pair in selected if readers.count(pair[0]) > 1])
    yield Product("methods", study.pairs())
    yield Product("audit", study.pairs())
    ablation = study.config.get("tables", {}).get("logic_ablation")
    with located("tables.logic_ablation"):
        ablated = _ablation(study, ablation).options["ablated"] if ablation else []
    yield Product("versus_published", study.pairs(), {"ablated": ablated})


def _logic_sets(study: Study, selectors: Iterable[str]) -> dict[str, list[str]]:
    chosen = study.select(selectors)
    if other := [name for name in chosen if study.datasets[name].task != "logic"]:
        raise QKScoreError(f"{other[0]} is not a logic dataset")
    return chosen


def _transferred(study: Study, kind: str, sources: list[str], targets: list[str]) -> Product:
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
    return Product(kind, pairs, {"sources": chosen, "targets": wanted})


def _transfer(study: Study, options: Mapping[str, Any]) -> Product:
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


def _mixture(study: Study, options: Mapping[str, Any]) -> Product:
    return _transferred(study, "logic_mixture", options["sources"], options["targets"])


def _reading(study: Study, names: Iterable[str], wanted: Mapping[str, list[str]]) -> list[str]:
    slugs = [study.model_named(name).slug for name in names]
    if short := [slug for slug in slugs if not study.covers(slug, wanted)]:
        raise QKScoreError(f"the model {short[0]} does not read all of these setups")
    return slugs


def _ablation(study: Study, options: Mapping[str, Any]) -> Product:
    wanted = _logic_sets(study, options["setups"])
    for name in wanted:
        check_names("variant", options.get("variants", []), study.datasets[name].variants)
    able = [model.name for slug, model in study.models.items() if study.covers(slug, wanted)]
    slugs = _reading(study, options.get("models", able), wanted)
    return Product(
        "logic_ablation", [(slug, name) for slug in slugs for name in wanted], {"ablated": slugs}
    )


def _base_vs_instruct(study: Study, options: Mapping[str, Any]) -> Product:
    wanted = _logic_sets(study, options["setups"])
    slugs = _reading(
        study, dict.fromkeys(name for pair in options["pairs"] for name in pair), wanted
    )
    pairs = [(slug, name) for slug in slugs for name in wanted]
    return Product("base_vs_instruct", pairs, {"pairs": options["pairs"], "setups": wanted})


_CONFIGURED = {
    "logic_transfer": _transfer,
    "logic_mixture": _mixture,
    "logic_ablation": _ablation,
    "base_vs_instruct": _base_vs_instruct,
}
