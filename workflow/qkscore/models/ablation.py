"""Reading the baseline with some heads switched off."""

from collections.abc import Sequence
from pathlib import Path

from qkscore.models.extraction import Extractor, ItemSet, distinct_tokens
from qkscore.models.forward import ForwardPass
from qkscore.models.heads import Head
from qkscore.models.loading import Model
from qkscore.models.reading import Wanted
from qkscore.scores import Scores


def ablate(
    model: Model,
    items: ItemSet,
    conditions: Sequence[Sequence[Head]],
    budget: int | None = None,
    store: Path | None = None,
) -> list[Scores]:
    """Log-probabilities under each condition, from one load of the model."""
    tokens = len(conditions) * distinct_tokens(model, items)
    wanted = (Wanted(("logprob",), silenced=tuple(sorted(heads))) for heads in conditions)
    passes = (Extractor(ForwardPass(model, one, budget), store) for one in wanted)
    return [extractor([items], tokens=tokens)[0] for extractor in passes]
