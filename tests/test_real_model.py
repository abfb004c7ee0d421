"""A real small model: reference scores, and text that it really writes."""

import json
import shutil
from pathlib import Path
from unittest.mock import MagicMock

import numpy as np
import pytest
from huggingface_hub.errors import GatedRepoError

from qkscore import QKScoreError, extract
from qkscore.datasets import Recipe, hle
from qkscore.files import read_json, write_jsonl
from qkscore.generation import Generator, Request, Sampling
from qkscore.generation.local import LocalBackend
from qkscore.models.checkpoints import Checkpoint
from qkscore.models.loading import Model
from qkscore.steps import wrong_options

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


def test_a_gated_model_says_how_to_get_access(monkeypatch):
    def refuse(*_, **__):
        raise GatedRepoError("401", response=MagicMock())

    monkeypatch.setattr("huggingface_hub.hf_hub_download", refuse)
    with pytest.raises(QKScoreError, match=r"'org/big': it is gated.*HF_TOKEN"):
        extract("org/big", "logic", [GOLDEN["cases"][0]["item"]])


def test_hle_quarter_is_built_from_invented_rows_with_options_that_the_model_writes(tmp_path):
    asked = {
        "Name a metal that is liquid at room temperature.": "Mercury",
        "Which city is the capital of France?": "Paris",
        "Which bird is the largest?": "Ostrich",
        "Which planet is called red?": "Mars",
    }
    common = {"image": "", "answer_type": "exactMatch"}
    rows = [common | {"id": a, "question": q, "answer": a} for q, a in asked.items()]
    write_jsonl(tmp_path / "rows.jsonl", rows)
    model, options = tmp_path / "generator.yaml", tmp_path / "options.json"
    model.write_text(f"name: small\ncheckpoint: {GOLDEN['model']}")
    wrong_options.run(model, tmp_path, seed=0, out=options, max_tokens=64)
    recipe = Recipe("hle_quarter", "choice", folder=tmp_path, options={"wrong_options": options})
    items = next(hle.load(recipe))[2]
    assert len(items) == 4 - read_json(options)["given_up"] > 0
    assert read_json(options)["settings"]["model"] == "small"
    for item in items:
        assert len({option.casefold() for option in item.options}) == 4
        assert item.options[item.labels.index(True)] == asked[item.question]


def test_generations_that_the_release_stored_are_kept_through_upgrades(tmp_path, monkeypatch):
    """`released_store` was written by 0.1.0, with torch 2.13.0 and transformers 5.27.1."""
    store = shutil.copytree(Path(__file__).with_name("released_store"), tmp_path / "old")
    monkeypatch.setattr("transformers.__version__", "5.99.0")
    monkeypatch.setattr(LocalBackend, "write", lambda *_: pytest.fail("it generated"))
    model = Model(Checkpoint.resolve(GOLDEN["model"], GOLDEN["revision"]), dtype="float32")
    requests = [Request("Name a fruit.", True, sample) for sample in range(2)]
    generations = Generator("", LocalBackend(model), store)(requests, Sampling(6, 0.7, 0.9))
    (log,) = Path(__file__).with_name("released_store").rglob("*.log")
    assert len(set(generations)) == 2
    assert all(json.dumps(generation).encode() in log.read_bytes() for generation in generations)
