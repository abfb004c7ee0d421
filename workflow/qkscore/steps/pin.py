"""Download a model, and record the revision that its name stands for."""

from pathlib import Path

from qkscore.models.checkpoints import Checkpoint


def run(model: str, revision: str | None, out: str) -> None:
    Checkpoint.resolve(model, revision).save(Path(out))
