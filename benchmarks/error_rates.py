"""How often the audit is wrong, on simulated items whose truth is known.

Each row is a set of items that goes through the product's own split, word rule, methods and audit.
Only the model is made up. `python benchmarks/error_rates.py` prints docs/method.md's tables.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import typer
from scipy.stats import norm

from qkscore.analysis.audit import TOO_LITTLE, audit, with_verdicts
from qkscore.analysis.cues import cues_of
from qkscore.analysis.evidence import Evidence
from qkscore.analysis.methods import BASELINES, METHODS, debiased, logprob
from qkscore.analysis.metrics import chance, estimate, hits, paired_gain
from qkscore.analysis.outcomes import main_outcomes
from qkscore.analysis.pipeline import placed
from qkscore.items import LogicItem
from qkscore.items.splits import split_items
from qkscore.scores import Scores
from qkscore.tasks import WHOLE
from quizzes import QUIZZES, SEEING, Quiz, posed

HEADS = (2, 4)
NEEDED = [name for name, entry in METHODS.items() if entry.audited or entry.kind == BASELINES]
NEEDED.append("without_heads")


@dataclass(frozen=True)
class World:
    """True-or-false items, and a model that knows as much of them as is said here."""

    calibration: int = 200
    evaluation: int = 400
    true: float = 0.5  # the share of true statements
    groups: int = 0  # contexts, each of which leans to one answer; 0 gives each item its own
    uneven: bool = False  # the contexts' sizes are log-normal
    twice: bool = False  # each item comes again with other punctuation
    cue: float = 0.5  # how often the word "not" gives the answer; a head sees that word
    head: float = 0.5  # the accuracy of one head, which sees the answer
    baseline: float = 0.5  # the accuracy of the log-probabilities


NULLS = {
    "Balanced": World(),
    "75% false": World(calibration=100, true=0.25),
    "3 groups": World(groups=3),
    "45 groups": World(calibration=300, evaluation=300, groups=45),
    "Uneven groups": World(groups=150, uneven=True),
    "Near-duplicates": World(twice=True),
    "A word cue only": World(cue=0.7),
    "20 items to calibrate": World(calibration=20),
    "75% false, a good baseline": World(true=0.25, baseline=0.75),
}
# The best constant answer gets 52% of 400 balanced items, so 64% is 12 points over every control.
PLANTED = World(head=0.64)


def simulated(world: World, seed: int) -> tuple[list[LogicItem], Scores]:
    rng = np.random.default_rng(seed)
    count = (world.calibration + world.evaluation) // (1 + world.twice)
    context = np.arange(count)
    if world.groups:
        weights = rng.lognormal(0, world.uneven, world.groups)
        context = rng.choice(world.groups, count, p=weights / weights.sum())
        context = context if world.uneven else np.arange(count) % world.groups

    def noise(*shape: int) -> np.ndarray:
        """Standard normal, and where items share a context, mostly that context's."""
        shared = 0.7 if world.groups else 0
        common, own = rng.standard_normal((2, count, *shape))
        return np.asarray(np.sqrt(shared) * common[context] + np.sqrt(1 - shared) * own)

    def margin(accuracy: float) -> float:
        return float(np.sqrt(2) * norm.ppf(accuracy))

    answer = noise() < norm.ppf(world.true)
    negated = answer != (rng.random(count) < world.cue)
    label = np.column_stack([answer, ~answer])
    qk, answers = noise(*HEADS, 2), noise(2) + margin(world.baseline) * label
    qk[:, 0, 0] += margin(world.head) * label
    qk[:, 1, 0, 1] += 8 * (negated - 0.5) * (world.cue != 0.5)
    words = rng.integers(40, size=(count, 3))
    items = [
        LogicItem(
            id=f"{n}{ending}",
            context=f"Story s{context[n]}x{ending}",
            statement=" ".join(["not"] * int(negated[n]) + [f"w{word}" for word in words[n]]),
            answer=bool(answer[n]),
        )
        for n in range(count)
        for ending in ".?"[: 1 + world.twice]
    ]
    items = split_items(items, world.calibration, None, seed)
    order = [int(item.id[:-1]) for item in items]
    blank = Scores.blank(items, HEADS, {"task": "logic"})
    return items, replace(blank, qk=qk[order].astype(np.float32), logprob=answers[order])


def audited(world: World, seed: int) -> pd.DataFrame:
    """One set's rows of the audit, before their verdicts, and how many of its intervals cover."""
    items, scores = simulated(world, seed)
    evidence = Evidence.of(scores)
    rows = audit(placed(main_outcomes(evidence, cues_of(items), NEEDED), WHOLE))
    return rows.assign(**_coverage(world, evidence))


