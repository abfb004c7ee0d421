"""Which heads to switch off, and what became of the baseline (Logic, Tables 2 and 9)."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from qkscore.analysis.calibration import ranking
from qkscore.analysis.metrics import estimate, hits
from qkscore.errors import QKScoreError
from qkscore.hashing import seeded
from qkscore.scores import read_arrays


def conditions(
    accuracy: np.ndarray, sizes: Sequence[int], draws: int, seed: int
) -> list[tuple[str, list[int]]]:
    """None, and for each size the best heads by calibration accuracy and `draws` random sets."""
    if max(sizes) > len(accuracy):
        raise QKScoreError(
            f"cannot switch off {max(sizes)} heads of a model that has {len(accuracy)}"
        )
    found: list[tuple[str, list[int]]] = [("none", [])]
    for size in sizes:
        found.append((f"{size} best", ranking(accuracy)[:size].tolist()))
        for draw in range(draws):
            found.append(
                (
                    f"{size} random",
                    seeded("ablation", size, draw, seed).sample(range(len(accuracy)), size),
                )
            )
    return found


def ablation_results(path: Path) -> Iterator[dict[str, Any]]:
    saved = read_arrays(path, "ablation", ["logprob", "label", "group", "condition"])
    right = hits(saved["logprob"].transpose(1, 0, 2), saved["label"])
    place = {key: saved["meta"][key] for key in ("dataset", "setup", "variant", "order")}
    for name in dict.fromkeys(saved["condition"].tolist()):
        own = right[:, saved["condition"] == name]
        deviation = own.mean(axis=0).std(ddof=1) if own.shape[1] > 1 else np.nan
        yield {
            **place,
            "pruned": name,
            **estimate(own.mean(axis=1), saved["group"]),
            "draws": own.shape[1],
            "sd": deviation,
        }
