"""The `qkscore` command. Each subcommand imports what it needs, so that `--help` is quick."""

import json
import sys
from collections import Counter
from contextlib import AbstractContextManager, nullcontext
from importlib import import_module
from pathlib import Path
from typing import Annotated, Any

import typer

from qkscore import __version__
from qkscore.errors import QKScoreError, located

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

ItemsFile = Annotated[Path, typer.Option(help="JSON Lines, JSON, CSV, TSV or Parquet.")]
Gpus = Annotated[
    int | None, typer.Option(min=0, help="Wait for this many free GPUs, and use only those.")
]
Budget = Annotated[int, typer.Option(min=0, help="Tokens to a forward pass; 0 chooses.")]
Shard = Annotated[
    str | None,
    typer.Option(
        metavar="I/N",
        help="Do the I-th of N shares and only store it; a run without this option gathers them.",
    ),
]


def _show_version(asked: bool) -> None:
    if asked:
        print(__version__)
        raise typer.Exit


@app.callback()
def _top(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    """Answer and verify questions from a language model's attention query-key scores."""


@app.command()
def extract(
    model: Annotated[str, typer.Option(help="A Hub id or a checkpoint folder.")],
    task: Annotated[list[str], typer.Option(help="logic, choice or solutions.")],
    items: Annotated[list[Path], typer.Option(help="JSON Lines, JSON, CSV, TSV or Parquet.")],
    out: Annotated[list[Path], typer.Option(help="The .npz file to write.")],
    prompt: Annotated[
        list[str] | None, typer.Option(help="A prompt's name, or a YAML file.")
    ] = None,
    revision: Annotated[str | None, typer.Option(help="A branch, tag or commit.")] = None,
    dtype: Annotated[str, typer.Option(help="auto, float32, bfloat16 or float16.")] = "auto",
    tap: Annotated[
        str, typer.Option(help="projection, or normed for after a q/k norm.")
    ] = "projection",
    budget: Budget = 0,
    gpus: Gpus = None,
    shard: Shard = None,
) -> None:
    """Score every candidate with every head.

    Repeat --items and --out to score several files with one load of the model; give --task and
    --prompt once, or once for each file.
    """
    from qkscore.items.parsing import read_items
    from qkscore.models.checkpoints import Checkpoint
    from qkscore.prompts import Prompt

    tasks, prompts = (
        given * len(items) if len(given) == 1 else given for given in (task, prompt or [""])
    )
    if not len(items) == len(set(out)) == len(out) == len(tasks) == len(prompts):
        raise QKScoreError(
            "give each --items its own --out, and --task and --prompt once or for each"
        )
    _check_outputs(out, items)
    sets = [
        (read_items(path, kind), Prompt.load(kind, name))
        for path, kind, name in zip(items, tasks, prompts, strict=True)
    ]
    share, checkpoint = _share(shard), Checkpoint.resolve(model, revision)
    with _claim(gpus):
        from qkscore.models.extraction import Extractor, ItemSet
        from qkscore.models.forward import ForwardPass
        from qkscore.models.loading import Model

        extractor = Extractor(ForwardPass(Model(checkpoint, dtype=dtype, tap=tap), budget))
        results = extractor([ItemSet(*item_set) for item_set in sets], share or (0, 1))
    if not share:
        for scores, path in zip(results, out, strict=True):
            scores.save(path)


@app.command()
def grade(
    items: ItemsFile,
    out: Annotated[Path, typer.Option(help="The .jsonl file to write.")],
    judge: Annotated[str | None, typer.Option(help="A model to judge free-form answers.")] = None,
    regrade: Annotated[
        bool, typer.Option("--regrade", help="Replace the labels that are there.")
    ] = False,
    timeout: Annotated[float, typer.Option(min=0.1, help="CPU seconds for one answer.")] = 5.0,
) -> None:
    """Fill in each solution's "correct"."""
    from qkscore.generation.backends import open_generator
    from qkscore.grading import grade as grading
    from qkscore.items import write_items

    _check_outputs([out], [items])
    writer = open_generator({"name": judge, "checkpoint": judge}) if judge else None
    problems = grading.grade(items, judge=writer, regrade=regrade, timeout=timeout)
    write_items(out, problems)
    counts = Counter(
        "right" if s.correct else "wrong" if s.status == "answered" else s.status
        for problem in problems
        for s in problem.solutions
    )
    print(", ".join(f"{count} {name}" for name, count in counts.most_common()), file=sys.stderr)


@app.command()
def calibrate(
    scores: Annotated[Path, typer.Option(help="Scores of labelled items.")],
    out: Annotated[Path, typer.Option(help="The probe's JSON file.")],
    method: Annotated[str, typer.Option(help="head, or ensemble for all heads together.")] = "head",
) -> None:
    """Fit a probe."""
    from qkscore.probe import Probe
    from qkscore.scores import Scores

    _check_outputs([out], [scores])
    loaded = Scores.load(scores)
    with located(scores):
        probe = Probe.calibrate(loaded, method)
    probe.save(out)
    for name, rule in probe.rules.items():
        print(f"{name}: {rule.held_out_accuracy:.1%} right in cross-validation", file=sys.stderr)


@app.command()
def predict(
    probe: Annotated[Path, typer.Option(help="A file from `qkscore calibrate`.")],
    items: ItemsFile,
    model: Annotated[
        str | None, typer.Option(help="Where the probe's model is now, if it has moved.")
    ] = None,
) -> None:
    """Print a JSON line for each item: its id, prediction, confidence and margin."""
    from qkscore.probe import Probe

    for prediction in Probe.load(probe, model).predict(items):
        print(json.dumps({k: v for k, v in prediction._asdict().items() if v is not None}))


@app.command()
def init(folder: Path) -> None:
    """Copy the workflow into FOLDER, ready for `snakemake --cores all`."""
    from qkscore import scaffold

    scaffold.init(folder)
    print(f"Edit {folder / 'config' / 'config.yaml'}, or run `snakemake --cores all` in {folder}.")


@app.command(hidden=True)
def step(name: str, spec: str, budget: Budget = 0, gpus: Gpus = None, shard: Shard = None) -> None:
    """Run one step of the workflow, as `snakemake --printshellcmds` shows it."""
    given: dict[str, Any] = {"budget": budget, "shard": _share(shard)}
    with _claim(gpus):
        run = import_module(f"qkscore.steps.{name}").run
        run(**json.loads(spec), **{key: value for key, value in given.items() if value})


def _share(shard: str | None) -> tuple[int, int] | None:
    if shard is None:
        return None
    number, _, count = shard.partition("/")
    if not (number.isdecimal() and count.isdecimal() and 1 <= int(number) <= int(count)):
        raise QKScoreError(f"--shard {shard}: expected I/N with I from 1 to N, such as 2/4")
    return int(number) - 1, int(count)


def _claim(gpus: int | None) -> AbstractContextManager[None]:
    from qkscore.models.devices import claim_gpus

    return nullcontext() if gpus is None else claim_gpus(gpus)


def _check_outputs(outputs: list[Path], inputs: list[Path]) -> None:
    for path in outputs:
        if path.is_dir():
            raise QKScoreError(f"{path}: --out must name a file, not a folder")
        if path.resolve() in {source.resolve() for source in inputs}:
            raise QKScoreError(f"{path}: --out would overwrite the input")


def main() -> None:
    try:
        app(prog_name="qkscore")
    except (QKScoreError, OSError) as error:
        sys.exit(f"error: {error}")
