"""Time qkscore beside its peers, in one process and at one dtype."""

import tempfile
from pathlib import Path
from typing import Annotated

import pandas as pd
import typer

from bench import Bench, Row
from peers import PEERS
from profiling import profile
from qkscore.models.checkpoints import Checkpoint
from qkscore.models.loading import Model, best_device
from reading import ablation, extraction, probe
from shapes import SHAPES, save_random
from workloads import WORKLOADS
from writing import greedy, sampling

STEPS = {step.__name__: step for step in (extraction, ablation, probe, sampling, greedy, profile)}


def describe(row: Row) -> str:
    return ", ".join(v if isinstance(v, str) else f"{k}: {v:.3g}" for k, v in row.items())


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
    gguf: Annotated[
        Path | None, typer.Option(help="The model's GGUF file, to show llama.cpp.")
    ] = None,
    out: Annotated[Path | None, typer.Option(help="A CSV file for the results.")] = None,
) -> None:
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        if model in SHAPES:
            save_random(model, scratch / "model", best_device(), data_dir)
        checkpoint = Checkpoint.resolve(
            scratch / "model" if model in SHAPES else model, store=scratch
        )
        loaded = Model(checkpoint, dtype=dtype)
        works = [name for name in WORKLOADS if any(part in name for part in work or [""])]
        rivals = peer or list(PEERS)
        bench = Bench(loaded, scratch, scale, rounds, seed, data_dir, works, rivals, gguf)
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
