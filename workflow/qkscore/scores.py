"""The scores file: the one thing that passes from model work to analysis."""

import json
import os
import zipfile
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any, Self

import numpy as np

from qkscore.errors import QKScoreError, first_line
from qkscore.files import atomic
from qkscore.items import Item
from qkscore.items.splits import groups

FORMAT_VERSION = 1


@dataclass(frozen=True, eq=False)
class Scores:
    """Items in input order. Candidates that an item lacks are NaN, -1 or empty."""

    qk: np.ndarray  # items × layers × heads × candidates
    logprob: np.ndarray  # items × candidates
    id: np.ndarray
    group: np.ndarray
    split: np.ndarray
    label: np.ndarray  # items × candidates: 1 right, 0 wrong, -1 unknown
    status: np.ndarray  # items × candidates: what became of the generated text
    vote: np.ndarray  # items × candidates: the candidate whose answer this one gives
    meta: dict[str, Any]

    @classmethod
    def blank(cls, items: Sequence[Item], shape: tuple[int, int], meta: dict[str, Any]) -> Self:
        """Everything that is known of `items` before a model has read them."""
        size = len(items), max(len(item.labels) for item in items)
        label, vote = np.full(size, -1, np.int8), np.full(size, -1, np.int16)
        generated = any(status for item in items for status, _ in item.outcomes)
        status = np.full(size, "", "U10" if generated else "U1")
        for row, item in enumerate(items):
            count = len(item.labels)
            label[row, :count] = [-1 if right is None else right for right in item.labels]
            status[row, :count] = [outcome or "" for outcome, _ in item.outcomes]
            vote[row, :count] = [-1 if voted is None else voted for _, voted in item.outcomes]
        return cls(
            qk=np.full((size[0], *shape, size[1]), np.nan, np.float32),
            logprob=np.full(size, np.nan, np.float32),
            id=np.array([item.id for item in items]),
            group=np.array(groups(items)),
            split=np.array([item.split or "" for item in items]),
            label=label,
            status=status,
            vote=vote,
            meta={"format": "qkscore.scores", "format_version": FORMAT_VERSION} | meta,
        )

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        arrays = read_arrays(Path(path), "scores", _ARRAYS)
        scores = cls(**arrays)
        items, *_, candidates = scores.qk.shape
        shapes = {arrays[name].shape for name in _ARRAYS[1:]}
        if scores.qk.ndim != 4 or shapes != {(items,), (items, candidates)}:
            raise QKScoreError(f"{path}: its arrays disagree in shape")
        return scores

    def save(self, path: str | os.PathLike[str]) -> None:
        write_arrays(Path(path), self.meta, {name: getattr(self, name) for name in _ARRAYS})

    def __len__(self) -> int:
        return len(self.id)

    def __getitem__(self, rows: np.ndarray) -> Self:
        return replace(self, **{name: getattr(self, name)[rows] for name in _ARRAYS})

    @property
    def task(self) -> str:
        return str(self.meta["task"])

    @property
    def layers(self) -> np.ndarray:
        """The model's own numbers for the layer axis, which holds only layers with attention."""
        return np.array(self.meta.get("layers", range(self.qk.shape[1])))

    @property
    def present(self) -> np.ndarray:
        """Which candidates each item has."""
        return ~np.isnan(self.qk[:, 0, 0])

    @property
    def mixed(self) -> np.ndarray:
        """Which items have both a right and a wrong candidate."""
        return np.asarray((self.label == 1).any(axis=1) & (self.label == 0).any(axis=1))

    @property
    def calibration(self) -> Self:
        return self[self.split == "calibration"]

    @property
    def evaluation(self) -> Self:
        return self[self.split == "evaluation"]


_ARRAYS = [field.name for field in fields(Scores) if field.name != "meta"]


def write_arrays(path: Path, meta: dict[str, Any], arrays: dict[str, Any]) -> None:
    with atomic(path) as scratch, scratch.open("wb") as file:
        np.savez(file, meta=json.dumps(meta), **arrays)


def read_arrays(path: Path, kind: str, names: Sequence[str] = ()) -> dict[str, Any]:
    """The named arrays and `meta` of one of our .npz files."""
    try:
        with path.open("rb") as file:
            if not zipfile.is_zipfile(file):
                raise QKScoreError(f"{path}: not a whole .npz file; it is cut short or foreign")
            file.seek(0)
            archive = np.load(file, allow_pickle=False)
            meta = json.loads(str(archive["meta"])) if "meta" in archive else None
            check_format(path, meta, kind, FORMAT_VERSION)
            return {name: archive[name] for name in names} | {"meta": meta}
    except (OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile) as error:
        raise QKScoreError(f"{path}: not a readable {kind} file: {first_line(error)}") from None


def check_format(path: Path, meta: Any, kind: str, newest: int) -> None:
    ours = isinstance(meta, dict) and meta.get("format") == f"qkscore.{kind}"
    if not ours or not isinstance(meta.get("format_version"), int):
        raise QKScoreError(f"{path}: not a qkscore {kind} file")
    if meta["format_version"] > newest:
        raise QKScoreError(
            f"{path}: format version {meta['format_version']} is newer than this qkscore reads "
            f"({newest}); upgrade qkscore"
        )
