"""Which sets the `transfer` table reads with heads that were fitted elsewhere."""

from itertools import product
from typing import NamedTuple

from qkscore.errors import QKScoreError
from qkscore.study.config import Study
from qkscore.tasks import SetName


class Link(NamedTuple):
    """The heads that `model` has on the set `source` of `dataset` are read on the set `target`."""

    model: str
    dataset: str
    source: SetName
    target: SetName


def transfer_links(study: Study, model: str, dataset: str) -> list[Link]:
    """Those that end in this model's sets of this dataset."""
    options = study.config.get("tables", {}).get("transfer", {})

    def sets(slug: str, selector: str) -> list[SetName]:
        ((name, setups),) = study.select([selector]).items()
        read = [setup for setup in setups if setup in study.setups(slug, name)]
        return [SetName(*parts) for parts in product(read, study.datasets[name].variants)]

    links = []
    for selectors in options.get("datasets", []):
        source, target = (study.datasets[min(study.select([selector]))] for selector in selectors)
        if source.task != target.task:
            raise QKScoreError(
                f"{source.name} is a {source.task} dataset, and {target.name} is not"
            )
        if target.name == dataset:
            ends = product(*(sets(model, selector) for selector in selectors))
            links += [Link(model, source.name, *pair) for pair in ends]
    for names in options.get("models", []):
        base, tuned = (study.model_named(name).slug for name in names)
        if tuned == model:
            shared = [name for name in sets(base, dataset) if name in sets(tuned, dataset)]
            links += [Link(base, dataset, name, name) for name in shared]
    return list(dict.fromkeys(links))
