"""From passages to token ids and read positions, and from generated ids to text."""

import json
from bisect import bisect_right
from collections.abc import Callable, Sequence
from datetime import datetime
from functools import cache
from itertools import accumulate
from pathlib import Path
from types import SimpleNamespace
from typing import Any, NamedTuple
from unittest.mock import patch

import numpy as np
from jinja2 import TemplateError
from tokenizers import Tokenizer
from transformers.utils import cached_file, chat_template_utils

from qkscore.errors import QKScoreError
from qkscore.files import read_json
from qkscore.models import thinking
from qkscore.models.reading import Reading
from qkscore.prompts import Passage

_PLACEHOLDER = "\ue000"
_ROUND_TRIP = "Who are you?\nAnswer: A, or 12."
_THINKING = (thinking.OPEN, thinking.CLOSE)
TODAY = datetime(2024, 7, 26)  # for templates that write the date; Llama 3's own default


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

    def reading(self, passage: Passage) -> Reading:
        """Positions from character offsets. An end token that the tokenizer appends is dropped."""
        text = self._own()
        answer, first = (
            bisect_right(text, start, key=lambda token: self._span(token)[1])
            for start in (passage.answer, passage.first or 0)
        )
        if answer in (0, len(text)):
            raise QKScoreError("the answer has no tokens, or none before it")
        key, query, last = map(self.last_over, (passage.key, passage.query, passage.last))
        # The text's first token is drawn from no logits.
        first = max(1, last if passage.first is None else first)
        return Reading(self.tokens[: len(text)], key, query, answer, first, max(first, last))

    def open_ended(self) -> np.ndarray:
        """Without an end token that the tokenizer appends, so that a model can write on."""
        return self.tokens[: len(self._own()) or 1]

    def _span(self, token: int) -> Sequence[int]:
        return self.span(token) or (0, 0)

    def _own(self) -> range:
        """The tokens up to the text's last."""
        stop = len(self.tokens)
        while stop and not self._span(stop - 1)[1]:
            stop -= 1
        return range(stop)


