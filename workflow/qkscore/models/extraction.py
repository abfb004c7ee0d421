"""From items to scores: encode, look in the store, pack what is missing, and read it."""

import os
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import NamedTuple

import numpy as np

from qkscore import __version__
from qkscore.errors import QKScoreError, located
from qkscore.hashing import code_digest, digest
from qkscore.items import Item
from qkscore.items.parsing import ItemSource, read_items
from qkscore.models import SCORING_CODE
from qkscore.models.checkpoints import Checkpoint
from qkscore.models.forward import ForwardPass, Pending
from qkscore.models.fusion import fused, repays
from qkscore.models.loading import Model
from qkscore.models.packing import batches
from qkscore.models.tokens import Reading
from qkscore.progress import progress
from qkscore.prompts import Passage, Prompt
from qkscore.scores import Scores
from qkscore.store import Store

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
    model: str | os.PathLike[str],
    task: str,
    items: ItemSource,
    *,
    prompt: str | Path | None = None,
    revision: str | None = None,
    dtype: str = "auto",
    tap: str = "projection",
    device: str = "auto",
    budget: int | None = None,
    store: str | os.PathLike[str] | None = None,
) -> Scores:
    """Score every candidate of `items` (a file, or dicts) with every head of `model`."""
    item_set = ItemSet(read_items(items, task), Prompt.load(task, prompt))
    root = Path(store) if store else None
    loaded = Model(Checkpoint.resolve(model, revision, root), dtype=dtype, tap=tap, device=device)
    return Extractor(ForwardPass(loaded, budget), root)([item_set])[0]


class Extractor:
    """Scores several sets in one pass, so that prompts share prefixes across them too.

    `passes` is how often this process will read such sets, which decides if compiling repays.
    """

    def __init__(self, reader: ForwardPass, store: Path | None = None, passes: int = 1) -> None:
        self.reader, self.model, self._passes = reader, reader.model, passes
        self._code = code_digest(*SCORING_CODE)
        context = [self.model.identity, self.model.heads.tap, self._code, reader.silenced]
        self._store = Store("scores", [*context, reader.shape, self.model.truncated], store)

    def __call__(self, sets: Sequence[ItemSet], shard: tuple[int, int] = (0, 1)) -> list[Scores]:
        """With `shard` (i, n), only every n-th window is scored, to fill the store."""
        # Stored items count too, so that a resumed job rounds as the unbroken one would have.
        fuse = repays(self.model, self._passes * sum(map(self._survey, sets)))
        results = [self._blank(*item_set) for item_set in sets]
        total = sum(map(len, results))
        # A GPU always has the next batch queued, so that it never waits for Python.
        ahead = 1 if self.model.device.startswith("cuda") else 0
        started: deque[tuple[list[_Work], Pending]] = deque()
        with progress(f"Scoring with {Path(self.model.checkpoint.model).name}", total) as advance:
            for batch in self._batches(_windows(sets, results), shard, advance):
                with fused(self.model) if fuse else nullcontext():
                    pending = self.reader.start([r for work in batch for r in work.readings])
                started.append((batch, pending))
                if len(started) > ahead:
                    advance(self._finish(*started.popleft()))
            if started:
                advance(self._finish(*started.popleft()))
        return results

    def _blank(self, items: Sequence[Item], prompt: Prompt) -> Scores:
        identity = self.model.identity
        meta = {
            "model": self.model.checkpoint.model,
            "revision": identity.pop("revision"),
            "dtype": identity.pop("dtype"),
            "tap": self.model.heads.tap,
            "task": prompt.task,
            "prompt": prompt.record(),
            "prompt_hash": digest(prompt.template, prompt.answers),
            "items_hash": digest([digest(item.record()) for item in items]),
            "code_hash": self._code,
            "libraries": {"qkscore": __version__, **identity},
            "labelled": sorted(
                {s.labelled for item in items for s in getattr(item, "solutions", ()) if s.labelled}
            ),
        }
        return Scores.blank(items, self.reader.shape, meta)

    def _survey(self, item_set: ItemSet) -> int:
        """Estimate the distinct tokens, and refuse an overlong prompt before any model work."""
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
            inputs = [list(map(self.reader.inputs, work.readings)) for work in missing]
            for batch in batches(inputs, self.reader.budget):
                yield [missing[index] for index in batch]

    def _missing(self, window: list[_Entry]) -> list[_Work]:
        """Fill in what the store has, and encode the rest."""
        missing: dict[str, list[_Entry]] = {}
        for entry in window:
            key = digest(entry.item.task, entry.passages)
            if (stored := self._store.get(key)) is None:
                missing.setdefault(key, []).append(entry)
            else:
                _fill(entry, np.frombuffer(stored, "<f4"))
        firsts = [(same[0].item, same[0].passages) for same in missing.values()]
        return list(map(_Work, missing, missing.values(), self._encode(firsts) if firsts else ()))

    def _finish(self, batch: list[_Work], pending: Pending) -> int:
        """Store a batch's results, and return how many items they serve."""
        ends = np.cumsum([len(work.readings) for work in batch])
        finished = {}
        for work, value in zip(batch, np.split(pending(), ends[:-1]), strict=True):
            item = work.entries[0].item
            if not np.isfinite(value[:, :-1] if self.model.truncated else value).all():
                raise QKScoreError(
                    f"{item.place}: a score is not finite in {self.model.dtype}; "
                    "use bfloat16 or float32, and check the checkpoint"
                )
            if item.task == "solutions":
                value[:, -1] /= [len(reading.tokens) - reading.answer for reading in work.readings]
            finished[work.key] = value.astype("<f4").tobytes()
            for entry in work.entries:
                _fill(entry, value)
        self._store.put(finished)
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


def _fill(entry: _Entry, value: np.ndarray) -> None:
    count, qk = len(entry.passages), entry.scores.qk
    value = value.reshape(count, -1)
    qk[entry.row, ..., :count] = value[:, :-1].T.reshape(*qk.shape[1:3], count)
    entry.scores.logprob[entry.row, :count] = value[:, -1]