def quizzed(quiz: Quiz, seed: int) -> pd.DataFrame:
    """As `audited`, but without the options-alone control. Coverage is of the heads of noise."""
    items, evidence = posed(quiz, seed)
    scores = evidence.scores
    rows = scores.mixed & (scores.split == "evaluation")
    found = estimate(evidence.right()[rows, SEEING:], scores.group[rows])
    true = chance(scores.label[scores.mixed]).mean()
    covered = np.mean((found["ci_low"] <= true) & (true <= found["ci_high"]))
    outcomes = placed(main_outcomes(evidence, cues_of(items), NEEDED), WHOLE)
    return audit(outcomes).assign(covered=covered, gain_covered=np.nan)


def _coverage(world: World, evidence: Evidence) -> dict[str, float]:
    """Over all heads: of their accuracy, and of their gain over the strongest baseline."""
    scores = evidence.scores
    rows = scores.split == "evaluation"
    truth = np.full(HEADS, 0.5)
    truth[0, 0], truth[1, 0] = world.head, world.cue
    right, group = evidence.right()[rows], scores.group[rows]
    rivals = [hits(evidence.fitted(fit).scores, scores.label)[rows] for fit in (logprob, debiased)]
    found = estimate(right, group)
    _, low, high, *_ = np.transpose([paired_gain(head, rivals, group) for head in right.T])
    true, gain = truth.ravel(), truth.ravel() - world.baseline
    return {
        "covered": np.mean((found["ci_low"] <= true) & (true <= found["ci_high"])),
        "gain_covered": np.nan if np.isnan(low[0]) else np.mean((low <= gain) & (gain <= high)),
    }


def sets_of(world: World | Quiz, count: int, start: int = 0) -> list[pd.DataFrame]:
    return [
        audited(world, seed) if isinstance(world, World) else quizzed(world, seed)
        for seed in range(start, start + count)
    ]


def is_real(study: list[pd.DataFrame]) -> pd.Series:
    """For each row of these sets, when they are judged together."""
    return with_verdicts(pd.concat(study, ignore_index=True)).verdict.str.startswith("real")


def coverage(sets: list[pd.DataFrame]) -> pd.Series:
    return pd.concat(sets)[["covered", "gain_covered"]].mean()


def _nulls(runs: int, pool: list[pd.DataFrame]) -> Iterator[tuple[object, ...]]:
    for number, (name, world) in enumerate((NULLS | QUIZZES).items()):
        sets = sets_of(world, runs, start=number * runs)
        refused = np.mean([(rows.unbeaten == TOO_LITTLE).all() for rows in sets])
        pool += [rows for rows in sets if "p" in rows]
        yield (
            name,
            np.mean([is_real([rows]).any() for rows in sets]),
            refused,
            *coverage(sets),
        )


def _print(header: str, rows: Iterator[tuple[object, ...]] | list[tuple[object, ...]]) -> None:
    print(f"\n| {header} |\n|{'---|' * (header.count('|') + 1)}")
    for name, *shares in rows:
        texts = ["–" if pd.isna(share) else f"{share:.1%}" for share in shares]
        print(f"| {name} | {' | '.join(texts)} |", flush=True)


def main(runs: int = 100) -> None:
    rng = np.random.default_rng(0)
    pool: list[pd.DataFrame] = []

    def nulls(count: int) -> list[pd.DataFrame]:
        return [pool[index] for index in rng.choice(len(pool), count, replace=False)]

    header = "Null | Any real verdict | Too little data | Accuracy covered | Gain covered"
    _print(header, _nulls(runs, pool))
    planted = sets_of(PLANTED, runs)
    wrong = np.mean([is_real(nulls(60)).any() for _ in range(runs)])
    found = {
        n: np.mean([is_real([own, *nulls(n)])[: len(own)].any() for own in planted]) for n in (0, 2)
    }
    studies: list[tuple[object, ...]] = [
        ("60 sets, drawn from those nulls", wrong),
        ("A gain of 12 points, alone", found[0]),
        ("A gain of 12 points, beside two nulls", found[2]),
    ]
    _print("Study | Any real verdict", studies)
    below: list[tuple[object, ...]] = []
    for size in (20, 50, 200):
        sets = pd.concat(sets_of(World(calibration=size, baseline=0.7), runs // 2))
        below.append((size, (sets[sets.method == "combined"].gain_high < 0).mean()))
    _print("Calibration items | `combined` significantly below a 70% baseline", below)


if __name__ == "__main__":
    typer.run(main)
