from pathlib import Path
from typing import Annotated, Any

import typer

from qkscore.files import check_outputs
from qkscore.items.rows import files_in
from qkscore.signals import FOR_COMPARING
from qkscore.steps import (
    Budget,
    Chat,
    Columns,
    Dtype,
    Format,
    Items,
    ModelName,
    Revision,
    Shots,
    Signals,
    StoreFolder,
    Tap,
    assignments,
)


def run(
    model: ModelName,
    task: Annotated[str, typer.Option(help="logic, choice or solutions.")],
    items: Items,
    out: Annotated[Path, typer.Option(help="The folder for tables and figures.")],
    calibration: Annotated[float, typer.Option(help="A number of items, or a share.")] = 0.4,
    splits: Annotated[int, typer.Option(help="How often to split and fit.")] = 1,
    by: Annotated[str | None, typer.Option(help="A column; each value gets a row.")] = None,
    cue: Annotated[str | None, typer.Option(help="A column that may give the answer away.")] = None,
    columns: Columns = None,
    answer_format: Format = None,
    prompt: Annotated[str | None, typer.Option(help="A prompt's name, or a YAML file.")] = None,
    shots: Shots = 0,
    chat: Chat = False,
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

    check_outputs([out / f"{kind}.csv" for kind in TABLES], files_in(items))
    reading: dict[str, Any] = {"cue": cue, "answer_format": answer_format, "prompt": prompt}
    loading: dict[str, Any] = {"revision": revision, "dtype": dtype, "tap": tap, "budget": budget}
    mapping = assignments(columns)
    result = evaluate(
        model,
        task,
        items,
        calibration,
        splits,
        by,
        mapping,
        signals=signals or FOR_COMPARING,
        shots=shots,
        chat=chat,
        seed=seed,
        store=store,
        **reading,
        **loading,
    )
    result.save(out)
    print(result)
