"""Time qkscore beside its peers, in one process and at one dtype."""

import tempfile
from collections.abc import Callable
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated, Any

import pandas as pd
import torch
import typer

import peers
from bench import Bench, Row
from decoding import even, uneven
from hotspots import profile
from peers import PEERS
from qkscore.models.checkpoints import Checkpoint
from qkscore.models.loaded import LoadedModel
from qkscore.models.loading import Model, best_device
from reading import ablation, extraction, probe, serving, shots
from shapes import SHAPES, random_model
from workloads import WORKLOADS
from writing import greedy, sampling

STEPS = {
    step.__name__: step
    for step in (
        extraction,
        shots,
        ablation,
        probe,
        serving,
        profile,
        sampling,
        greedy,
        even,
        uneven,
    )
}


def describe(row: Row) -> str:
    return ", ".join(v if isinstance(v, str) else f"{k}: {v:.4g}" for k, v in row.items())


def load(name: str, dtype: str, data_dir: Path | None) -> tuple[Model, Callable[[], Any]]:
    """The model for qkscore, and a function that gives it as transformers loads it."""
    if name not in SHAPES:
        model = Model(Checkpoint.resolve(name), dtype=dtype)
        return model, partial(peers.load, model.checkpoint.folder, model.dtype, model.device)
    network, tokenizer = random_model(name, best_device(), data_dir)
    model = LoadedModel(
        network if dtype == "auto" else network.to(getattr(torch, dtype)), tokenizer
    )
    model.storable = True  # so that writing to the store is timed too
    return model, lambda: network


def main(
    model: Annotated[
        str, typer.Option(help=f"A Hub id, a folder, or a shape: {', '.join(SHAPES)}")
    ] = "HuggingFaceTB/SmolLM2-135M-Instruct",
    dtype: str = "auto",
    step: Annotated[list[str] | None, typer.Option(help=", ".join(STEPS))] = None,
    peer: Annotated[
        list[str] | None, typer.Option(help=f"Only these of {', '.join(PEERS)}.")
    ] = None,
    work: Annotated[
        list[str] | None, typer.Option(help="Only extraction workloads whose names have this.")
    ] = None,
    scale: Annotated[float, typer.Option(help="Multiplies the number of items.")] = 1.0,
    rounds: int = 2,
    seed: Annotated[int, typer.Option(help="Picks the items.")] = 1,
    data_dir: Path | None = None,
    out: Annotated[Path | None, typer.Option(help="A CSV file for the results.")] = None,
) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        loaded, plain = load(model, dtype, data_dir)
        works = [name for name in WORKLOADS if any(part in name for part in work or [""])]
        rivals = peer or [name for name, (package, _) in PEERS.items() if find_spec(package)]
        bench = Bench(loaded, plain, Path(scratch), scale, rounds, seed, data_dir, works, rivals)
        inputs = "real" if data_dir else "generated"
        print(f"{model} in {loaded.dtype} on {loaded.device}; {inputs} inputs")
        rows = []
        for chosen in step or STEPS:
            for row in STEPS[chosen](bench):
                print(describe(row), flush=True)
                rows.append(row)
    if out:
        pd.DataFrame(rows).to_csv(out, index=False, float_format="%.3g")


if __name__ == "__main__":
    typer.run(main)
