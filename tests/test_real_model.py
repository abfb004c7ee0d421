"""A real small model: reference scores, and text that it really writes."""

import json
from pathlib import Path

import numpy as np
import pytest

from qkscore import QKScoreError, extract
from qkscore.generation import Sampling
from qkscore.generation.tasks import wrong_options
from qkscore.generation.writers import open_writer

GOLDEN = json.loads(Path(__file__).with_name("golden.json").read_text())


@pytest.mark.parametrize("case", GOLDEN["cases"], ids=lambda case: case["task"])
def test_reference_scores(case):
    scores = extract(
        GOLDEN["model"], case["task"], [case["item"]], revision=GOLDEN["revision"], dtype="float32"
    )
    for place, expected in case["qk"].items():
        layer, head = map(int, place.split(","))
        np.testing.assert_allclose(scores.qk[0, layer, head], expected, atol=0.002)
    np.testing.assert_allclose(scores.logprob[0], case["logprob"], atol=0.002)


def test_a_branch_name_is_recorded_as_a_commit():
    scores = extract(GOLDEN["model"], "logic", [GOLDEN["cases"][0]["item"]], revision="main")
    assert len(bytes.fromhex(scores.meta["revision"])) == 20


def test_an_unknown_model_is_named():
    with pytest.raises(QKScoreError, match="'no/such/folder': there is no such folder"):
        extract("no/such/folder", "logic", [GOLDEN["cases"][0]["item"]])


def test_the_model_writes_wrong_options_that_differ_from_the_answer():
    asked = {
        "metal": ("Name a metal that is liquid at room temperature.", "Mercury"),
        "city": ("Which city is the capital of France?", "Paris"),
        "bird": ("Which bird is the largest?", "Ostrich"),
        "planet": ("Which planet is called red?", "Mars"),
    }
    writer = open_writer({"name": "small", "checkpoint": GOLDEN["model"]})
    written = wrong_options(asked, 3, writer, Sampling(64, 0.7, 0.9))
    assert written
    for name, options in written.items():
        assert len({text.casefold() for text in [*options, asked[name][1]]}) == 4
