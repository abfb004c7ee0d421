"""All that qkscore computes for a checkpoint, held against a plain pass."""

import numpy as np

from qkscore import read_items
from qkscore.generation import Generator, Request, Sampling
from qkscore.generation.local import LocalBackend
from qkscore.models.ablation import ablate
from qkscore.models.checkpoints import Checkpoint
from qkscore.models.extraction import ItemSet
from qkscore.models.loading import Model
from qkscore.models.scoring import Scorer
from qkscore.prompts import Prompt
from tiny import CONTEXT, ITEMS, Plain, assert_matches


def item_set(task, items=None, prompt=None, signals=("auto",)):
    return ItemSet(read_items(items or ITEMS[task], task), Prompt.load(task, prompt), signals)


def assert_parity(folder, store, device="cpu"):
    """Scores, log-probabilities, greedy generation and ablation. Returns the model."""
    model, plain = Model(Checkpoint.resolve(folder, store=store), device=device), Plain(folder)
    results = Scorer(model, 200, store)([item_set(task) for task in ITEMS])
    for scores, (task, rows) in zip(results, ITEMS.items(), strict=True):
        assert_matches(scores, plain, task, rows)

    prompts = [CONTEXT, "Polly is", "A"]
    generate = Generator("", LocalBackend(model), store)
    generations = generate([Request(prompt, False) for prompt in prompts], Sampling(7))
    for prompt, generation in zip(prompts, generations, strict=True):
        new = plain.greedy(prompt, 7, stops=[1])
        assert generation.text == plain.tokenizer.decode(new, skip_special_tokens=True)

    heads = [(0, 1), (len(model.heads.layers) - 1, 3)]
    (ablated,) = ablate(model, item_set("logic", ITEMS["logic"][:2]), [heads], store=store)
    for head in heads:
        plain.silence(*head)
    expected = [plain.score("logic", item)[1] for item in ITEMS["logic"][:2]]
    np.testing.assert_allclose(ablated.logprob, expected, rtol=1e-4, atol=1e-4)
    return model
