"""The `qkscore` command. Each subcommand imports what it needs, so that `--help` is quick."""

import json
import pkgutil
import sys
from importlib import import_module
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperCommand, TyperGroup

from qkscore import __version__, steps
from qkscore.errors import QKScoreError, located
from qkscore.files import check_outputs
from qkscore.items.values import further
from qkscore.steps import (
    Columns,
    Dtype,
    Format,
    Items,
    ModelName,
    Revision,
    Tap,
    assignments,
    evaluate,
    extract,
    grade,
)

STEPS = [module.name for module in pkgutil.iter_modules(steps.__path__)]


class _Step(TyperCommand):
    """An option takes all the words up to the next, as Snakemake writes a rule's lists.

    So `--items a b` is `--items a --items b`, and an option with no words is not given.
    """

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        valued = [option for option in self.params if not getattr(option, "is_flag", False)]
        options = {name: option for option in valued for name in option.opts}
        spread: list[str] = []
        owner = None  # the option that the next word belongs to
        for word in args:
            if word in options:
                owner = word
            elif owner and not word.startswith("--"):
                spread += [owner, word]
                owner = owner if options[owner].multiple else None
            else:
                spread.append(word)
                owner = None
        return super().parse_args(ctx, spread)


class _Commands(TyperGroup):
    """A step is imported only when it is called, since no environment has what all of them need."""

    def get_command(self, ctx: Any, cmd_name: str) -> Any:
        if cmd_name in self.commands or cmd_name not in STEPS:
            return super().get_command(ctx, cmd_name)
        step = typer.Typer(add_completion=False, rich_markup_mode=None)
        step.command(cmd_name, cls=_Step)(import_module(f"qkscore.steps.{cmd_name}").run)
        return typer.main.get_command(step)


app = typer.Typer(
    cls=_Commands,
    epilog=f"The workflow's steps, each with its own --help: {', '.join(STEPS)}.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.command("extract", cls=_Step)(extract.run)
app.command("evaluate", cls=_Step)(evaluate.run)
app.command("grade", cls=_Step)(grade.run)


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
def check(
    model: ModelName,
    revision: Revision = None,
    dtype: Dtype = "auto",
    tap: Tap = "projection",
    fuse: Annotated[
        bool, typer.Option("--compile", help="Also try the compiled pass of long jobs.")
    ] = False,
) -> None:
    """Show what is found in a model, and which fast paths agree with its own forward pass."""
    from qkscore.checking import findings, path_checks
    from qkscore.models.checkpoints import Checkpoint
    from qkscore.models.loading import Model

    loaded = Model(Checkpoint.resolve(model, revision), dtype=dtype, tap=tap)
    for name, finding in (findings(loaded) | path_checks(loaded, fuse)).items():
        print(f"{name + ':':<21}{finding}")


@app.command()
def calibrate(
    scores: Annotated[Path, typer.Option(help="Scores of labelled items.")],
    out: Annotated[Path, typer.Option(help="The probe's JSON file.")],
    method: Annotated[
        str,
        typer.Option(
            help="head, signed_head, ensemble for all heads, or combined for all signals."
        ),
    ] = "head",
) -> None:
    """Fit a probe."""
    from qkscore.probe import Probe
    from qkscore.scores import Scores

    check_outputs([out], [scores])
    loaded = Scores.load(scores)
    with located(scores):
        probe = Probe.calibrate(loaded, method)
    probe.save(out)
    print(probe.summary(), file=sys.stderr)


@app.command(cls=_Step)
def predict(
    probe: Annotated[Path, typer.Option(help="A file from `qkscore calibrate`.")],
    items: Items,
    columns: Columns = None,
    answer_format: Format = None,
    seed: int = 0,
    model: Annotated[
        str | None, typer.Option(help="Where the probe's model is now, if it has moved.")
    ] = None,
) -> None:
    """Print a JSON line for each item: its id, prediction, confidence, margin and further columns.

    Where items have labels, the accuracy follows on the standard error.
    """
    from qkscore.items.parsing import read_items
    from qkscore.probe import Probe, as_given, with_labels
    from qkscore.progress import notice

    loaded, mapping = Probe.load(probe, model), assignments(columns)
    read = read_items(
        items, loaded.meta["task"], columns=mapping, answer_format=answer_format, seed=seed
    )
    try:
        read = with_labels(read)
    except QKScoreError as error:  # predicting needs no labels
        notice(f"Not graded: {error}")
    scores = loaded.score(read)
    for item, prediction in zip(read, as_given(loaded.apply(scores), read), strict=True):
        ours = {name: value for name, value in prediction._asdict().items() if value is not None}
        print(json.dumps(ours | (further(item.further or {}, (), prediction._fields) or {})))
    if any(None not in item.labels for item in read):
        notice(repr(loaded.evaluate(scores)))


@app.command()
def init(folder: Path) -> None:
    """Copy the workflow into FOLDER, ready for `snakemake --cores all`."""
    from qkscore import scaffold

    scaffold.init(folder)
    print(f"Edit {folder / 'config' / 'config.yaml'}, or run `snakemake --cores all` in {folder}.")


def main() -> None:
    try:
        app(prog_name="qkscore")
    except (QKScoreError, OSError) as error:
        sys.exit(f"error: {error}")
