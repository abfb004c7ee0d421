"""Generation in this process. A finished sequence leaves at once, and a waiting one moves in."""

from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from qkscore.errors import QKScoreError
from qkscore.generation import Generation, Request, Sampling, seed_of
from qkscore.generation.sampling import next_tokens
from qkscore.generation.slots import Slots, slots_that_fit
from qkscore.hashing import code_digest
from qkscore.models import MODEL_CODE
from qkscore.models.attention import TreeAttender
from qkscore.models.forward import default_budget, row_bounds
from qkscore.models.loading import Model
from qkscore.models.packing import Tree

CODE = (*MODEL_CODE, "generation.local", "generation.sampling", "generation.slots")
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
            waiting = deque(s for s in sequences if self.model.is_long(s.length) == long)
            if waiting:
                with self.model.rope(long):
                    for sequence in self._run(waiting, sampling):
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

    @torch.inference_mode()
    def _run(self, waiting: deque[_Sequence], sampling: Sampling) -> Iterator[_Sequence]:
        length = max(sequence.length for sequence in waiting)
        slots = Slots(min(len(waiting), slots_that_fit(self.model, length)))
        active: list[_Sequence] = []
        cached_for = None
        while waiting or active:
            while waiting and len(active) < slots.capacity:
                sequence = waiting.popleft()
                if sequence.prompt is not cached_for:
                    cached, cached_for = self._read_prompt(sequence.prompt), sequence.prompt
                slots.add(cached)
                active.append(sequence)
            last = [s.written[-1] if s.written else s.prompt[-1] for s in active]
            hidden = self.model.hidden_states(np.array(last, np.int64), slots.begin_step(), slots)
            if not hidden.isfinite().all():
                raise QKScoreError(f"the model overflows in {self.model.dtype}; use float32")
            tokens = next_tokens(self.model.logits(hidden), sampling, [s.stream for s in active])
            for slot in reversed(range(len(active))):
                sequence = active[slot]
                sequence.written.append(tokens[slot])
                if tokens[slot] in self._stops or len(sequence.written) == sequence.limit:
                    slots.remove(slot)
                    active[slot] = active[-1]
                    active.pop()
                    yield sequence

    def _read_prompt(self, prompt: np.ndarray) -> dict[int, tuple[Tensor, Tensor]]:
        """Keys and values of all but the prompt's last token, which is the first step's input."""
        tree = Tree.of([prompt[: max(1, len(prompt) - 1)]])
        attender = TreeAttender(tree, keep_last_path=True)
        for start, stop in row_bounds(len(tree), default_budget(self.model)):
            attender.begin_row(start, stop)
            self.model.hidden_states(tree.tokens[start:stop], tree.positions[start:stop], attender)
        size = len(prompt) - 1
        return {
            layer: (key[:size], value[:size]) for layer, (key, value) in attender.carried.items()
        }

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
