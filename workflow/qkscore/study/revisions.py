"""The commit that each of a study's Hub models was at when the study first used it.

Snakemake deletes a pin before it makes it again, so this is kept in a file that is no output.
"""

import re
from dataclasses import dataclass
from pathlib import Path

from qkscore.files import read_json, write_json

_COMMIT = re.compile(r"[0-9a-f]{40}")


@dataclass(frozen=True)
class Revisions:
    path: Path

    def commit(self, model: str, revision: str | None) -> str | None:
        return self._commits().get(_key(model, revision))

    def keep(self, model: str, revision: str | None, commit: str) -> None:
        commits = self._commits()
        # A folder's hash follows its files, and a commit that was asked for stands for itself.
        if _COMMIT.fullmatch(commit) and not _COMMIT.fullmatch(revision or ""):
            commits[_key(model, revision)] = commit
        write_json(self.path, commits)

    def adopt(self, pin: Path, revision: str | None) -> None:
        """Take over the pin of a study that was made before these files were kept."""
        if pin.is_file() and not self.path.is_file():
            pinned = read_json(pin)
            self.keep(pinned["model"], revision, pinned["revision"])

    def _commits(self) -> dict[str, str]:
        return dict(read_json(self.path)) if self.path.is_file() else {}


def _key(model: str, revision: str | None) -> str:
    return f"{model}@{revision or 'main'}"
