"""The marks around a model's thinking. Generated text always has `<think>` and `</think>`."""

from collections.abc import Container
from typing import NamedTuple

OPEN, CLOSE = "<think>", "</think>"


class Marks(NamedTuple):
    token: str  # having this, a tokenizer has these marks
    opening: str
    closing: str


KNOWN = (
    Marks(CLOSE, OPEN, CLOSE),
    Marks("[/THINK]", "[THINK]", "[/THINK]"),
    Marks("</seed:think>", "<seed:think>", "</seed:think>"),
    Marks("<channel|>", "<|channel>thought", "<channel|>"),
    Marks(
        "<|channel|>",
        "<|channel|>analysis<|message|>",
        "<|end|><|start|>assistant<|channel|>final<|message|>",
    ),
)


def marks_among(tokens: Container[str]) -> Marks | None:
    return next((marks for marks in KNOWN if marks.token in tokens), None)
