"""The workflow's steps. `run` in the module NAME is the rule NAME's command, `qkscore NAME`.

These are the options that several of them share.
"""

from pathlib import Path
from typing import Annotated, NamedTuple, TypeVar

import typer

from qkscore.errors import QKScoreError
from qkscore.items.values import AnswerFormat
from qkscore.signals import AUTO, CHOICES, NONE
from qkscore.tasks import SetName


class Shard(NamedTuple):
    number: int  # from zero
    total: int

    @classmethod
    def parse(cls, text: str) -> Shard:
        number, _, total = text.partition("/")
        if not (number.isdecimal() and total.isdecimal() and 1 <= int(number) <= int(total)):
            raise QKScoreError(f"--shard {text}: expected I/N with I from 1 to N, such as 2/4")
        return cls(int(number) - 1, int(total))


T = TypeVar("T")
Option = Annotated[T, typer.Option()]
SETS = typer.Option(parser=SetName.parse, metavar="SETUP.VIEW")
Sets = Annotated[list[SetName], SETS]
ModelName = Annotated[str, typer.Option(help="A Hub id or a checkpoint folder.")]
Revision = Annotated[str | None, typer.Option(help="A branch, tag or commit.")]
Dtype = Annotated[str, typer.Option(help="auto, float32, bfloat16 or float16.")]
Tap = Annotated[str, typer.Option(help="projection, or normed for after a q/k norm.")]
ITEMS = typer.Option(help="Files or a folder, of JSON Lines, JSON, CSV, TSV, Parquet or logs.")
Items = Annotated[list[Path], ITEMS]
Columns = Annotated[
    list[str] | None,
    typer.Option(metavar="OURS=THEIRS", help="A column, or a JMESPath expression, for a field."),
]
Format = Annotated[
    AnswerFormat | None, typer.Option(help="How a choice's answer is given, if that is ambiguous.")
]
Shots = Annotated[int, typer.Option(min=0, help="Items to show as solved examples, and not score.")]
Chat = Annotated[bool, typer.Option("--chat", help="Score inside the model's chat template.")]
Signals = Annotated[
    list[str] | None,
    typer.Option(
        help=f"To read beside QK scores: {AUTO}, {NONE}, or some of {', '.join(CHOICES)}."
    ),
]
GeneratorFile = Annotated[Path, typer.Option(help="A YAML file that says which model writes.")]
StoreFolder = Annotated[Path | None, typer.Option(help="Where finished model work is kept.")]
Budget = Annotated[int, typer.Option(min=0, help="Tokens to a forward pass; 0 chooses.")]
Gpus = Annotated[
    int | None, typer.Option(min=0, help="Wait for this many free GPUs, and use only those.")
]
ShardOption = Annotated[
    Shard | None,
    typer.Option(
        parser=Shard.parse,
        metavar="I/N",
        help="Do the I-th of N shares and only store it; a run without this option gathers them.",
    ),
]


def assignments(words: list[str] | None) -> dict[str, str]:
    """From the values of an option such as `--columns answer=label id=key`."""
    values: dict[str, str] = {}
    for word in words or ():
        name, sign, value = word.partition("=")
        if not sign or values.setdefault(name, value) != value:
            raise QKScoreError(f"{word!r}: expected NAME=VALUE, once for each name")
    return values
