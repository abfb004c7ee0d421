"""Time and memory at the edges: long solutions, ten times the items, many heads, and start-up."""

import os
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import psutil
import typer

from qkscore.analysis.audit import Trial, audit
from qkscore.analysis.methods import Evidence
from qkscore.items import ChoiceItem, Item, LogicItem, Solution, SolutionsItem, write_items
from qkscore.models.checkpoints import Checkpoint
from qkscore.models.extraction import Extractor, ItemSet
from qkscore.models.forward import ForwardPass
from qkscore.models.loading import Model
from qkscore.prompts import Prompt
from qkscore.scores import Scores
from shapes import random_model
from workloads import workload


def measure(
    work: Callable[[], object], process: Callable[[], list[psutil.Process]]
) -> tuple[float, float]:
    """Seconds, and the peak resident megabytes of the processes."""
    peak, done = 0, threading.Event()

    def watch() -> None:
        nonlocal peak
        while not done.wait(0.01):
            with suppress(psutil.Error):
                peak = max(peak, sum(one.memory_info().rss for one in process()))

    watcher = threading.Thread(target=watch)
    watcher.start()
    start = time.perf_counter()
    try:
        work()
    finally:
        done.set()
    return time.perf_counter() - start, peak / 1e6


def command(*words: object) -> tuple[float, float]:
    line = [sys.executable, "-m", "qkscore", *map(str, words)]
    return measure(
        partial(subprocess.run, line, check=True, capture_output=True), psutil.Process().children
    )


def long_solutions(name: str, scratch: Path) -> None:
    model = Model(Checkpoint.resolve(name))
    extractor = Extractor(ForwardPass(model), scratch)
    extractor(workload("ProntoQA, 1 hop", 0.02, 0, None))
    solutions = tuple(Solution(text=f"{n}" + " so" * 3999) for n in range(8))
    items = ItemSet(
        [SolutionsItem(id="0", problem="Go on.", solutions=solutions)], Prompt.load("solutions")
    )
    before = psutil.Process().memory_info().rss / 1e6
    seconds, peak = measure(lambda: extractor([items]), lambda: [psutil.Process()])
    print(f"8 solutions of 4,000 tokens: {seconds:.0f} s, {peak - before:.0f} MB above the model")


def many_items(scratch: Path) -> None:
    """On a tiny model, so that our own time and memory are all that there is to see."""
    for part in random_model("tiny", "cpu", None):
        part.save_pretrained(scratch / "model")
    for count in (2, 6800, 68000):
        items, out = scratch / f"{count}.jsonl", scratch / f"{count}.npz"
        write_items(items, workload("ProntoQA, 3 hops", count / 200, count, None)[0].items)
        options = "--model", scratch / "model", "--task", "logic", "--items", items, "--out", out
        seconds, peak = command("extract", *options)
        sizes = (
            f"items {items.stat().st_size / 1e6:.0f} MB, scores {out.stat().st_size / 1e6:.0f} MB"
        )
        print(f"qkscore extract, {count:,} items: {seconds:.1f} s, {peak:.0f} MB; {sizes}")


def many_heads(item: Item) -> None:
    rng = np.random.default_rng(0)
    items = [
        replace(item, id=str(n), split="calibration" if n < 600 else "evaluation")
        for n in range(1200)
    ]
    scores = Scores.blank(items, (80, 64), {"task": item.task})
    label = rng.permuted(scores.label, axis=1)
    qk = rng.standard_normal(scores.qk.shape, np.float32)
    qk[:, 40:44] += 0.1 * label[:, None, None]
    scores = replace(
        scores, qk=qk, label=label, group=scores.id, logprob=rng.standard_normal(label.shape)
    )
    start = time.perf_counter()
    trial = Trial(Evidence(scores, scores if item.task == "choice" else None))
    list(trial.methods())
    list(audit(trial, np.zeros(len(scores), int)))
    seconds = time.perf_counter() - start
    print(f"Audit of 5,120 heads, 600 items of {label.shape[1]} candidates: {seconds:.1f} s")


def main(model: str = "HuggingFaceTB/SmolLM2-135M-Instruct") -> None:
    with tempfile.TemporaryDirectory() as name:
        os.environ["QKSCORE_STORE"] = name
        print(f"qkscore --help: {min(command('--help')[0] for _ in range(3)):.2f} s")
        long_solutions(model, Path(name))
        many_items(Path(name))
        many_heads(LogicItem(context="c", statement="s", answer=True))
        many_heads(ChoiceItem(question="q", options=tuple("abcdefghij"), answer="A"))


if __name__ == "__main__":
    typer.run(main)
