"""Finished model work, kept outside the workflow's outputs and found again by content.

Each writer appends to a log of its own, so runs never contend and no lock is needed on a network
file system. A batch counts only once its last record is whole; whatever a kill or a full disk
cuts short is ignored and computed again.
"""

import os
import struct
import uuid
import zlib
from collections.abc import Mapping
from pathlib import Path

from qkscore.hashing import digest

# Key, length of the value, its checksum, and whether this record ends its batch.
_HEADER = struct.Struct("<16sII?")


def default_root(otherwise: Path | None = None) -> Path:
    if chosen := os.environ.get("QKSCORE_STORE"):
        return Path(chosen)
    return otherwise or Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "qkscore"


class Store:
    """Bytes by key, within one `context`: everything but the key that decides the value."""

    def __init__(self, kind: str, context: object, root: Path | None = None) -> None:
        self._root = root or default_root()
        self._folder = self._root / kind / digest(context)
        self._log = self._fresh_log()
        self._index: dict[bytes, tuple[Path, int]] = {}
        for log in sorted(self._folder.glob("*.log"), key=lambda log: log.stat().st_mtime_ns):
            self._scan(log)

    @staticmethod
    def exists(kind: str, context: object, root: Path | None = None) -> bool:
        return ((root or default_root()) / kind / digest(context)).is_dir()

    def get(self, key: str) -> bytes | None:
        if (place := self._index.get(bytes.fromhex(key))) is None:
            return None
        with place[0].open("rb") as log:
            log.seek(place[1])
            _, length, checksum, _ = _HEADER.unpack(log.read(_HEADER.size))
            value = log.read(length)
        return value if zlib.crc32(bytes.fromhex(key) + value) == checksum else None

    def put(self, batch: Mapping[str, bytes]) -> None:
        """Keep all of `batch`, or none of it."""
        self._root.mkdir(0o700, parents=True, exist_ok=True)  # generations may quote private text
        self._folder.mkdir(parents=True, exist_ok=True)
        places = {}
        # A log that fails midway is abandoned: nothing may follow a torn record.
        path, self._log = self._log, self._fresh_log()
        with path.open("ab") as log:
            for count, (name, value) in enumerate(batch.items(), 1):
                key = bytes.fromhex(name)
                places[key] = (path, log.tell())
                header = _HEADER.pack(key, len(value), zlib.crc32(key + value), count == len(batch))
                log.write(header + value)
        self._log = path
        self._index |= places

    def _fresh_log(self) -> Path:
        return self._folder / f"{uuid.uuid4().hex}.log"

    def _scan(self, path: Path) -> None:
        size, offset, batch = path.stat().st_size, 0, {}
        with path.open("rb") as log:
            while offset + _HEADER.size <= size:
                key, length, _, ends_batch = _HEADER.unpack(log.read(_HEADER.size))
                batch[key] = (path, offset)
                offset = log.seek(length, os.SEEK_CUR)
                if ends_batch and offset <= size:
                    self._index |= batch
                    batch = {}
