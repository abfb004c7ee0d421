from pathlib import Path

from qkscore.models.checkpoints import Checkpoint
from qkscore.steps import Option, StoreFolder
from qkscore.study.revisions import Revisions


def run(
    model: Option[str],
    revisions: Option[Path],
    out: Option[Path],
    revision: Option[str | None] = None,
    store: StoreFolder = None,
) -> None:
    """Download or hash a model, and save the exact revision that it is.

    A branch or tag stays at the commit that the file --revisions has for it.
    """
    known = Revisions(revisions)
    commit = Checkpoint.resolve(model, known.commit(model, revision) or revision, store).revision
    known.keep(model, revision, commit)
    Checkpoint(model, commit).save(out)  # a folder as it was named, so that the study can move
