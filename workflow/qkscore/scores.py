"""The scores file: the one thing that passes from model work to analysis."""

import json
import os
import zipfile
from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Any, Self

import numpy as np

from qkscore.errors import QKScoreError, first_line
from qkscore.files import atomic
from qkscore.items import Item, SolutionsItem
from qkscore.items.rewards import reward_names
from qkscore.items.splits import groups, premise_hash
from qkscore.signals import ALWAYS, SIGNALS

FORMAT_VERSION = 1


@dataclass(frozen=True, eq=False, repr=False)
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
    premise: np.ndarray  # the hash of each item's own, where its group may have several
    signals: dict[str, np.ndarray] = field(default_factory=dict)  # beside `qk` and `logprob`

    @classmethod
    def blank(
        cls,
        items: Sequence[Item],
        shape: tuple[int, int],
        meta: dict[str, Any],
        further: Mapping[str, tuple[int, ...]] = {},
    ) -> Self:
        """Everything that is known of `items` before a model has read them.

        `further` has a candidate's shape in each further signal.
        """
        size = len(items), max(len(item.labels) for item in items)
        label, vote = np.full(size, -1, np.int8), np.full(size, -1, np.int16)
        generated = any(status for item in items for status, _ in item.outcomes)
        status = np.full(size, "", "U10" if generated else "U1")
        for row, item in enumerate(items):
            count = len(item.labels)
            label[row, :count] = [-1 if right is None else right for right in item.labels]
            status[row, :count] = [outcome or "" for outcome, _ in item.outcomes]
            vote[row, :count] = [-1 if voted is None else voted for _, voted in item.outcomes]
        signals = {name: _blank(name, own, size) for name, own in further.items()}
        problems = [item for item in items if isinstance(item, SolutionsItem)]
        rewards = reward_names(problems)
        if problems:
            signals |= _from_the_data(problems, rewards, size)
        premises = list(map(premise_hash, items))
        return cls(
            qk=_blank("qk", shape, size),
            logprob=_blank("logprob", (), size),
            id=np.array([item.id for item in items]),
            group=np.array(groups(items, premises)),
            premise=np.array(premises),
            split=np.array([item.split or "" for item in items]),
            label=label,
            status=status,
            vote=vote,
            meta={"format": "qkscore.scores", "format_version": FORMAT_VERSION, "rewards": rewards}
            | meta,
            signals=signals,
        )

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        arrays = read_arrays(Path(path), "scores", _ARRAYS[:-1], {"premise", *SIGNALS} - {*ALWAYS})
        arrays.setdefault("premise", arrays["group"])
        signals = {name: arrays.pop(name) for name in SIGNALS if name in arrays.keys() - _ARRAYS}
        scores = cls(**arrays, signals=signals)
        if not scores._shapes_agree():
            raise QKScoreError(f"{path}: its arrays disagree in shape")
        return scores

    def save(self, path: str | os.PathLike[str]) -> None:
        arrays = {name: getattr(self, name) for name in _ARRAYS}
        write_arrays(Path(path), self.meta, arrays | self.signals)

    def __repr__(self) -> str:
        items, layers, heads, candidates = self.qk.shape
        return (
            f"<Scores of {self.meta.get('model')}: {items:,} {self.task} items, up to {candidates} "
            f"candidates, {layers} × {heads} heads; {', '.join([*ALWAYS, *self.signals])}>"
        )

    def __len__(self) -> int:
        return len(self.id)

    def __getitem__(self, rows: np.ndarray) -> Self:
        signals = {name: values[rows] for name, values in self.signals.items()}
        return replace(
            self, **{name: getattr(self, name)[rows] for name in _ARRAYS}, signals=signals
        )

    def sorted_by(self, keys: np.ndarray) -> Self:
        """With each item's candidates in the order of `keys`, which is items × candidates."""
        order = np.where(self.present, keys, np.inf).argsort(axis=1, kind="stable")

        def moved(values: np.ndarray, axis: int = 0) -> np.ndarray:
            others = [1 + other for other in range(values.ndim - 1) if other != axis]
            return np.take_along_axis(values, np.expand_dims(order, others), 1 + axis)

        vote = moved(self.vote)
        found = {
            n: moved(self.signal(n), SIGNALS[n].candidate_axis) for n in (*ALWAYS, *self.signals)
        }
        return replace(
            self,
            qk=found.pop("qk"),
            logprob=found.pop("logprob"),
            label=moved(self.label),
            status=moved(self.status),
            vote=np.where(vote < 0, vote, firsts(vote)).astype(vote.dtype),
            signals=found,
        )

    @property
    def signal_names(self) -> set[str]:
        return {*ALWAYS, *self.signals}

    def signal(self, name: str) -> np.ndarray:
        if name not in self.signal_names:
            raise QKScoreError(f"these scores have no {name} signal")
        return np.asarray(getattr(self, name) if name in ALWAYS else self.signals[name])

    def by_candidate(self, name: str) -> np.ndarray:
        """A view of a signal as items × candidates × its other axes."""
        return np.moveaxis(self.signal(name), 1 + SIGNALS[name].candidate_axis, 1)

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

    def _shapes_agree(self) -> bool:
        if self.qk.ndim != 4:
            return False
        items, layers, heads, candidates = self.qk.shape
        sizes = {"layers": layers, "heads": heads, "candidates": candidates} | {
            "depths": len(self.meta.get("hidden_layers", ())),
            "rewards": len(self.meta.get("rewards", ())),
        }
        shapes = {getattr(self, name).shape for name in _ARRAYS[1:]}
        return shapes == {(items,), (items, candidates)} and all(
            values.shape == (items, *(sizes.get(a, values.shape[-1]) for a in SIGNALS[name].axes))
            for name, values in self.signals.items()
        )


