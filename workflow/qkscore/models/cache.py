"""Scores in the store. They are keyed by all that decides them, and by nothing else."""

import hashlib
import json
import struct
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path

import numpy as np

from qkscore.hashing import digest, fingerprint
from qkscore.models.forward import ForwardPass
from qkscore.models.heads import Heads
from qkscore.models.layouts import NAMES
from qkscore.models.loading import Model
from qkscore.models.reading import Reading
from qkscore.store import Store


def arithmetic() -> str:
    """The fingerprint of the code that turns tokens and weights into numbers."""
    return fingerprint("models.packed", "models.plain", "models.weights", within="models")


def key_of(readings: Sequence[Reading]) -> str:
    """Of an item's candidates: their tokens and read positions."""
    hashed = hashlib.sha256()
    for tokens, *positions in readings:
        hashed.update(struct.pack("<6i", len(tokens), *positions) + tokens.astype("<i4").tobytes())
    return hashed.hexdigest()[:32]


class ScoreCache:
    """Candidates' records, by `key_of`. Nothing is kept of a model that is not `storable`."""

    def __init__(self, forward: ForwardPass, root: Path | None, storing: bool) -> None:
        model = forward.model
        self._type = forward.wanted.record_type(model.heads)
        # Of the survey, only what it found counts, so another architecture changes nothing.
        context = [model.identity, arithmetic(), model.heads.layers, forward.wanted]
        self._store = Store("scores", context, root) if storing and model.storable else None

    def get(self, key: str) -> np.ndarray | None:
        stored = self._store.get(key) if self._store else None
        return None if stored is None else np.frombuffer(stored, self._type)

    def put(self, batch: Mapping[str, np.ndarray]) -> None:
        if self._store:
            self._store.put({key: records.tobytes() for key, records in batch.items()})


def recall_heads(model: Model, root: Path | None) -> None:
    """Take the model's survey from the store, so that finished work needs no weights."""
    if not model.storable or "heads" in vars(model):
        return
    method = [fingerprint("models.survey", within="models"), NAMES]
    store, key = Store("surveys", method, root), digest(model.identity, model.tap)
    if stored := store.get(key):
        model.heads = Heads.from_record(json.loads(stored))
    else:
        store.put({key: json.dumps(asdict(model.heads)).encode()})
