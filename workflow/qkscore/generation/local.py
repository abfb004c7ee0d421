"""Generation in this process."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cache, partial

import numpy as np
import torch
from torch import Tensor

from qkscore.errors import OUT_OF_MEMORY, QKScoreError
from qkscore.generation import Generation, Request, Sampling, seed_of
from qkscore.generation.decoders import fastest_decoder, plain_decoder
from qkscore.generation.released import local_identities
from qkscore.generation.replies import Choose, Decoder, Reply
from qkscore.generation.sampling import next_tokens
from qkscore.models.loading import Model

MAX_SLOTS = {"cpu": 64, "mps": 64, "cuda": 256}
# Tokens of the context left free, so that what is written can be scored within a prompt.
CONTEXT_RESERVE = 64


class LocalBackend:
    def __init__(self, model: Model) -> None:
        self.model = model
        self._tokens = cache(lambda text, chat: model.encoder.prompt(text, chat))

    @property
    def identity(self) -> dict[str, object]:
        return {"revision": self.model.checkpoint.revision, "dtype": self.model.dtype}

    @property
    def further_settings(self) -> dict[str, object]:
        return {"top_k": None, "repetition_penalty": 1, **self.model.identity}

    def prompt(self, request: Request) -> list[int]:
        tokens: list[int] = self._tokens(request.prompt, request.chat).tolist()
        return tokens

    def released_identities(self) -> Iterable[Mapping[str, object]]:
        return () if self.model.encoder.corrected else local_identities(self.model.identity)

    def write(
        self, requests: Sequence[Request], sampling: Sampling
    ) -> Iterator[tuple[Request, Generation]]:
        limits = {request: self._limit(request, sampling) for request in requests}
        stops = self.model.stop_tokens
        asked = {Reply(self._tokens(*r[:2]), limit, stops): r for r, limit in limits.items()}
        streams = {reply: np.random.default_rng(seed_of(asked[reply], sampling)) for reply in asked}

        def choose(logits: Tensor, active: Sequence[Reply]) -> list[int]:
            if not logits.amax(1).isfinite().all():
                raise QKScoreError(f"the model overflows in {self.model.dtype}; use float32")
            return next_tokens(logits, sampling, [streams[reply] for reply in active])

        # Samples of a prompt stay together.
        replies = sorted(asked, key=lambda reply: (-len(reply.prompt), asked[reply]))
        for reply in self._decode(replies, choose):
            written = reply.written[:-1] if reply.stopped else reply.written
            text = self.model.encoder.text(written, asked[reply].chat)
            yield asked[reply], Generation(text, not reply.stopped, len(reply.written))

    def _limit(self, request: Request, sampling: Sampling) -> int:
        length, context = len(self._tokens(*request[:2])), self.model.context_length
        if not length:
            raise QKScoreError("a prompt is empty, and the model has no BOS to write on from")
        if (room := context - CONTEXT_RESERVE - length) < 1:
            raise QKScoreError(
                f"a prompt of {length:,} tokens leaves no room to write in the model's "
                f"context of {context:,}: {request.prompt[:160]!r}…"
            )
        return min(sampling.max_tokens, room)

    def _decode(self, replies: list[Reply], choose: Choose) -> Iterator[Reply]:
        model = self.model
        reach = model.heads.packed_up_to or model.context_length
        within = [reply for reply in replies if reply.longest <= reach]
        beyond = [reply for reply in replies if reply.longest > reach]
        yield from self._within_memory(partial(fastest_decoder, model), within, choose)
        yield from self._within_memory(lambda _: plain_decoder(model), beyond, choose)

    def _within_memory(
        self, decoder: Callable[[float], Decoder], replies: list[Reply], choose: Choose
    ) -> Iterator[Reply]:
        """Where memory runs out, the replies go on in half as many slots, and half the cache."""
        left = dict.fromkeys(replies)
        capacity, memory = MAX_SLOTS.get(self.model.network.device.type, 64), 1.0
        while capacity := min(capacity, len(left)):
            try:
                for reply in decoder(memory)(list(left), choose, capacity):
                    del left[reply]
                    yield reply
            except torch.OutOfMemoryError:
                capacity, memory = capacity // 2, memory / 2
                for reply in [reply for reply in left if reply.finished]:
                    del left[reply]
                    yield reply
        if left:
            raise QKScoreError(OUT_OF_MEMORY)
