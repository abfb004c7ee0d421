"""The grader's errors beside Math-Verify's, its agreement on MMLU-Pro, and its cost."""

import json
import logging
import os
import random
import time
import zipfile
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import combinations
from pathlib import Path
from string import ascii_uppercase as LETTERS
from typing import Annotated, Any

import math_verify
import typer

from qkscore.grading.answers import stated_letter
from qkscore.grading.equivalence import compare
from qkscore.grading.grade import grade
from qkscore.items.parsing import read_items

app = typer.Typer(add_completion=False, help=__doc__)

Archive = Annotated[Path, typer.Argument(help="A zip from MMLU-Pro's eval_results.")]


@contextmanager
def timed(name: str) -> Iterator[None]:
    """Print the CPU time, with that of workers, and the time on the clock."""
    cpu, clock = sum(os.times()[:4]), time.perf_counter()
    yield
    cpu, clock = sum(os.times()[:4]) - cpu, time.perf_counter() - clock
    print(f"{name}: {cpu:.1f} CPU s, {clock:.1f} s")


def by_math_verify(reference: str, reply: str) -> bool:
    return math_verify.verify(math_verify.parse(f"${reference}$"), math_verify.parse(reply))


def archived(archive: Path) -> list[dict[str, Any]]:
    with zipfile.ZipFile(archive) as files:
        return json.loads(files.read(files.namelist()[0]))


@app.command()
def labels(items: Annotated[Path, typer.Argument(help="Solutions with true labels.")]) -> None:
    """Count each grader's errors."""
    logging.getLogger("math_verify").setLevel(logging.CRITICAL)
    problems = read_items(items, "solutions")
    truth = [label for problem in problems for label in problem.labels]
    with timed("qkscore"):
        ours = [label for problem in grade(items, regrade=True) for label in problem.labels]
    with timed("Math-Verify"):
        theirs = [by_math_verify(p.answer, s.text) for p in problems for s in p.solutions]
    for name, given in (("qkscore", ours), ("Math-Verify", theirs)):
        counts = Counter(zip(truth, given, strict=True))
        print(
            f"{name}, of {len(truth)}: {counts[True, False]} right ones rejected, "
            f"{counts[False, True]} wrong ones accepted"
        )


@app.command()
def letters(archive: Archive) -> None:
    """Compare the letters that we read with the archive's own `pred`."""
    kinds = Counter[str]()
    for row in archived(archive):
        text = row["generated_text"]
        reasoning, letter = stated_letter(text, LETTERS[: len(row["options"])])
        if letter:
            kinds["the same letter" if letter == row["pred"] else "another letter"] += 1
        elif reasoning == text.strip():
            kinds["no letter is stated"] += 1
        else:
            kinds["several letters, or one that is no option"] += 1
    for kind, count in kinds.most_common():
        print(f"{count} {kind}")


@app.command()
def options(archive: Archive) -> None:
    """List the questions in which two differently written options are called equal."""
    questions = {
        row["question_id"]: list(combinations(dict.fromkeys(map(str.strip, row["options"])), 2))
        for row in archived(archive)
    }
    verdicts = compare(pair for pairs in questions.values() for pair in pairs)
    equal = {name: list(filter(verdicts.get, pairs)) for name, pairs in questions.items()}
    for name, pairs in equal.items():
        if pairs:
            print(name, *pairs)
    print(f"{sum(map(bool, equal.values()))} of {len(questions)} questions")


@app.command()
def speed(distinct: int = 256, replies: int = 5768) -> None:
    """Time one problem with many distinct answers, and many replies of 7,000 characters."""
    draw = random.Random(0)

    def boxed(n: int) -> str:
        return rf"The answer is $\boxed{{\frac{{{n}\sqrt{{{n + 1}}} + x^2}}{{\pi + {n % 7}}}}}$."

    def working() -> str:
        steps = (draw.randrange(10, 99) for _ in range(100))
        line = "Substituting $x = {0}$ into the equation, we get \\[ y = \\frac{{{0}}}{{7}}. \\]\n"
        return "".join(map(line.format, steps))

    votes = [{"problem": "p", "answer": "1", "solutions": [boxed(n) for n in range(distinct)]}]
    long = [
        {"problem": f"p{n}", "answer": str(n), "solutions": [working() + boxed(n)]}
        for n in range(replies)
    ]
    with timed(f"{distinct} distinct answers to one problem"):
        grade(votes)
    with timed(f"{replies} long replies, each with its own symbolic answer"):
        grade(long)


if __name__ == "__main__":
    app()
