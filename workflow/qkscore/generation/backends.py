"""Choosing the backend for a model."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from qkscore.errors import QKScoreError
from qkscore.files import read_yaml
from qkscore.generation import Generator
from qkscore.models import thinking
from qkscore.models.checkpoints import Checkpoint
from qkscore.models.devices import claim_gpus

if TYPE_CHECKING:
    from qkscore.models.tokens import Encoder


@contextmanager
def generator_from(file: Path, gpus: int | None, store: Path | None) -> Iterator[Generator]:
    """The generator that a YAML file describes, on GPUs that are its own until the block ends."""
    with claim_gpus(gpus):
        yield open_generator(read_yaml(file), store)


def open_generator(model: Mapping[str, Any], store: Path | None = None) -> Generator:
    """`model` has a `name`, and a `checkpoint` or, if it is only hosted, an `id`.

    It may have the checkpoint's exact `revision`, a `dtype`, and an `engine` or a `server`.
    """
    if "checkpoint" not in model:
        return _through_server(model, model["id"], store)
    if "revision" in model:
        pinned = Checkpoint.pinned(model["checkpoint"], model["revision"], store)
    else:
        pinned = Checkpoint.resolve(model["checkpoint"], store=store)

    from qkscore.generation.local import LocalBackend
    from qkscore.models.loading import Model

    if "server" in model:
        opening, thinks = None, None
        with suppress(QKScoreError):  # a judge may be a model that only its server can read
            encoder = Model(pinned, device="cpu").encoder
            opening, thinks = encoder.text([], chat=True), _thinks(encoder)
        return _through_server(model, pinned, store, opening, thinks)
    loaded = Model(pinned, dtype=model.get("dtype", "auto"))
    backend = LocalBackend(loaded)
    if model.get("engine") == "vllm":
        from qkscore.generation.vllm import VllmBackend

        backend = VllmBackend(loaded)
    return Generator(model["name"], backend, store, _thinks(loaded.encoder))


def _through_server(
    model: Mapping[str, Any],
    served: Checkpoint | str,
    store: Path | None,
    opening: str | None = None,
    thinks: bool | None = None,
) -> Generator:
    from qkscore.generation.server import Server, ServerBackend

    backend = ServerBackend(Server(**model["server"]), served, opening)
    return Generator(model["name"], backend, store, thinks, backend.with_opening)


def _thinks(encoder: Encoder) -> bool:
    """Its thinking tags are tokens of their own, or else its chat template knows of them."""
    template = str(encoder.tokenizer.chat_template or "")
    return bool(template and (encoder.thinking or thinking.OPEN in template))
