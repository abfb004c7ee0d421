"""From items to scores: encode, look in the store, pack what is missing, and read it."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from qkscore import __version__
from qkscore.errors import QKScoreError, located
from qkscore.hashing import digest
from qkscore.items import Item
from qkscore.models.cache import ScoreCache, arithmetic, key_of
from qkscore.models.forward import ForwardPass
from qkscore.models.loading import Model
from qkscore.models.packing import batches
from qkscore.models.reading import Reading
from qkscore.models.recording import Pending
from qkscore.progress import progress
from qkscore.prompts import Passage, Prompt
from qkscore.scores import Scores
from qkscore.signals import ALWAYS

# Items are read this many characters at a time, beside any examples, which bounds their tokens.
WINDOW_CHARACTERS = 1 << 19
ENCODED_AT_ONCE = 128  # items
CHARACTERS_TO_A_TOKEN = 4


class ItemSet(NamedTuple):
    items: Sequence[Item]
    prompt: Prompt
    signals: tuple[str, ...] = ()  # beside the QK score and the log-probability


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


class Extractor:
    """Scores several sets with one kind of pass."""

    def __init__(
        self, forward: ForwardPass, store: Path | None = None, storing: bool = True
    ) -> None:
        self.forward, self.model = forward, forward.model
        self._cache = ScoreCache(forward, store, storing)

    def __call__(
        self, sets: Sequence[ItemSet], shard: tuple[int, int] = (0, 1), tokens: int = 0
    ) -> list[Scores]:
        """With `shard` (i, n), only every n-th window is scored, to fill the store.

        The whole job's `distinct_tokens` decide if compiling repays. Stored items count too, so
        that a resumed job rounds as the unbroken one would have.
        """
        results = [self._blank(item_set) for item_set in sets]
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

    def _blank(self, item_set: ItemSet) -> Scores:
        items, prompt, further = item_set
        identity, heads, wanted = self.model.identity, self.model.heads, self.forward.wanted
        numbers = [layer.number for layer in heads.layers]
        kind = wanted.record_type(heads)
        shapes = {
            name: kind[name].shape for name in wanted.signals if further and name not in ALWAYS
        }
        meta = {
            "model": self.model.checkpoint.model,
            "revision": identity.pop("revision"),
            "dtype": identity.pop("dtype"),
            "tap": self.model.tap,
            "layers": numbers[: wanted.layers],
            "hidden_layers": [numbers[depth] for depth in wanted.depths if "hidden" in shapes],
            "task": prompt.task,
            "prompt": prompt.record(),
            "prompt_hash": prompt.digest(),
            "items_hash": digest([digest(item.record()) for item in items]),
            "code_hash": arithmetic(),
            "libraries": {"qkscore": __version__, **identity},
            "labelled": sorted(
                {s.labelled for item in items for s in getattr(item, "solutions", ()) if s.labelled}
            ),
        }
        return Scores.blank(items, (wanted.layers, heads.count), meta, shapes)

    def _batches(
        self,
        windows: Iterator[list[_Entry]],
        shard: tuple[int, int],
        advance: Callable[[int], None],
    ) -> Iterator[list[_Work]]:
        for number, window in enumerate(windows):
            missing = self._missing(window) if number % shard[1] == shard[0] else []
            advance(len(window) - sum(len(work.entries) for work in missing))
            inside = self.forward.wanted.inside
            inputs = [[reading.inputs(inside) for reading in work.readings] for work in missing]
            for batch in batches(inputs, self.forward.budget):
                yield [missing[index] for index in batch]

    def _missing(self, window: list[_Entry]) -> list[_Work]:
        """Fill in what the store has, and return the rest."""
        missing: dict[str, _Work] = {}
        posed = [(entry.item, entry.passages) for entry in window]
        chunks = (
            posed[start : start + ENCODED_AT_ONCE]
            for start in range(0, len(posed), ENCODED_AT_ONCE)
        )
        encoded = (readings for chunk in chunks for readings in _encode(self.model, chunk))
        for entry, readings in zip(window, encoded, strict=True):
            key = key_of(readings)
            if (stored := self._cache.get(key)) is None:
                missing.setdefault(key, _Work(key, [], readings)).entries.append(entry)
            else:
                _fill(entry, readings, stored)
        return list(missing.values())

    def _finish(self, batch: list[_Work], pending: Pending) -> int:
        """Store a batch's results, and return how many items they serve."""
        ends = np.cumsum([len(work.readings) for work in batch])
        finished = {}
        for work, value in zip(batch, np.split(pending(), ends[:-1]), strict=True):
            if not all(np.isfinite(value[name]).all() for name in self.forward.wanted.signals):
                raise QKScoreError(
                    f"{work.entries[0].item.place}: a score is not finite in {self.model.dtype}; "
                    "use bfloat16 or float32, and check the checkpoint"
                )
            finished[work.key] = value
            for entry in work.entries:
                _fill(entry, work.readings, value)
        self._cache.put(finished)
        return sum(len(work.entries) for work in batch)


def distinct_tokens(model: Model, item_set: ItemSet) -> int:
    """Estimate them, and refuse an overlong prompt before any model work."""
    if item_set.prompt.chat and not model.encoder.tokenizer.chat_template:
        raise QKScoreError(f"model {model.name!r} has no chat template, so leave 'chat' out for it")
    before, answers, lead = {}, 0, len(item_set.prompt.lead)
    for item in item_set.items:
        passages = item_set.prompt.passages(item)
        before[item.premise] = passages[0].answer - lead
        answers += sum(len(passage.text) - passage.answer for passage in passages)
        # Only text with more bytes than the limit can exceed it.
        longest = max(len(passage.text.encode()) for passage in passages)
        if passages[0].reply or longest + 8 > model.context_length:
            _encode(model, [(item, passages)])
    return (lead + sum(before.values()) + answers) // CHARACTERS_TO_A_TOKEN


def _encode(model: Model, items: Sequence[tuple[Item, list[Passage]]]) -> list[list[Reading]]:
    encoder, limit = model.encoder, model.context_length
    texts = [p.text for _, passages in items for p in passages if not p.reply]
    plain = iter(encoder.plain(texts) if texts else ())
    results = []
    for item, passages in items:
        with located(item.place):
            readings = [
                (
                    encoder.chat(p.text[: p.reply], p.text[p.reply :]) if p.reply else next(plain)
                ).reading(p)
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


def _windows(sets: Sequence[ItemSet], results: Sequence[Scores]) -> Iterator[list[_Entry]]:
    """All items of all sets, a bounded number at a time, those on one premise side by side."""
    order = sorted(
        ((number, row) for number, one in enumerate(sets) for row in range(len(one.items))),
        key=lambda place: sets[place[0]].items[place[1]].premise,
    )
    window: list[_Entry] = []
    size = 0
    for number, row in order:
        items, prompt, _ = sets[number]
        window.append(_Entry(items[row], prompt.passages(items[row]), results[number], row))
        size += sum(len(passage.text) - len(prompt.lead) for passage in window[-1].passages)
        if size >= WINDOW_CHARACTERS:
            yield window
            window, size = [], 0
    if window:
        yield window


def _fill(entry: _Entry, readings: Sequence[Reading], records: np.ndarray) -> None:
    scores, count = entry.scores, len(readings)
    for name in scores.signal_names & set(records.dtype.names or ()):
        scores.by_candidate(name)[entry.row, :count] = records[name]
    if entry.item.task == "solutions":
        scores.logprob[entry.row, :count] /= [len(one.tokens) - one.answer for one in readings]
