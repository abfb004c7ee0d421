"""Choosing the backend for a model."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from qkscore.files import read_yaml
from qkscore.generation import Generator
from qkscore.models.checkpoints import Checkpoint
from qkscore.models.devices import claim_gpus


@contextmanager
def generator_from(file: Path, gpus: int | None, store: Path | None) -> Iterator[Generator]:
    """The generator that a YAML file describes, on GPUs that are its own until the block ends."""
    with claim_gpus(gpus):
        yield open_generator(read_yaml(file), store)


def open_generator(model: Mapping[str, Any], store: Path | None = None) -> Generator:
    """`model` has a `name`, and a `checkpoint` or, if it is only hosted, an `id`.

    It may have the checkpoint's exact `revision`, a `dtype` and a `server`.
    """
    pinned = None
    if "revision" in model:
        pinned = Checkpoint.pinned(model["checkpoint"], model["revision"], store)
    elif "checkpoint" in model:
        pinned = Checkpoint.resolve(model["checkpoint"], store=store)
    if "server" in model:
        from qkscore.generation.server import Server, ServerBackend

        names = (pinned.model, pinned.revision, str(pinned.folder)) if pinned else (model["id"],)
        return Generator(model["name"], ServerBackend(Server(**model["server"]), *names), store)

    from qkscore.generation.local import LocalBackend
    from qkscore.models.loading import Model

    assert pinned
    return Generator(
        model["name"], LocalBackend(Model(pinned, dtype=model.get("dtype", "auto"))), store
    )
