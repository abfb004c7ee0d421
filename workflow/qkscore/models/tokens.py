"""From passages to token ids and read positions."""

from bisect import bisect_right
from collections.abc import Callable, Sequence
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np

from qkscore.errors import QKScoreError

_PLACEHOLDER = "\ue000"


class Reading(NamedTuple):
    """One candidate's tokens, and the indices of its key, query and first answer token."""

    tokens: np.ndarray
    key: int
    query: int
    answer: int


class Encoded(NamedTuple):
    """Spans are looked up one by one, as only a few are needed and listing them all is slow."""

    tokens: np.ndarray
    span: Callable[[int], Sequence[int] | None]  # a token's characters in the caller's text

    def last_over(self, character: int) -> int:
        index = bisect_right(self._own(), character, key=lambda token: self._span(token)[0]) - 1
        while index >= 0 and (span := self._span(index))[0] == span[1]:
            index -= 1
        if index < 0 or span[1] <= character:
            raise QKScoreError("the tokenizer drops the character at a read position")
        return index

    def reading(self, key: int, query: int, answer: int) -> Reading:
        """Positions from character offsets. An end token that the tokenizer appends is dropped."""
        own = self._own()
        first = bisect_right(own, answer, key=lambda token: self._span(token)[1])
        if first in (0, len(own)):
            raise QKScoreError("the answer has no tokens, or none before it")
        return Reading(self.tokens[: len(own)], self.last_over(key), self.last_over(query), first)

    def _span(self, token: int) -> Sequence[int]:
        return self.span(token) or (0, 0)

    def _own(self) -> range:
        """The tokens up to the text's last."""
        stop = len(self.tokens)
        while stop and not self._span(stop - 1)[1]:
            stop -= 1
        return range(stop)


class Encoder:
    """Encodes text whole. What looks like a special token in users' text stays ordinary text."""

    def __init__(self, tokenizer: Any) -> None:
        if not tokenizer.is_fast:
            raise QKScoreError("the model's tokenizer cannot give character offsets")
        self.tokenizer = tokenizer
        added = tokenizer.added_tokens_decoder.values()
        self.special: list[str] = [token.content for token in added if token.special]

    def plain(self, texts: Sequence[str]) -> list[Encoded]:
        """With the tokenizer's own special tokens around each text."""
        return self._encode(texts, add_special_tokens=True, split_special_tokens=True)

    def chat(self, user: str, reply: str = "") -> Encoded:
        """A user's turn and the start of a reply; spans count through `user + reply`."""
        if not self.tokenizer.chat_template:
            pieces = ["", user, "\n", reply]
            return _without_frame(self.plain(["".join(pieces)]), [0], pieces)
        framed = self.tokenizer.apply_chat_template(
            [{"role": "user", "content": _PLACEHOLDER}],
            tokenize=False,
            add_generation_prompt=True,
            date_string="26 Jul 2024",  # Llama 3 would otherwise write today's
            **({"enable_thinking": False} if reply else {}),
        )
        before, after = framed.split(_PLACEHOLDER)
        if reply and after.rstrip().endswith("<think>"):
            after += "\n</think>\n\n"
        pieces = [before, user, after, reply]
        # The template writes its own BOS. Only text that imitates a special token is kept apart.
        apart = any(token in user + reply for token in self.special)
        texts = pieces if apart else ["".join(pieces)]
        parts = [
            self._encode([text], add_special_tokens=False, split_special_tokens=index % 2 == 1)[0]
            for index, text in enumerate(texts)
        ]
        return _without_frame(parts, [0, *accumulate(map(len, texts))], pieces)

    def _encode(self, texts: Sequence[str], **options: bool) -> list[Encoded]:
        batch = self.tokenizer(list(texts), return_attention_mask=False, verbose=False, **options)
        return [
            Encoded(np.array(ids, np.int32), encoding.token_to_chars)
            for ids, encoding in zip(batch["input_ids"], batch.encodings, strict=True)
        ]


def _without_frame(parts: Sequence[Encoded], starts: list[int], pieces: Sequence[str]) -> Encoded:
    """Join parts that begin at these characters. The template's own text takes up none."""
    before, user, after, _ = map(len, pieces)
    firsts = [0, *accumulate(len(part.tokens) for part in parts)]

    def span(token: int) -> list[int]:
        part = bisect_right(firsts, token) - 1
        ends = parts[part].span(token - firsts[part]) or ()
        places = [max(starts[part] + end - before, 0) for end in ends]
        return [place - min(max(place - user, 0), after) for place in places]

    return Encoded(np.concatenate([part.tokens for part in parts]), span)
