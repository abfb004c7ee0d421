from pathlib import Path
from typing import Annotated, Any

import typer

from qkscore.files import check_outputs
from qkscore.signals import FOR_COMPARING
from qkscore.steps import Budget, Dtype, ModelName, Revision, Signals, StoreFolder, Tap, assignments


def run(
    model: ModelName,
    task: Annotated[str, typer.Option(help="logic, choice or solutions.")],
    items: Annotated[Path, typer.Option(help="JSON Lines, JSON, CSV, TSV or Parquet.")],
    out: Annotated[Path, typer.Option(help="The folder for tables and figures.")],
    calibration: Annotated[float, typer.Option(help="A number of items, or a share.")] = 0.4,
    splits: Annotated[int, typer.Option(help="How often to split and fit.")] = 1,
    by: Annotated[str | None, typer.Option(help="A column; each value gets a row.")] = None,
    cue: Annotated[str | None, typer.Option(help="A column that may give the answer away.")] = None,
    columns: Annotated[list[str] | None, typer.Option(metavar="OURS=THEIRS")] = None,
    answer_format: Annotated[str | None, typer.Option(help="letter, text, index0, index1.")] = None,
    prompt: Annotated[str | None, typer.Option(help="A prompt's name, or a YAML file.")] = None,
    signals: Signals = None,
    seed: int = 0,
    revision: Revision = None,
    dtype: Dtype = "auto",
    tap: Tap = "projection",
    budget: Budget = 0,
    store: StoreFolder = None,
) -> None:
    """Compare every method on a labelled file, and say whether the heads' result is real."""
    from qkscore.evaluation import evaluate
    from qkscore.results import TABLES

    check_outputs([out / f"{kind}.csv" for kind in TABLES], [items])
    reading: dict[str, Any] = {"cue": cue, "answer_format": answer_format, "prompt": prompt}
    loading: dict[str, Any] = {"revision": revision, "dtype": dtype, "tap": tap, "budget": budget}
    mapping = assignments(columns or [])
    result = evaluate(
        model,
        task,
        items,
        calibration,
        splits,
        by,
        mapping,
        signals=signals or FOR_COMPARING,
        seed=seed,
        store=store,
        **reading,
        **loading,
    )
    result.save(out)
    print(result)
