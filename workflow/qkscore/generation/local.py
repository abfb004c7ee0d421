"""Generation in this process. A finished sequence leaves at once, and a waiting one moves in."""

from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import compress, groupby

import numpy as np
import torch

from qkscore.errors import OUT_OF_MEMORY, QKScoreError
from qkscore.generation import Generation, Request, Sampling, seed_of
from qkscore.generation.sampling import next_tokens
from qkscore.generation.slots import Slots, slots_that_fit
from qkscore.hashing import code_digest
from qkscore.models import MODEL_CODE
from qkscore.models.loading import Model

CODE = (
    *MODEL_CODE,
    *(f"generation.{name}" for name in ("cache", "local", "replay", "sampling", "slots")),
)
MAX_SEATS = 8  # samples that share one copy of their prompt's cache
# Tokens of the context left free, so that what is written can be scored within a prompt.
CONTEXT_RESERVE = 64


@dataclass
class _Sequence:
    request: Request
    prompt: np.ndarray
    limit: int
    stream: np.random.Generator
    written: list[int] = field(default_factory=list)

    @property
    def length(self) -> int:
        return len(self.prompt) + self.limit


class LocalBackend:
    def __init__(self, model: Model) -> None:
        self.model = model
        self.further_settings = {"top_k": None, "repetition_penalty": 1}

    @property
    def identity(self) -> dict[str, object]:
        return {**self.model.identity, "code_hash": code_digest(*CODE)}

    def write(
        self, requests: Sequence[Request], sampling: Sampling
    ) -> Iterator[tuple[Request, Generation]]:
        prompts = {key: self._encode(*key) for key in dict.fromkeys(r[:2] for r in requests)}
        sequences = [
            self._sequence(request, prompts[request[:2]], sampling) for request in requests
        ]
        # Neighbours in length waste least of the cache, and samples of a prompt stay together.
        sequences.sort(key=lambda sequence: (-len(sequence.prompt), sequence.request))
        for long in (False, True):
            if alike := [s for s in sequences if self.model.is_long(s.length) == long]:
                with self.model.rope(long):
                    for sequence in self._within_memory(alike, sampling):
                        yield sequence.request, self._generation(sequence)

    @cached_property
    def _stops(self) -> set[int]:
        network, tokenizer = self.model.network, self.model.encoder.tokenizer
        named = network.generation_config, self.model.config, tokenizer
        ids = (getattr(source, "eos_token_id", None) for source in named)
        return {int(token) for given in ids if given is not None for token in np.ravel(given)}

    def _encode(self, prompt: str, chat: bool) -> np.ndarray:
        encoder = self.model.encoder
        return (encoder.chat(prompt) if chat else encoder.plain([prompt])[0]).tokens

    def _sequence(self, request: Request, prompt: np.ndarray, sampling: Sampling) -> _Sequence:
        room = self.model.context_length - CONTEXT_RESERVE - len(prompt)
        if room < 1:
            raise QKScoreError(
                f"a prompt of {len(prompt):,} tokens leaves no room to write in the model's "
                f"context of {self.model.context_length:,}: {request.prompt[:160]!r}…"
            )
        stream = np.random.default_rng(seed_of(request, sampling))
        return _Sequence(request, prompt, min(sampling.max_tokens, room), stream)

    def _within_memory(self, sequences: list[_Sequence], sampling: Sampling) -> Iterator[_Sequence]:
        """Where memory runs out, those under way start again in half as many slots."""
        length = max(len(s.prompt) for s in sequences) + max(s.limit for s in sequences)
        capacity = slots_that_fit(self.model, length)
        left = {sequence.request: sequence for sequence in sequences}
        while capacity := min(capacity, len(left)):
            try:
                for sequence in self._run(list(left.values()), capacity, sampling):
                    yield left.pop(sequence.request)
            except torch.OutOfMemoryError:
                capacity //= 2
                left = {r: self._sequence(r, s.prompt, sampling) for r, s in left.items()}
        if left:
            raise QKScoreError(OUT_OF_MEMORY)

    @torch.inference_mode()
    def _run(
        self, sequences: list[_Sequence], capacity: int, sampling: Sampling
    ) -> Iterator[_Sequence]:
        waiting = deque(_groups(sequences, min(MAX_SEATS, -(-capacity // 2))))
        slots = Slots(self.model, capacity, seats=max(map(len, waiting)))
        active: list[_Sequence] = []
        while waiting or active:
            # Reading prompts takes a pass of its own, so slots are filled several at a time.
            if capacity - len(active) >= capacity // 8:
                groups = []
                while waiting and len(active) + len(waiting[0]) <= capacity:
                    groups.append(waiting.popleft())
                    active += groups[-1]
                if groups:
                    slots.add([group[0].prompt for group in groups], list(map(len, groups)))
            hidden, logits = slots.step([(s.written or s.prompt)[-1] for s in active])
            if not hidden.isfinite().all():
                raise QKScoreError(f"the model overflows in {self.model.dtype}; use float32")
            tokens = next_tokens(logits, sampling, [sequence.stream for sequence in active])
            for sequence, token in zip(active, tokens, strict=True):
                sequence.written.append(token)
            done = [s.written[-1] in self._stops or len(s.written) == s.limit for s in active]
            if any(done):
                yield from compress(active, done)
                active = [active[slot] for slot in slots.keep(~np.array(done))]

    def _generation(self, sequence: _Sequence) -> Generation:
        decode = self.model.encoder.tokenizer.decode
        stopped = sequence.written[-1] in self._stops
        text = decode(sequence.written[: -1 if stopped else None], skip_special_tokens=True)
        # A template that opens the reasoning itself leaves the reply without its opening tag.
        if sequence.request.chat and decode(sequence.prompt[-4:].tolist()).rstrip().endswith(
            "<think>"
        ):
            text = f"<think>\n{text}"
        return Generation(text, not stopped, len(sequence.written))


def _groups(sequences: list[_Sequence], size: int) -> Iterator[list[_Sequence]]:
    """Runs of at most `size` neighbours with one prompt."""
    for _, run in groupby(sequences, lambda sequence: sequence.request[:2]):
        samples = list(run)
        yield from (samples[start : start + size] for start in range(0, len(samples), size))