class Encoder:
    """Encodes text whole. What looks like a special token in users' text stays ordinary text.

    It takes `tokenizer` over. `vocabulary` is the number of tokens that the model has.
    """

    def __init__(self, tokenizer: Any, vocabulary: int | None = None) -> None:
        if not getattr(tokenizer, "is_fast", False):
            raise QKScoreError("it cannot give character offsets")
        self.tokenizer, self._vocabulary = tokenizer, vocabulary
        self._core: Tokenizer = tokenizer.backend_tokenizer
        added = self._core.get_added_tokens_decoder()
        self.thinking = thinking.marks_among({token.content for token in added.values()})
        special = {number: token.content for number, token in added.items() if token.special}
        if tokenizer.vocab_size <= len(special):
            raise QKScoreError("it has no tokenizer files")
        mended = self._restore_bos() | self._restore_template() | self._keep_thinking(special)
        self._special = {n: text for n, text in special.items() if text not in _THINKING}
        self._core.no_padding()
        self._core.no_truncation()
        self._frame = cache(self._render_frame)
        appends = self._core.encode("a").special_tokens_mask[-1]
        other_marks = self.thinking not in (None, thinking.KNOWN[0])
        # Whether prompts or replies differ from what the tokenizer gives as transformers loads it.
        self.corrected = bool(mended or appends or other_marks)
        back = self.text(self.prompt(_ROUND_TRIP, chat=False).tolist())
        if back.lstrip() != _ROUND_TRIP:
            raise QKScoreError(f"it turns {_ROUND_TRIP!r} into {back!r}")

    @property
    def bos(self) -> str | None:
        """The token that opens every plain prompt, if there is one."""
        encoding = self._core.encode("a")
        return encoding.tokens[0] if encoding.special_tokens_mask[0] else None

    def plain(self, texts: Sequence[str]) -> list[Encoded]:
        """With the tokenizer's own special tokens around each text."""
        return self._encode(texts, around=True, as_text=True)

    def chat(self, user: str, reply: str = "") -> Encoded:
        """A user's turn and the start of a reply; spans count through `user + reply`."""
        if not self.tokenizer.chat_template:
            pieces = ["", user, "\n", reply]
            return _without_frame(self.plain(["".join(pieces)]), [0], pieces)
        before, after = self._frame(not reply)
        pieces = [before, user, after, reply]
        # The template writes its own BOS. Only text that imitates a special token is kept apart.
        apart = any(token in user + reply for token in self._special.values())
        texts = pieces if apart else ["".join(pieces)]
        parts = [
            self._encode([text], around=False, as_text=index % 2 == 1)[0]
            for index, text in enumerate(texts)
        ]
        return _without_frame(parts, [0, *accumulate(map(len, texts))], pieces)

    def prompt(self, text: str, chat: bool) -> np.ndarray:
        """What a model is given to write on from: a user's turn, or plain text."""
        if not (chat and self.tokenizer.chat_template):
            return self.plain([text + "\n" if chat else text])[0].open_ended()
        # The template may trim or quote the text.
        (before, after), whole = self._frame(True), self._render(text, think=True)
        if not (whole.startswith(before) and whole.endswith(after)):
            raise QKScoreError(f"the chat template changes its form for the text {text[:80]!r}")
        return self.chat(whole[len(before) : len(whole) - len(after)]).tokens

    def text(self, tokens: Sequence[int], chat: bool = False) -> str:
        """What a model wrote, without special tokens, and with its thinking between our tags."""
        text: str = self._core.decode(tokens, skip_special_tokens=False)
        if marks := self.thinking:
            text = text.replace(marks.closing, thinking.CLOSE).replace(marks.opening, thinking.OPEN)
        for token in self._special.keys() & tokens:
            text = text.replace(self._special[token], "")
        # A template that opens the thinking itself leaves the reply without its opening tag.
        if chat and self.tokenizer.chat_template and self._opens_thinking(self._frame(True)[1]):
            return f"{thinking.OPEN}\n{text}"
        return text

    def _render(self, user: str, think: bool) -> str:
        # A template's `strftime_now` reads this clock, and no argument can replace it.
        with patch.object(chat_template_utils, "datetime", SimpleNamespace(now=lambda: TODAY)):
            try:
                rendered: str = self.tokenizer.apply_chat_template(
                    [{"role": "user", "content": user}],
                    tokenize=False,
                    add_generation_prompt=True,
                    date_string=TODAY.strftime("%d %b %Y"),
                    **({} if think else {"enable_thinking": False}),
                )
            except TemplateError as error:
                raise QKScoreError(f"the model's chat template fails: {error}") from None
        return rendered

    def _render_frame(self, think: bool) -> tuple[str, str]:
        """What the chat template writes before a user's text, and after it."""
        framed = self._render(_PLACEHOLDER, think)
        if framed.count(_PLACEHOLDER) != 1:
            raise QKScoreError("the model's chat template does not write the user's text once")
        before, after = framed.split(_PLACEHOLDER)
        if not think and self._opens_thinking(after):
            after += f"\n{(self.thinking or thinking.KNOWN[0]).closing}\n\n"
        return before, after

    def _opens_thinking(self, text: str) -> bool:
        return text.rstrip().endswith((self.thinking or thinking.KNOWN[0]).opening)

    def _restore_bos(self) -> bool:
        """transformers 5 ignores `add_bos_token` wherever there is a tokenizer.json."""
        lost = bool(self._file("tokenizer_config.json").get("add_bos_token") and not self.bos)
        if lost:
            self.tokenizer.add_bos_token = True
        return lost

    def _restore_template(self) -> bool:
        """Some multimodal checkpoints keep it only for their processor."""
        if self.tokenizer.chat_template:
            return False
        self.tokenizer.chat_template = self._file("chat_template.json").get("chat_template")
        return bool(self.tokenizer.chat_template)

    def _file(self, name: str) -> dict[str, Any]:
        """A JSON file from where the tokenizer was loaded, or nothing if it is not there."""
        try:
            path = cached_file(self.tokenizer.name_or_path, name, local_files_only=True)
        except OSError, ValueError:
            return {}
        return dict(read_json(Path(path))) if path else {}

    def _keep_thinking(self, special: dict[int, str]) -> bool:
        """Thinking tags are text that a model writes, and must be read back as its own tokens."""
        if hidden := any(text in _THINKING for text in special.values()):
            record = json.loads(self._core.to_str())
            for token in record["added_tokens"]:
                token["special"] &= token["content"] not in _THINKING
            self._core = Tokenizer.from_str(json.dumps(record))
        return hidden

    def _encode(self, texts: Sequence[str], around: bool, as_text: bool) -> list[Encoded]:
        self._core.encode_special_tokens = as_text
        encodings = self._core.encode_batch(texts, add_special_tokens=around)
        encoded = [Encoded(np.array(e.ids, np.int32), e.token_to_chars) for e in encodings]
        highest = max(int(one.tokens.max(initial=0)) for one in encoded)
        if self._vocabulary and highest >= self._vocabulary:
            raise QKScoreError(
                f"the token {self._core.id_to_token(highest)!r} is number {highest:,}, and the "
                f"model has {self._vocabulary:,}; it was added without resizing the embeddings"
            )
        return encoded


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
