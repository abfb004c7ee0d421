"""From items to scores: encode, look in the store, pack what is missing, and read it."""

import os
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from qkscore import __version__
from qkscore.errors import QKScoreError, located
from qkscore.hashing import digest
from qkscore.items import Item
from qkscore.items.parsing import ItemSource, read_items
from qkscore.models.cache import ScoreCache, arithmetic, key_of
from qkscore.models.checkpoints import Checkpoint
from qkscore.models.forward import ForwardPass
from qkscore.models.loaded import LoadedModel
from qkscore.models.loading import Model
from qkscore.models.packing import batches
from qkscore.models.reading import Reading
from qkscore.models.recording import Pending
from qkscore.progress import progress
from qkscore.prompts import Passage, Prompt
from qkscore.scores import Scores

# Items are encoded this many characters at a time, which bounds the memory for their tokens.
WINDOW_CHARACTERS = 1 << 19
CHARACTERS_TO_A_TOKEN = 4


class ItemSet(NamedTuple):
    items: Sequence[Item]
    prompt: Prompt


class _Entry(NamedTuple):
    item: Item
    passages: list[Passage]
    scores: Scores
    row: int


class _Work(NamedTuple):
    """An item that is not in the store yet, with all its copies."""

    key: str
    entries: list[_Entry]
    readings: list[Reading]


def extract(
    model: Any,
    task: str,
    items: ItemSource,
    *,
    tokenizer: Any = None,
    prompt: str | Path | None = None,
    revision: str | None = None,
    dtype: str = "auto",
    tap: str = "projection",
    device: str = "auto",
    budget: int | None = None,
    store: str | os.PathLike[str] | None = None,
) -> Scores:
    """Score every candidate of `items` (a file, or dicts) with every head of `model`.

    `model` is a Hub id, a folder, or a loaded model, which needs its `tokenizer`.
    """
    item_set = ItemSet(read_items(items, task), Prompt.load(task, prompt))
    extractor = open_extractor(
        model,
        tokenizer=tokenizer,
        revision=revision,
        dtype=dtype,
        tap=tap,
        device=device,
        budget=budget,
        store=store,
    )
    return extractor([item_set])[0]


def open_extractor(
    model: Any,
    *,
    tokenizer: Any = None,
    revision: str | None = None,
    dtype: str = "auto",
    tap: str = "projection",
    device: str = "auto",
    budget: int | None = None,
    store: str | os.PathLike[str] | None = None,
) -> "Extractor":
    """For scoring several sets with one load of the model. The arguments are `extract`'s."""
    root = Path(store) if store else None
    if isinstance(model, str | os.PathLike):
        if tokenizer is not None:
            raise QKScoreError("a model that is given by name is read with its own tokenizer")
        ready = Model(
            Checkpoint.resolve(model, revision, root), dtype=dtype, tap=tap, device=device
        )
    elif (revision, dtype, device) != (None, "auto", "auto"):
        raise QKScoreError("a loaded model is read as it is, with no revision, dtype or device")
    else:
        ready = LoadedModel(model, tokenizer, tap)
    return Extractor(ForwardPass(ready, budget), root)


