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

from qkscore.files import write_json
from qkscore.items import ChoiceItem, Item, Solution, SolutionsItem, write_items
from qkscore.models.checkpoints import Checkpoint
from qkscore.models.extraction import ItemSet
from qkscore.models.loading import Model
from qkscore.models.scoring import Scorer
from qkscore.prompts import Prompt
from qkscore.scores import Scores
from qkscore.signals import AUTO
from qkscore.tasks import TASKS, WHOLE, SetName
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
    extractor = Scorer(model, store=scratch)
    extractor(workload("ProntoQA, 1 hop", 0.02, 0, None))
    solutions = tuple(Solution(text=f"{n}" + " so" * 3999) for n in range(8))
    items = ItemSet(
        [SolutionsItem(id="0", problem="Go on.", solutions=solutions)],
        Prompt.load("solutions"),
        (AUTO,),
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


def many_heads(item: Item, count: int, scratch: Path) -> None:
    """`qkscore compare` on 5,120 heads, with 40% of the items to calibrate on."""
    rng = np.random.default_rng(0)
    sides = np.where(np.arange(count) < 0.4 * count, "calibration", "evaluation").tolist()
    items = [replace(item, id=str(n), split=side) for n, side in enumerate(sides)]
    scores = Scores.blank(items, (80, 64), {"task": item.task})
    label = rng.permuted(scores.label, axis=1)
    rng.standard_normal(dtype=np.float32, out=scores.qk)
    scores.qk[:, 40:44] += 0.1 * label[:, None, None]
    path, names = WHOLE.scores_in(scratch), [WHOLE]
    replace(scores, label=label, group=scores.id, logprob=rng.standard_normal(label.shape)).save(
        path
    )
    del scores
    for view in {"options_only"} & TASKS[item.task].views.keys():
        names.append(SetName(view=view))
        names[-1].scores_in(scratch).symlink_to(path)
    write_json(scratch / "cues.json", {str(WHOLE): {"word_cue": [0] * count}})
    files = "--scores", scratch, "--cues", scratch / "cues.json", "--out", scratch / "outcomes"
    seconds, peak = command("compare", *files, "--sets", *names)
    print(
        f"qkscore compare, 5,120 heads, {count:,} items of {label.shape[1]} candidates: "
        f"{seconds:.0f} s, {peak:.0f} MB; scores {path.stat().st_size / 1e6:.0f} MB"
    )


def main(model: str = "HuggingFaceTB/SmolLM2-135M-Instruct") -> None:
    with tempfile.TemporaryDirectory() as name:
        os.environ["QKSCORE_STORE"] = name
        print(f"qkscore --help: {min(command('--help')[0] for _ in range(3)):.2f} s")
        long_solutions(model, Path(name))
        many_items(Path(name))
        question = ChoiceItem(question="q", options=tuple("abcdefghij"), answer="A")
        for count in (1500, 12000):
            many_heads(question, count, Path(name, str(count)))


if __name__ == "__main__":
    typer.run(main)