_ARRAYS = [one.name for one in fields(Scores) if one.name not in ("meta", "signals")]


def firsts(vote: np.ndarray) -> np.ndarray:
    """For each candidate, the first with its answer."""
    found = np.array([(row[:, None] == row).argmax(axis=1) for row in vote])
    return np.where(vote < 0, np.arange(vote.shape[1]), found)


def _blank(name: str, shape: tuple[int, ...], size: tuple[int, int]) -> np.ndarray:
    axis = SIGNALS[name].candidate_axis
    return np.full((size[0], *shape[:axis], size[1], *shape[axis:]), np.nan, SIGNALS[name].dtype)


def _from_the_data(
    problems: Sequence[SolutionsItem], rewards: Sequence[str], size: tuple[int, int]
) -> dict[str, np.ndarray]:
    length, given = _blank("length", (), size), _blank("rewards", (len(rewards),), size)
    for row, problem in enumerate(problems):
        for place, solution in enumerate(problem.solutions):
            length[row, place] = np.log1p(len(solution.text))
            given[row, :, place] = [(solution.rewards or {})[name] for name in rewards]
    return {"length": length} | ({"rewards": given} if rewards else {})


def write_arrays(path: Path, meta: dict[str, Any], arrays: dict[str, Any]) -> None:
    with atomic(path) as scratch, scratch.open("wb") as file:
        np.savez(file, meta=json.dumps(meta), **arrays)


def read_arrays(
    path: Path, kind: str, names: Sequence[str] = (), optional: Set[str] = frozenset()
) -> dict[str, Any]:
    """The named arrays, the `optional` ones that it has, and `meta` of one of our .npz files."""
    try:
        with path.open("rb") as file:
            if not zipfile.is_zipfile(file):
                raise QKScoreError(f"{path}: not a whole .npz file; it is cut short or foreign")
            file.seek(0)
            archive = np.load(file, allow_pickle=False)
            meta = json.loads(str(archive["meta"])) if "meta" in archive else None
            check_format(path, meta, kind, FORMAT_VERSION)
            return {name: archive[name] for name in [*names, *optional & set(archive)]} | {
                "meta": meta
            }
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
