"""Finding the generations that release 0.1.0 stored, which it keyed by its code and libraries."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import product
from pathlib import Path

from qkscore.hashing import digest
from qkscore.store import Store

# The hash of its code had one of two values, by the version of Python.
CODE_HASHES = ("0b0cd753284fa28f138b127e08ac6779", "b12a7fea1e37deac181f24726957a937")
TORCH = [f"2.{minor}.{patch}" for minor in range(11, 16) for patch in range(2)]
TRANSFORMERS = [f"5.{minor}.{patch}" for minor in range(17, 32) for patch in range(4)]


def local_identities(identity: Mapping[str, str]) -> Iterator[dict[str, str]]:
    """All that the release may have called a model, whatever has been upgraded since."""
    torches = dict.fromkeys([identity["torch"], *TORCH])
    libraries = dict.fromkeys([identity["transformers"], *TRANSFORMERS])
    for code, torch, transformers in product(CODE_HASHES, torches, libraries):
        yield {**identity, "torch": torch, "transformers": transformers, "code_hash": code}


def released_generations(
    identities: Iterable[Mapping[str, object]],
    sampling: Mapping[str, object],
    requests: Iterable[tuple[object, ...]],
    root: Path | None,
) -> dict[tuple[object, ...], bytes]:
    keys = {request: digest(request) for request in requests}
    found: dict[tuple[object, ...], bytes] = {}
    for identity in identities:
        if Store.exists("generations", [identity, sampling], root):
            store = Store("generations", [identity, sampling], root)
            found |= {request: text for request, key in keys.items() if (text := store.get(key))}
    return found
