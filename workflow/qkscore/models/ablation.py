"""Reading the baseline with some heads switched off."""

from collections.abc import Sequence
from pathlib import Path

from qkscore.models.extraction import Extractor, ItemSet
from qkscore.models.forward import ForwardPass
from qkscore.models.heads import Head
from qkscore.models.loading import Model
from qkscore.scores import Scores


def ablate(
    model: Model,
    items: ItemSet,
    conditions: Sequence[Sequence[Head]],
    budget: int | None = None,
    store: Path | None = None,
) -> list[Scores]:
    """Log-probabilities under each condition, from one load of the model."""
    passes = [ForwardPass(model, budget, silenced=heads) for heads in conditions]
    return [Extractor(forward, store, passes=len(passes))([items])[0] for forward in passes]