class Extractor:
    """Scores several sets in one pass, so that prompts share prefixes across them too.

    `passes` is how often this process will read such sets, which decides if compiling repays.
    """

    def __init__(self, forward: ForwardPass, store: Path | None = None, passes: int = 1) -> None:
        self.forward, self.model, self._passes = forward, forward.model, passes
        self._root = store

    def __call__(self, sets: Sequence[ItemSet], shard: tuple[int, int] = (0, 1)) -> list[Scores]:
        """With `shard` (i, n), only every n-th window is scored, to fill the store."""
        # Stored items count too, so that a resumed job rounds as the unbroken one would have.
        tokens = self._passes * sum(map(self._distinct_tokens, sets))
        results = [self._blank(*item_set) for item_set in sets]
        # A GPU always has the next batch queued, so that it never waits for Python.
        ahead = 1 if self.model.device.startswith("cuda") else 0
        started: deque[tuple[list[_Work], Pending]] = deque()
        with progress(f"Scoring with {self.model.name}", sum(map(len, results))) as advance:
            for batch in self._batches(_windows(sets, results), shard, advance):
                readings = [reading for work in batch for reading in work.readings]
                fuse = self.model.repays_compiling(tokens)
                started.append((batch, self.forward.start(readings, fuse)))
                if len(started) > ahead:
                    advance(self._finish(*started.popleft()))
            if started:
                advance(self._finish(*started.popleft()))
        return results

    @cached_property
    def _cache(self) -> ScoreCache:
        """Opened only after the items are checked, since it may have to load the model."""
        return ScoreCache(self.forward, self._root)

    def _blank(self, items: Sequence[Item], prompt: Prompt) -> Scores:
        identity, heads = self.model.identity, self._cache.heads
        layers = [layer.number for layer in heads.layers[: self.forward.wanted.layers]]
        meta = {
            "model": self.model.checkpoint.model,
            "revision": identity.pop("revision"),
            "dtype": identity.pop("dtype"),
            "tap": self.model.tap,
            "layers": layers,
            "task": prompt.task,
            "prompt": prompt.record(),
            "prompt_hash": digest(prompt.template, prompt.answers),
            "items_hash": digest([digest(item.record()) for item in items]),
            "code_hash": arithmetic(),
            "libraries": {"qkscore": __version__, **identity},
            "labelled": sorted(
                {s.labelled for item in items for s in getattr(item, "solutions", ()) if s.labelled}
            ),
        }
        return Scores.blank(items, (len(layers), heads.count), meta)

    def _distinct_tokens(self, item_set: ItemSet) -> int:
        """Estimate them, and refuse an overlong prompt before any model work."""
        before, answers = {}, 0
        for item in item_set.items:
            passages = item_set.prompt.passages(item)
            before[item.premise] = passages[0].answer
            answers += sum(len(passage.text) - passage.answer for passage in passages)
            # Only text with more bytes than the limit can exceed it.
            longest = max(len(passage.text.encode()) for passage in passages)
            if passages[0].reply or longest + 8 > self.model.context_length:
                self._encode([(item, passages)])
        return (sum(before.values()) + answers) // CHARACTERS_TO_A_TOKEN

    def _encode(self, items: Sequence[tuple[Item, list[Passage]]]) -> list[list[Reading]]:
        encoder, limit = self.model.encoder, self.model.context_length
        texts = [p.text for _, passages in items for p in passages if not p.reply]
        plain = iter(encoder.plain(texts) if texts else ())
        results = []
        for item, passages in items:
            with located(item.place):
                readings = [
                    (
                        encoder.chat(p.text[: p.reply], p.text[p.reply :])
                        if p.reply
                        else next(plain)
                    ).reading(p.key, p.query, p.answer)
                    for p in passages
                ]
                if (length := max(len(reading.tokens) for reading in readings)) > limit:
                    raise QKScoreError(
                        f"the prompt of item {item.id!r} has {length:,} tokens, "
                        f"and the model's context is {limit:,}"
                    )
                distinct = len({reading.tokens.tobytes() for reading in readings})
                if item.task != "solutions" and distinct < len({p.text for p in passages}):
                    raise QKScoreError("the model's tokenizer cannot tell the answers apart")
            results.append(readings)
        return results

    def _batches(
        self,
        windows: Iterator[list[_Entry]],
        shard: tuple[int, int],
        advance: Callable[[int], None],
    ) -> Iterator[list[_Work]]:
        for number, window in enumerate(windows):
            missing = self._missing(window) if number % shard[1] == shard[0] else []
            advance(len(window) - sum(len(work.entries) for work in missing))
            qk = self.forward.wanted.layers > 0
            inputs = [[reading.inputs(qk) for reading in work.readings] for work in missing]
            for batch in batches(inputs, self.forward.budget):
                yield [missing[index] for index in batch]

    def _missing(self, window: list[_Entry]) -> list[_Work]:
        """Fill in what the store has, and return the rest."""
        missing: dict[str, _Work] = {}
        encoded = self._encode([(entry.item, entry.passages) for entry in window])
        for entry, readings in zip(window, encoded, strict=True):
            key = key_of(readings)
            if (stored := self._cache.get(key, len(readings))) is None:
                missing.setdefault(key, _Work(key, [], readings)).entries.append(entry)
            else:
                _fill(entry, readings, stored)
        return list(missing.values())

    def _finish(self, batch: list[_Work], pending: Pending) -> int:
        """Store a batch's results, and return how many items they serve."""
        ends = np.cumsum([len(work.readings) for work in batch])
        finished = {}
        for work, value in zip(batch, np.split(pending(), ends[:-1]), strict=True):
            if not np.isfinite(value if self.forward.wanted.logprob else value[:, :-1]).all():
                raise QKScoreError(
                    f"{work.entries[0].item.place}: a score is not finite in {self.model.dtype}; "
                    "use bfloat16 or float32, and check the checkpoint"
                )
            finished[work.key] = value
            for entry in work.entries:
                _fill(entry, work.readings, value)
        self._cache.put(finished)
        return sum(len(work.entries) for work in batch)


def _windows(sets: Sequence[ItemSet], results: Sequence[Scores]) -> Iterator[list[_Entry]]:
    """All items of all sets, a bounded number at a time, those on one premise side by side."""
    order = sorted(
        ((number, row) for number, (items, _) in enumerate(sets) for row in range(len(items))),
        key=lambda place: sets[place[0]].items[place[1]].premise,
    )
    window: list[_Entry] = []
    size = 0
    for number, row in order:
        items, prompt = sets[number]
        window.append(_Entry(items[row], prompt.passages(items[row]), results[number], row))
        size += sum(len(passage.text) for passage in window[-1].passages)
        if size >= WINDOW_CHARACTERS:
            yield window
            window, size = [], 0
    if window:
        yield window


def _fill(entry: _Entry, readings: Sequence[Reading], value: np.ndarray) -> None:
    count, qk, logprob = len(readings), entry.scores.qk, entry.scores.logprob
    qk[entry.row, ..., :count] = value[:, :-1].T.reshape(*qk.shape[1:3], count)
    logprob[entry.row, :count] = value[:, -1]
    if entry.item.task == "solutions":
        logprob[entry.row, :count] /= [len(one.tokens) - one.answer for one in readings]
