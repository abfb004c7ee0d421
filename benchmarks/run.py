"""Time qkscore beside its peers, in one process and at one dtype."""

import tempfile
from pathlib import Path
from typing import Annotated

import pandas as pd
import typer

from peers import PEERS
from qkscore.models.checkpoints import Checkpoint
from qkscore.models.loading import Model, best_device
from shapes import SHAPES, save_random
from steps import STEPS, Bench


def main(
    model: Annotated[
        str, typer.Option(help=f"A Hub id, a folder, or a shape: {', '.join(SHAPES)}")
    ] = "HuggingFaceTB/SmolLM2-135M-Instruct",
    dtype: str = "auto",
    step: Annotated[list[str] | None, typer.Option(help=", ".join(STEPS))] = None,
    peer: Annotated[
        list[str] | None, typer.Option(help=f"Only these of {', '.join(PEERS)}.")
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
        bench = Bench(
            loaded, scratch, scale, rounds, seed, data_dir, peer or list(PEERS), not peer, gguf
        )
        inputs = "real" if data_dir else "generated"
        print(f"{model} in {loaded.dtype} on {loaded.device}; {inputs} inputs")
        rows = []
        for chosen in step or STEPS:
            for row in STEPS[chosen](bench):
                print(
                    ", ".join(
                        f"{k}: {v:.3g}" if not isinstance(v, str) else v for k, v in row.items()
                    ),
                    flush=True,
                )
                rows.append(row)
    if out:
        pd.DataFrame(rows).to_csv(out, index=False, float_format="%.3g")


if __name__ == "__main__":
    typer.run(main)
