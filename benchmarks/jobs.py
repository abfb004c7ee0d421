"""Whole jobs through the workflow, the command and Python, each from a cold process and store."""

import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import typer

from qkscore.files import as_yaml
from qkscore.items import write_items
from qkscore.scaffold import init
from timing import race
from workloads import workload

FEWEST = 2  # items that a split needs


def commands(model: str, task: str, count: int) -> dict[str, list[str]]:
    given = ["--model", model, "--task", task, "--items", "items.jsonl"]
    found = {
        "qkscore extract": ["-m", "qkscore", "extract", *given, "--out", "scores.npz"],
        "qkscore.extract": [
            "-c",
            f"import qkscore; qkscore.extract({model!r}, {task!r}, 'items.jsonl')",
        ],
    }
    if count >= FEWEST:
        found["qkscore evaluate"] = ["-m", "qkscore", "evaluate", *given, "--out", "evaluation"]
        found["workflow"] = ["-m", "snakemake", "--cores", "all"]
    return found


def main(
    model: str = "HuggingFaceTB/SmolLM2-135M-Instruct",
    work: str = "Choice, ARC-Easy",
    scale: list[float] = [0.01, 0.02, 10],  # noqa: B006
    only: list[str] | None = None,
    seed: int = 1,
    data_dir: Path | None = None,
) -> None:
    for size in scale:
        items = workload(work, size, seed, data_dir)[0].items
        with tempfile.TemporaryDirectory() as name:
            init(folder := Path(name, "study"))
            write_items(folder / "items.jsonl", items)
            dataset = {"path": "items.jsonl", "task": items[0].task}
            config = {"study": "timed", "models": [{"id": model}], "datasets": {"items": dataset}}
            (folder / "config/config.yaml").write_text(as_yaml(config))
            for number, (way, words) in enumerate(
                commands(model, items[0].task, len(items)).items()
            ):
                if way in (only or [way]):
                    variables = os.environ | {"QKSCORE_STORE": f"{name}/store-{number}"}
                    run = partial(subprocess.run, cwd=folder, env=variables, capture_output=True)
                    seconds, done = race({"": partial(run, [sys.executable, *words])}, 1)[""]
                    done.check_returncode()
                    print(f"{work}, {len(items):,} items, {way}: {seconds:.1f} s", flush=True)


if __name__ == "__main__":
    typer.run(main)
