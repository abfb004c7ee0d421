"""The key-value cache of the sequences being written. A prompt's is there once for its samples."""

from collections.abc import Callable, Hashable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import psutil
import torch
from torch import Tensor

from qkscore.generation.cache import Cache
from qkscore.generation.replay import Replay
from qkscore.models.attention import Layer, additive, similarities, weights
from qkscore.models.loading import Model
from qkscore.models.packing import Tree, row_bounds
from qkscore.models.transfer import upload
from qkscore.models.tree_attention import TreeAttender

MAX_SLOTS = {"cpu": 64, "mps": 64, "cuda": 256}


def slots_that_fit(model: Model, length: int) -> int:
    """How many sequences of `length` tokens to write at once."""
    device, heads = model.network.device, model.heads
    if device.type == "cuda":
        torch.cuda.empty_cache()
        count = torch.cuda.device_count()
        room = 0.6 * count * min(torch.cuda.mem_get_info(index)[0] for index in range(count))
    else:
        room = 0.4 * psutil.virtual_memory().available
    per_token = 2 * heads.layers * heads.key_count * heads.width * model.network.dtype.itemsize
    return max(1, min(MAX_SLOTS.get(device.type, 64), int(room / (per_token * length))))


class _Step(NamedTuple):
    """One step's indices. Queries are by slot and key head, or by prompt, key head and seat."""

    tokens: Tensor
    starts: Tensor  # each slot's prompt length
    written: Tensor
    to_seats: Tensor
    to_slots: Tensor


class Slots:
    """Up to `capacity` sequences, without gaps. At most `seats` of them follow one prompt."""

    def __init__(self, model: Model, capacity: int, seats: int) -> None:
        self._model, self._seats = model, seats
        self._replay = Replay() if model.can_replay else None
        growth = 128 if self._replay else 32  # each new shape has to be recorded
        self._prompts, self._own = Cache(capacity, growth), Cache(capacity, growth)
        self._lengths = np.empty(0, np.int64)  # of each prompt
        self._follows = np.empty(0, np.int64)  # each slot's prompt
        self._written = np.empty(0, np.int64)

    def add(self, prompts: Sequence[np.ndarray], samples: Sequence[int]) -> None:
        """Read all but each prompt's last token, which is the input of its first step."""
        lengths = [len(prompt) - 1 for prompt in prompts]
        rows = len(self._lengths) + np.arange(len(prompts))
        self._lengths = np.append(self._lengths, lengths)
        self._follows = np.append(self._follows, np.repeat(rows, samples))
        self._written = np.pad(self._written, (0, sum(samples)))
        self._fit()
        tree = Tree.of([prompt[: max(1, len(prompt) - 1)] for prompt in prompts])
        nodes = np.concatenate(tree.paths)
        owners = np.repeat(rows, list(map(len, tree.paths)))
        attender = TreeAttender(tree)

        def keeping(at: Tensor, layer: Layer, query: Tensor, key: Tensor, value: Tensor) -> Tensor:
            node, row, position = at.to(key.device)
            self._prompts.write(layer.number, row, position, key[node], value[node])
            return attender(layer, query, key, value)

        for start, stop in row_bounds(len(tree), self._model.default_budget):
            attender.begin_row(start, stop)
            places = np.stack([nodes - start, owners, tree.positions[nodes]])
            at = upload(places[:, (start <= nodes) & (nodes < stop)], self._model.network.device)
            self._model.read_row(tree, start, stop, partial(keeping, at))

    def keep(self, alive: np.ndarray) -> np.ndarray:
        """Free the other slots, and return the slot that each sequence left has come from."""
        order = self._own.compact(alive)
        self._follows, self._written = self._follows[order], self._written[order]
        prompts = self._prompts.compact(np.isin(np.arange(len(self._lengths)), self._follows))
        sorter = np.argsort(prompts)
        self._follows = sorter[np.searchsorted(prompts, self._follows, sorter=sorter)]
        self._lengths = self._lengths[prompts]
        return order

    def step(self, tokens: Sequence[int]) -> tuple[Tensor, Tensor]:
        """Append a token to each sequence. Returns the last hidden states and the logits."""
        self._fit()
        if self._replay:
            parts = self._indices(tokens, self._own.rows, self._prompts.rows)
        else:
            parts = self._indices(tokens, len(tokens), len(self._lengths))
        indices = upload(np.concatenate(parts), self._model.network.device)
        run: Callable[[Tensor], tuple[Tensor, ...]] = partial(self._run, list(map(len, parts)))
        shapes: Hashable = self._own.version, self._prompts.version
        hidden, logits = self._replay(run, indices, shapes) if self._replay else run(indices)
        self._written += 1
        return hidden[: len(tokens)], logits[: len(tokens)]

    def _fit(self) -> None:
        self._prompts.fit(len(self._lengths), max(1, self._lengths.max()))
        self._own.fit(len(self._written), self._written.max() + 1)

    def _indices(self, tokens: Sequence[int], slots: int, prompts: int) -> list[np.ndarray]:
        """The parts of a `_Step`, padded to so many slots and prompts."""
        order = np.argsort(self._follows, kind="stable")
        follows, seat = self._follows[order], np.empty_like(order)
        seat[order] = np.arange(len(order)) - np.searchsorted(follows, follows)
        seated = np.zeros((prompts, 1, self._seats), np.int64)
        seated[self._follows, 0, seat] = np.arange(len(seat))
        each = np.zeros((5, slots), np.int64)
        starts = self._lengths[self._follows]
        each[:, : len(tokens)] = tokens, starts, self._written, self._follows, seat
        heads = np.arange(self._model.heads.key_count)
        to_seats = seated * len(heads) + heads[:, None]
        to_slots = (each[3, :, None] * len(heads) + heads) * self._seats + each[4, :, None]
        return [*each[:3], to_seats.ravel(), to_slots.ravel()]

    def _run(self, sizes: list[int], indices: Tensor) -> tuple[Tensor, Tensor]:
        step = _Step(*indices.split(sizes))
        attender = _StepAttender(step, self._prompts, self._own, self._seats)
        hidden = self._model.hidden_states(step.tokens, step.starts + step.written, attender)
        return hidden, self._model.logits(hidden)


