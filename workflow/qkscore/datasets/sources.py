"""What is known of each source of data before any is loaded: its shape, home and credit."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from qkscore.files import RESOURCES, read_yaml

ROWS = "rows.jsonl"  # the columns that a source lists of its Hub dataset
WHOLE = "rows.parquet"  # a user's Hub dataset, with its types and the names of its classes
ORIGIN = "origin.json"  # in every download: a note on where it came from, such as a commit
FAMILIES = {
    "modus_ponens": "Modus ponens",
    "distractors": "Distractors",
    "composed": "Composed rules",
}


@dataclass(frozen=True)
class Source:
    module: str  # of this package, with a `load` function
    title: str = ""
    task: str = ""
    credit: str = ""
    prompt: str | None = None
    setups: list[str] = field(default_factory=lambda: ["all"])
    variants: list[str] = field(default_factory=lambda: ["paper"])
    sampled: bool = False  # it has problems, and a model must write the solutions
    balanced: bool = False  # its paper calibrates on equally many of each answer
    cue: str | None = None  # a kept column that may give the answer away
    gated: bool = False  # its text may not be passed on
    folder: str = ""  # under the config's data_dir
    url: str = ""
    files: Mapping[str, str] = field(default_factory=dict)  # path under `url` → SHA-256
    hub: Mapping[str, object] = field(default_factory=dict)  # id, revision, split, columns
    vocabulary: str | None = None

    @property
    def home(self) -> tuple[object, ...]:
        """All that decides what is downloaded."""
        return self.folder, self.url, self.files, self.hub

    def local_rows(self, data_dir: Path) -> list[Path]:
        """The file under `data_dir` that stands in for a Hub dataset, if there is one."""
        if not self.hub:
            return []
        names = (f"{self.hub['split']}.{ending}" for ending in ("parquet", "jsonl", "json"))
        return [path for name in names if (path := data_dir / self.folder / name).is_file()][:1]


SOURCES = {name: Source(**entry) for name, entry in read_yaml(RESOURCES / "sources.yaml").items()}
