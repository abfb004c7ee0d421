"""Having a model write: one interface for reasoning, solutions, wrong options and judging."""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import NamedTuple, Protocol

from qkscore.generation.released import released_generations
from qkscore.hashing import digest
from qkscore.progress import progress
from qkscore.store import Store

# Generations cost GPU-days and cannot be made again exactly, so no change of code or library
# discards them. Raise this only when the text that earlier versions generated was wrong.
VERSION = 1
THINKING_TOKENS = 32768  # the room that the makers of Qwen3 and R1 give them to finish


@dataclass(frozen=True)
class Sampling:
    """Every setting that shapes a generation. A checkpoint's own defaults are never applied."""

    max_tokens: int
    temperature: float = 0.0
    top_p: float = 1.0
    seed: int = 0


class Request(NamedTuple):
    prompt: str
    chat: bool  # a user's turn in the model's chat template, or else plain text to continue
    sample: int = 0


class Generation(NamedTuple):
    text: str
    truncated: bool
    tokens: int


class Backend(Protocol):
    @property
    def identity(self) -> Mapping[str, object]:
        """What, beside the prompt and the settings, decides what is written."""

    @property
    def further_settings(self) -> Mapping[str, object]:
        """For the record: settings that `Sampling` has no field for, and libraries' versions."""

    def prompt(self, request: Request) -> object:
        """What the model is given: its tokens, wherever they are known."""

    def released_identities(self) -> Iterable[Mapping[str, object]]:
        """What release 0.1.0 may have called this backend, unless its text was wrong."""

    def write(
        self, requests: Sequence[Request], sampling: Sampling
    ) -> Iterator[tuple[Request, Generation]]:
        """Yield each generation as it finishes."""


def seed_of(request: Request, sampling: Sampling) -> int:
    return int(digest(sampling.seed, request), 16) % 2**31


def _read(stored: bytes) -> Generation:
    return Generation(*json.loads(stored))


@dataclass
class Generator:
    """Generates through a backend, and never the same thing twice."""

    name: str
    backend: Backend
    store: Path | None = None
    thinks: bool | None = False  # before it answers; None if that is not known
    # Brings what release 0.1.0 stored to the form that the backend writes now.
    migrate: Callable[[Request, Generation], Generation] = lambda _, generation: generation

    def __call__(self, requests: Sequence[Request], sampling: Sampling) -> list[Generation]:
        settings = sampling.max_tokens, sampling.temperature, sampling.top_p
        store = Store("generations", [VERSION, self.backend.identity, settings], self.store)
        keys = {request: self._key(request, sampling) for request in requests}
        done = {request: _read(text) for request, key in keys.items() if (text := store.get(key))}
        if new := [request for request in keys if request not in done]:
            identities = self.backend.released_identities()
            found = released_generations(identities, asdict(sampling), new, self.store)
            if adopted := {r: self.migrate(r, _read(found[r])) for r in new if r in found}:
                store.put({keys[r]: json.dumps(old).encode() for r, old in adopted.items()})
                done |= adopted
        if missing := [request for request in keys if request not in done]:
            with progress(f"Generating with {self.name}", len(missing)) as advance:
                for request, generation in self.backend.write(missing, sampling):
                    store.put({keys[request]: json.dumps(generation).encode()})
                    done[request] = generation
                    advance(1)
        return [done[request] for request in requests]

    def room(self, usual: int) -> int:
        """The most tokens to write where the user sets no limit."""
        return THINKING_TOKENS if self.thinks else usual

    def record(self, sampling: Sampling) -> dict[str, object]:
        """What to keep beside the generations."""
        further = self.backend.further_settings
        return {"model": self.name, **self.backend.identity, **asdict(sampling), **further}

    def _key(self, request: Request, sampling: Sampling) -> str:
        seed = seed_of(request, sampling) if sampling.temperature else None
        return digest(self.backend.prompt(request), seed)