class _StepAttender:
    """Attends one new token of each sequence to its prompt and to what it has written."""

    def __init__(self, step: _Step, prompts: Cache, own: Cache, seats: int) -> None:
        self._step, self._prompts, self._own, self._seats = step, prompts, own, seats
        self._plans: dict[tuple[int | None, torch.device], tuple[_Step, Tensor, Tensor]] = {}

    def __call__(self, layer: Layer, query: Tensor, key: Tensor, value: Tensor) -> Tensor:
        if (kind := (layer.window, query.device)) not in self._plans:
            self._plans[kind] = self._plan(layer.window, query)
        step, slots, mask = self._plans[kind]
        self._own.write(layer.number, slots, step.written, key, value)
        asked = query.reshape(len(step.to_slots), -1, query.shape[2])
        own_keys, own_values = self._own.read(layer.number, len(asked))
        keys, values = self._prompts.read(layer.number, len(step.to_seats) // self._seats)

        def by_prompt(product: Callable[..., Tensor], left: Tensor, right: Tensor) -> Tensor:
            """One product for all the samples of a prompt, which so is read from memory once."""
            seated = left.index_select(0, step.to_seats).view(len(right), -1, left.shape[2])
            result = product(seated, right).view(len(step.to_seats), left.shape[1], -1)
            return result.index_select(0, step.to_slots)

        logits = torch.cat([by_prompt(similarities, asked, keys), similarities(asked, own_keys)], 2)
        shares = weights(layer, logits.view(*query.shape[:2], -1), mask).view(logits.shape)
        on_prompt, on_own = shares.split([keys.shape[1], own_keys.shape[1]], 2)
        mixed = by_prompt(torch.bmm, on_prompt, values) + on_own @ own_values
        return mixed.view(query.shape)

    def _plan(self, window: int | None, like: Tensor) -> tuple[_Step, Tensor, Tensor]:
        step = _Step(*(part.to(like.device) for part in self._step))
        starts, written = step.starts[:, None, None], step.written[:, None, None]
        prompt, own, slots = (
            torch.arange(size, device=like.device)
            for size in (self._prompts.reach, self._own.reach, len(like))
        )
        visible = torch.cat([prompt < starts, own <= written], 2)
        if window is not None:
            visible &= torch.cat([starts + written - prompt, written - own], 2) < window
        return step, slots, additive(visible, like.dtype)
