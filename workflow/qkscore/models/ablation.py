"""Reading the baseline with some heads switched off."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from torch import Tensor

from qkscore.hashing import code_digest
from qkscore.models.extraction import Extractor, ItemSet
from qkscore.models.forward import Reader
from qkscore.models.loading import Model

Head = tuple[int, int]


@contextmanager
def without_heads(model: Model, heads: Sequence[Head]) -> Iterator[None]:
    """Zero these heads' slices of the input to the output projection, at every position."""
    by_layer = defaultdict(list)
    for layer, head in heads:
        by_layer[layer].append(head)
    blocks = model.heads.blocks(model.decoder)
    with ExitStack() as hooks:
        for layer, silenced in by_layer.items():

            def zero(_: Any, args: tuple[Tensor], silenced: list[int] = silenced) -> None:
                args[0].unflatten(-1, (-1, model.heads.width))[..., silenced, :] = 0

            projection = model.heads.output_projection(blocks[layer])
            hooks.enter_context(projection.register_forward_pre_hook(zero))
        yield


def ablate(
    model: Model,
    items: ItemSet,
    conditions: Sequence[Sequence[Head]],
    budget: int | None = None,
    store: Path | None = None,
) -> np.ndarray:
    """Log-probabilities as conditions × items × candidates, from one load of the model."""
    reader = Reader(model, budget, qk=False)
    results = []
    for heads in conditions:
        with without_heads(model, heads):
            (scores,) = Extractor(
                reader, store, variant=[sorted(heads), code_digest("models.ablation")]
            )([items])
        results.append(scores.logprob)
    return np.stack(results)
