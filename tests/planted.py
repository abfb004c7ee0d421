"""Scores with a known truth planted in them."""

from dataclasses import replace

import numpy as np

from qkscore import Scores, read_items
from qkscore.prompts import Prompt


def planted(
    task="logic",
    count=400,
    strength=0.0,
    heads=((1, 2),),
    shape=(4, 5),
    seed=0,
    options=4,
    baseline=0.0,
):
    """Noise, and in `heads` a signal that marks the right candidates."""
    rng = np.random.default_rng(seed)
    rows = []
    for n in range(count):
        row = {"id": n, "split": "calibration" if n < count // 2 else "evaluation"}
        if task == "logic":
            row |= {"context": f"c{n}", "statement": "s", "answer": bool(rng.integers(2))}
        elif task == "choice":
            row |= {
                "question": f"q{n}",
                "options": [f"o{x}" for x in range(options)],
                "answer": "ABCDEFGHIJ"[rng.integers(options)],
            }
        else:
            row |= {
                "problem": f"p{n}",
                "solutions": [{"text": "t", "correct": bool(x)} for x in rng.random(options) < 0.4],
            }
        rows.append(row)
    meta = dict.fromkeys(("model", "revision", "dtype", "tap", "prompt_hash"), "x")
    scores = Scores.blank(
        read_items(rows, task), shape, meta | {"task": task, "prompt": Prompt.load(task).record()}
    )
    qk = rng.standard_normal(scores.qk.shape, np.float32)
    for layer, head in heads:
        qk[:, layer, head] += strength * scores.label
    return replace(
        scores, qk=qk, logprob=rng.standard_normal(scores.label.shape) + baseline * scores.label
    )
