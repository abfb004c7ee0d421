"""Reading a reply in the OpenAI protocol, as a server sends it or a log keeps it."""

from collections.abc import Mapping
from typing import Any

from qkscore.errors import QKScoreError
from qkscore.models.thinking import CLOSE, OPEN

# Values of `finish_reason`. After any other, such as `abort`, the text is not the model's doing.
FINISHED = {"stop", "eos", "eos_token", "stop_sequence", "end_turn"}
CUT_OFF = {"length", "max_tokens", "model_length", "repetition", "content_filter"}
APART = ("reasoning", "reasoning_content")


def reply_of(
    choice: Mapping[str, Any], chat: bool, truncated: bool, opening: str = OPEN
) -> tuple[str, bool]:
    """A choice's text, and whether it is cut off. A refusal is."""
    message, name = (choice.get("message"), "content") if chat else (choice, "text")
    if not isinstance(message, Mapping) or message.keys().isdisjoint((name, *APART)):
        raise QKScoreError(f"its reply has no {name}: {choice!r}")
    truncated = truncated or bool(message.get("refusal"))
    # Servers with a reasoning parser send the thinking apart; it belongs to the text.
    text, thought = _text_of(message, name), _text_of(message, *APART)
    return with_thought(text, thought, truncated, opening), truncated


def with_thought(text: str, thought: str, truncated: bool, opening: str = OPEN) -> str:
    still_thinking = truncated and not text
    return opening + thought + ("" if still_thinking else CLOSE + text) if thought else text


def _text_of(message: Mapping[str, Any], *names: str) -> str:
    """The first of these fields that is filled. Half a character cannot be written to a file."""
    text = next(filter(None, map(message.get, names)), "")
    if not isinstance(text, str):
        raise QKScoreError(f"its reply's {names[0]} is not text: {text!r}")
    return text.encode(errors="replace").decode()
