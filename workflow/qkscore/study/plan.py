"""The jobs from downloads to calibration. Each method's arguments are its rule's wildcards."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from qkscore.files import RESOURCES
from qkscore.hashing import source_files
from qkscore.models.checkpoints import model_files
from qkscore.prompts import DEFAULTS, prompt_file
from qkscore.study.config import Study
from qkscore.study.jobs import Job, listed, step

REQUESTS = RESOURCES / "requests.yaml"
RECIPE_OPTIONS = ("path", "columns", "answer_format", "per_scheme", "evaluation_composed")


class View(NamedTuple):
    name: str  # <setup>.<view>
    task: str
    prompt: str
    items: str


class Plan:
    def __init__(self, study: Study) -> None:
        self.study, self.paths = study, study.paths

    def pin(self, model: str) -> Job:
        entry = self.study.models[model].entry
        folder = Path(entry["id"]).expanduser()
        files = model_files(folder) if folder.is_dir() else []
        out = self.paths.pin.format(model=model)
        job = step("pin", [], model=entry["id"], revision=entry.get("revision"), out=out)
        # Without our code among its inputs, so that no edit can move a pin along its branch.
        return Job(listed(files), job.arguments)

    def download(self, dataset: str) -> Job:
        data = self.study.datasets[dataset]
        return step(
            "download",
            [RESOURCES / "sources.yaml"],
            source=data.kind,
            hub=data.entry.get("hub"),
            data_dir=self.study.config.get("data_dir"),
            out=self.paths.download.format(dataset=dataset),
        )

    def wrong_options(self, dataset: str) -> Job:
        entry = self.study.datasets[dataset].entry
        writer, pins = self._writer(self.study.model_named(entry["option_writer"]).slug)
        folder = self.paths.download.format(dataset=dataset)
        out = self.paths.options.format(dataset=dataset)
        return step(
            "wrong_options",
            [folder, *pins, REQUESTS],
            model=writer,
            folder=folder,
            max_tokens=entry.get("max_tokens", 8192),
            seed=self.study.seed,
            out=out,
        )

    def items(self, dataset: str) -> Job:
        data = self.study.datasets[dataset]
        options = {key: data.entry[key] for key in RECIPE_OPTIONS if key in data.entry}
        options |= {"samples": data.samples} if data.is_own and data.samples else {}
        if "option_writer" in data.entry:
            options["wrong_options"] = self.paths.options.format(dataset=dataset)
        folder = self.paths.download.format(dataset=dataset)
        inputs = [options[key] for key in ("path", "wrong_options") if key in options]
        inputs += [folder] if data.source.folder or data.kind == "hub" else []
        if data.source.vocabulary:
            inputs.append(RESOURCES / "vocabulary" / f"{data.source.vocabulary}.yaml")
        recipe = {
            "source": data.kind,
            "task": data.task,
            "setups": data.setups,
            "variants": data.variants,
            "seed": self.study.seed,
            "options": options,
        }
        recipe |= {
            key: data.entry[key] for key in ("calibration", "evaluation") if key in data.entry
        }
        return step(
            "items",
            inputs,
            f"datasets.{data.source.module}",
            name=dataset,
            recipe=recipe,
            folder=folder,
            out=self.paths.items.format(dataset=dataset),
            splits=self.paths.splits.format(dataset=dataset),
        )

    def generate(self, model: str, dataset: str) -> Job:
        data = self.study.datasets[dataset]
        entry, items = data.entry, self.paths.items.format(dataset=dataset)
        writer, pins = self._writer(model)
        spec = {"model": writer, "items": items, "out": self._at("generations", model, dataset)}
        if data.task == "choice":
            sizes = {key: value for key, value in entry["reasoning"].items() if key != "models"}
            return step("reason", [items, *pins, prompt_file("reasoning")], **spec, **sizes)
        defaults = {"max_tokens": 3000, "temperature": 0.7, "top_p": 0.9}
        return step(
            "solve",
            [items, *pins, REQUESTS],
            **spec,
            samples=data.samples,
            step_by_step=entry.get("chain_of_thought", True),
            sampling={key: entry.get(key, value) for key, value in defaults.items()}
            | {"seed": self.study.seed},
        )

    def grade(self, model: str, dataset: str) -> Job:
        data = self.study.datasets[dataset]
        items = self._at("generations" if data.samples else "items", model, dataset)
        splits = self.paths.splits.format(dataset=dataset)
        judge, pins = None, list[str]()
        if "judge" in data.entry:
            judge, pins = self._writer(self.study.model_named(data.entry["judge"]).slug)
        inputs = [items, splits, *pins, REQUESTS]
        out = self._at("graded", model, dataset)
        return step(
            "grade",
            inputs,
            items=items,
            splits=splits,
            model=judge,
            verified=data.verified,
            settled=self._at("settled", model, dataset),
            out=out,
        )

    def views(self, model: str, dataset: str) -> list[View]:
        """Every set that the model scores for the dataset."""
        data = self.study.datasets[dataset]
        prompt = data.prompt or DEFAULTS[data.task]
        items, written, graded = (
            self._at(kind, model, dataset) for kind in ("items", "generations", "graded")
        )
        if data.task == "logic":
            names = [f"{s}.{v}" for s in self.study.setups(model, dataset) for v in data.variants]
            return [View(name, "logic", prompt, f"{items}/{name}.jsonl") for name in names]
        if data.task == "choice":
            posed = [("paper", prompt, items, "paper"), ("shuffled", prompt, items, "shuffled")]
            posed += [(name, name, items, "paper") for name in ("cloze", "options_only")]
            if self.study.reasons(model, dataset):
                posed += [
                    (f"{view}_reasoned", "reasoning", written, view)
                    for view in ("paper", "shuffled")
                ]
            return [
                View(f"all.{view}", "choice", how, f"{folder}/all.{file}.jsonl")
                for view, how, folder, file in posed
            ]
        views = [View("all.paper", "solutions", prompt, f"{graded}/all.paper.jsonl")]
        for view, how in (
            (("self_check", "self_check"), ("forced", "true_false")) if data.verified else ()
        ):
            views.append(View(f"all.{view}", "logic", how, f"{graded}/all.{view}.jsonl"))
        return views

    def extract(self, model: str, dataset: str) -> Job:
        entry, views = self.study.models[model].entry, self.views(model, dataset)
        pin, out = self.paths.pin.format(model=model), self._at("scores", model, dataset)
        arguments = ["extract", "--model", pin]
        for key in sorted(entry.keys() & {"dtype", "tap"}):
            arguments += [f"--{key}", entry[key]]
        for view in views:
            arguments += ["--task", view.task, "--prompt", view.prompt]
            arguments += ["--items", view.items, "--out", f"{out}/{view.name}.npz"]
        inputs = {pin, *source_files("models.extraction")}
        inputs |= {
            file for view in views for file in (Path(view.items).parent, prompt_file(view.prompt))
        }
        return Job(listed(inputs), arguments)

    def shards(self, stage: str, model: str, dataset: str) -> list[str]:
        """Markers of the jobs that share out a stage's work and leave it in the store."""
        count = self.study.models[model].entry.get("shards", 1)
        folder = self._at("shard", model, dataset)
        return [
            f"{folder}/{stage}-{number}-of-{count}.done"
            for number in range(1, count + 1)
            if count > 1
        ]

    def ablate(self, model: str) -> Job:
        options = self.study.config["tables"]["logic_ablation"]
        wanted = [
            (dataset, f"{setup}.{variant}")
            for dataset, setups in self.study.select(options["setups"]).items()
            for variant in options.get("variants", self.study.datasets[dataset].variants[:1])
            for setup in setups
        ]
        sets = [
            {"dataset": dataset, **view._asdict(), "heads": self._at("heads", model, dataset)}
            for dataset, name in wanted
            for view in self.views(model, dataset)
            if view.name == name
        ]
        pin = self.paths.pin.format(model=model)
        files = {
            file
            for s in sets
            for file in (s["heads"], Path(s["items"]).parent, prompt_file(s["prompt"]))
        }
        return step(
            "ablate",
            [pin, *files],
            checkpoint=pin,
            dtype=self.study.models[model].entry.get("dtype", "auto"),
            sets=sets,
            sizes=options.get("sizes", [10, 20]),
            draws=options.get("draws", 7),
            evaluation=options.get("evaluation"),
            seed=self.study.seed,
            out=self.paths.ablations.format(model=model),
        )

    def cues(self, model: str, dataset: str) -> Job:
        views = self._main_views(model, dataset)
        files = {view.name: view.items for view in views}
        out = self._at("cues", model, dataset)
        return step("cues", [Path(views[0].items).parent], task=views[0].task, files=files, out=out)

    def heads(self, model: str, dataset: str) -> Job:
        sets = [view.name for view in self._main_views(model, dataset)]
        return self._analysis("heads", model, dataset, ["heads", "provenance"], sets=sets)

    def compare(self, model: str, dataset: str) -> Job:
        cues = self._at("cues", model, dataset)
        return self._analysis("compare", model, dataset, ["methods", "audit"], cues, cues=cues)

    def evaluate(self, model: str, dataset: str) -> Job:
        data = self.study.datasets[dataset]
        if data.task == "choice":
            return self._analysis("choice", model, dataset, ["results"])
        sources = {
            name: self._at("scores", model, name)
            for name, other in self.study.datasets.items()
            if data.selected and other.selected and self.study.setups(model, name)
        }
        size = data.entry.get("threshold_solutions", 20) if data.verified else None
        return self._analysis(
            "solutions",
            model,
            dataset,
            ["results"],
            *sources.values(),
            sources=sources,
            threshold_size=size,
        )

    def _analysis(
        self, name: str, model: str, dataset: str, outputs: list[str], /, *inputs: str, **spec: Any
    ) -> Job:
        scores = self._at("scores", model, dataset)
        outs = {kind: self._at(kind, model, dataset) for kind in outputs}
        return step(name, [scores, *inputs], scores=scores, **outs, **spec)

    def _main_views(self, model: str, dataset: str) -> list[View]:
        variants = self.study.datasets[dataset].variants
        return [view for view in self.views(model, dataset) if view.name.split(".")[1] in variants]

    def _writer(self, model: str) -> tuple[Mapping[str, Any], list[str]]:
        """How a step is to generate with a model, and the pin that it needs, if any."""
        named = self.study.models[model]
        entry = named.entry
        spec = {"name": named.name} | {
            key: entry[key] for key in ("id", "dtype", "server") if key in entry
        }
        if entry.get("datasets") == [] and "command" not in entry.get("server", {"command": ()}):
            return spec, []  # a hosted model that is never scored has nothing to download
        pin = self.paths.pin.format(model=model)
        return spec | {"checkpoint": pin}, [pin]

    def _at(self, kind: str, model: str, dataset: str) -> str:
        return str(getattr(self.paths, kind).format(model=model, dataset=dataset))
