"""Multiple-choice baselines beside lm-evaluation-harness: whole commands, on the same prompts.

Both give letter and cloze log-probabilities, and qkscore gives every head's signals too.
"""

import json
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import typer

from qkscore.files import as_yaml, write_jsonl
from qkscore.items import write_items
from qkscore.items.examples import draw_examples
from qkscore.prompts import Prompt
from qkscore.scores import Scores
from timing import race
from workloads import workload

# The harness's own templates, written to give the text of our prompts.
OPENING = "Think logically and select the correct answer to the following question.\n"
OPTIONS = "{% for x in options %}{{letters[loop.index0]}}. {{x}}\n{% endfor %}"
TASKS = {
    "logprob": (f"{OPENING}Question: {{{{question}}}}\nOptions:\n{OPTIONS}Answer:", "letters"),
    "cloze": ("Question: {{question}}\nAnswer:", "options"),
}


def write_tasks(folder: Path, items: Sequence[Any], examples: Sequence[Any]) -> None:
    for split, some in (("test", items), ("train", examples or items)):
        rows = (
            {"question": x.question, "options": x.option_lines, "letters": list(x.letters)}
            | {"gold": x.labels.index(True)}
            for x in some
        )
        write_jsonl(folder / f"{split}.jsonl", rows)
    files = {split: str(folder / f"{split}.jsonl") for split in ("test", "train")}
    for name, (text, choices) in TASKS.items():
        task = {
            "task": f"own_{name}",
            "dataset_path": "json",
            "dataset_kwargs": {"data_files": files},
            "test_split": "test",
            "fewshot_split": "train",
            "fewshot_config": {"sampler": "first_n"},
            "output_type": "multiple_choice",
            "doc_to_text": text,
            "doc_to_choice": choices,
            "doc_to_target": "gold",
            "metric_list": [{"metric": "acc"}],
        }
        (folder / f"{name}.yaml").write_text(as_yaml(task))


def largest_gap(scores: Scores, folder: Path) -> float:
    gaps = []
    for name in TASKS:
        (log,) = folder.glob(f"logs/*/samples_own_{name}_*.jsonl")
        for row in map(json.loads, log.read_text().splitlines()):
            theirs = [float(value) for value, _ in row["filtered_resps"]]
            gaps.append(np.abs(scores.signal(name)[row["doc_id"], : len(theirs)] - theirs).max())
    return float(np.max(gaps))


def main(
    model: str = "HuggingFaceTB/SmolLM2-135M-Instruct",
    work: str = "Choice, ARC-Easy",
    scale: float = 2,
    shots: int = 0,
    chat: bool = False,
    dtype: str = "float32",
    device: str = "cpu",
    batch_size: int = 16,
    seed: int = 1,
    data_dir: Path | None = None,
    lm_eval: Annotated[str, typer.Option(help="The harness's command.")] = "lm_eval",
) -> None:
    drawn: Any = workload(work, scale, seed, data_dir)[0].items
    examples, items = draw_examples(drawn, shots, seed)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_tasks(folder / "tasks", items, examples)
        write_items(folder / "items.jsonl", items)
        prompt = Prompt.load("choice").given(examples, chat).record()
        (folder / "prompt.yaml").write_text(as_yaml(prompt))
        ours = [sys.executable, "-m", "qkscore", "extract", "--model", model, "--dtype", dtype]
        ours += ["--task", "choice", "--items", "items.jsonl", "--prompt", "prompt.yaml"]
        ours += ["--signals", "auto", "cloze", "--store", "store", "--out", "scores.npz"]
        theirs = [lm_eval, "--model_args", f"pretrained={model},dtype={dtype}", "--device", device]
        theirs += ["--include_path", "tasks", "--tasks", "own_logprob,own_cloze", "--log_samples"]
        theirs += [
            "--batch_size",
            str(batch_size),
            "--num_fewshot",
            str(shots),
            "--output_path",
            "logs",
        ]
        theirs += ["--apply_chat_template", "--fewshot_as_multiturn", "false"] * chat
        run = partial(subprocess.run, cwd=folder, check=True, capture_output=True)
        times = race({"qkscore": partial(run, ours), "harness": partial(run, theirs)}, 1)
        gap = largest_gap(Scores.load(folder / "scores.npz"), folder)
    (first, _), (second, _) = times.values()
    print(
        f"{work}, {len(items)} items, {shots} shots{', chat' * chat}: qkscore {first:.1f} s, "
        f"harness {second:.1f} s, ratio {second / first:.1f}; log-probabilities within {gap:.1e}"
    )


if __name__ == "__main__":
    typer.run(main)
