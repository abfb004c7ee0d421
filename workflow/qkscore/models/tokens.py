"""From passages to token ids and read positions."""

from collections.abc import Sequence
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
    tokens: np.ndarray
    spans: np.ndarray  # tokens × 2, in characters of the caller's text

    def last_over(self, character: int) -> int:
        (over,) = np.nonzero((self.spans[:, 0] <= character) & (character < self.spans[:, 1]))
        if not len(over) or character < 0:
            raise QKScoreError("the tokenizer drops the character at a read position")
        return int(over[-1])

    def reading(self, key: int, query: int, answer: int) -> Reading:
        """Positions from character offsets. An end token that the tokenizer appends is dropped."""
        (inside,) = np.nonzero(self.spans[:, 1] > answer)
        if not len(inside) or inside[0] == 0:
            raise QKScoreError("the answer has no tokens, or none before it")
        tokens = self.tokens[: inside[-1] + 1]
        return Reading(tokens, self.last_over(key), self.last_over(query), int(inside[0]))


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
            (whole,) = self.plain(["".join(pieces)])
            return _without_frame(whole, pieces)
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
        tokens, spans, start = [], [], 0
        for index, piece in enumerate(pieces if apart else ["".join(pieces)]):
            (part,) = self._encode(
                [piece], add_special_tokens=False, split_special_tokens=index % 2 == 1
            )
            tokens.append(part.tokens)
            spans.append(part.spans + start)
            start += len(piece)
        return _without_frame(Encoded(np.concatenate(tokens), np.concatenate(spans)), pieces)

    def _encode(self, texts: Sequence[str], **options: bool) -> list[Encoded]:
        batch = self.tokenizer(
            list(texts),
            return_offsets_mapping=True,
            return_attention_mask=False,
            verbose=False,
            **options,
        )
        return [
            Encoded(np.array(ids, np.int32), np.array(offsets, np.int32).reshape(-1, 2))
            for ids, offsets in zip(batch["input_ids"], batch["offset_mapping"], strict=True)
        ]


def _without_frame(encoded: Encoded, pieces: Sequence[str]) -> Encoded:
    """Shrink the template's text before and after the user's turn to nothing, in the spans."""
    before, user, after, _ = map(len, pieces)
    spans = np.maximum(encoded.spans - before, 0)
    return Encoded(encoded.tokens, spans - np.clip(spans - user, 0, after))
