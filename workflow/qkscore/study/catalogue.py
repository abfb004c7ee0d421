"""Which tables and figures a study makes, and from what."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from typing import Any

from qkscore.errors import QKScoreError, check_names, located
from qkscore.study.config import Study
from qkscore.study.entries import Dataset
from qkscore.study.kinds import KINDS, Pairs, TableEntry
from qkscore.study.transfer import transfer_links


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
