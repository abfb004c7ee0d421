from pathlib import Path

from qkscore.files import write_json
from qkscore.models.checkpoints import Checkpoint
from qkscore.steps import Option, StoreFolder
from qkscore.study.revisions import commit_key, read_commits


def run(
    model: Option[str],
    revisions: Option[Path],
    out: Option[Path],
    revision: Option[str | None] = None,
    store: StoreFolder = None,
) -> None:
    """Download or hash a model, and save the exact revision that it is.

    A branch or tag stays at the commit that the file --revisions has for it, and so does an
    adapter's base.
    """
    commits, key = read_commits(revisions), commit_key(model, revision)
    commits[key] = Checkpoint.resolve(model, commits.get(key, revision), store).revision
    write_json(revisions, commits)
    Checkpoint(model, commits[key]).save(out)  # a folder as it was named, so that it can move
