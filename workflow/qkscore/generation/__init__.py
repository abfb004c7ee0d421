"""Having a model write: one interface for reasoning, solutions, wrong options and judging."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import NamedTuple, Protocol

from qkscore.hashing import digest
from qkscore.progress import progress
from qkscore.store import Store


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
        """What, beside the request and the settings, decides what is written."""

    @property
    def further_settings(self) -> Mapping[str, object]:
        """The usual sampling settings that `Sampling` has no field for."""

    def write(
        self, requests: Sequence[Request], sampling: Sampling
    ) -> Iterator[tuple[Request, Generation]]:
        """Yield each generation as it finishes."""


def seed_of(request: Request, sampling: Sampling) -> int:
    return int(digest(sampling.seed, request), 16) % 2**31


@dataclass
class Generator:
    """Generates through a backend, and never the same thing twice."""

    name: str
    backend: Backend
    store: Path | None = None

    def __call__(self, requests: Sequence[Request], sampling: Sampling) -> list[Generation]:
        store = Store("generations", [self.backend.identity, asdict(sampling)], self.store)
        done = {
            request: Generation(*json.loads(stored))
            for request in requests
            if (stored := store.get(digest(request)))
        }
        if missing := [request for request in dict.fromkeys(requests) if request not in done]:
            with progress(f"Writing with {self.name}", len(missing)) as advance:
                for request, generation in self.backend.write(missing, sampling):
                    store.put({digest(request): json.dumps(generation).encode()})
                    done[request] = generation
                    advance(1)
        return [done[request] for request in requests]

    def record(self, sampling: Sampling) -> dict[str, object]:
        """What to keep beside the generations."""
        further = self.backend.further_settings
        return {"model": self.name, **self.backend.identity, **asdict(sampling), **further}
