"""Choosing the backend for a model."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from qkscore.generation import Generator
from qkscore.models.checkpoints import Checkpoint


def open_generator(model: Mapping[str, Any], store: Path | None = None) -> Generator:
    """`model` has a `name`, a `checkpoint` unless it is only hosted, and perhaps a `server`."""
    pinned = (
        Checkpoint.resolve(model["checkpoint"], store=store) if model.get("checkpoint") else None
    )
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
