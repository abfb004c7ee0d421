"""Logs of other tools, as rows with our fields beside theirs.

A request that failed has no reply, and is left out. Reading says how many there were.
"""

from ast import literal_eval
from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import pairwise
from typing import Any

from qkscore.completions import CUT_OFF, FINISHED, reply_of, with_thought
from qkscore.errors import QKScoreError, located
from qkscore.items.mapping import Row
from qkscore.items.rows import Rows
from qkscore.progress import notice

FAILED = {"finish_reason": "error"}  # stands for a solution
VERDICTS = {"C": True, "I": False}  # of Inspect's scorers


def read(kind: str, label: str, rows: Rows) -> Rows:
    """`kind` names one of the functions below."""
    readers = {one.__name__: one for one in (batch_output, harness_samples, inspect_samples)}
    try:
        yield from readers[kind](rows)
    except (LookupError, TypeError, AttributeError) as error:
        raise QKScoreError(f"{label}: not laid out as such a log is: {error!r}") from None


def batch_output(rows: Rows) -> Rows:
    """Without `problem`, which comes from the row of another file whose id is the `custom_id`."""
    for place, row in rows:
        match row:
            case {"response": {"status_code": 200, "body": {"choices": [*choices]}}} if choices:
                choices.sort(key=lambda choice: choice.get("index", 0))
                solutions = [_completion(choice, place) for choice in choices]
            case {"response": {"status_code": 200}} if not row.get("error"):
                raise QKScoreError(f"{place}: not a reply of the completions or chat endpoint")
            case _:
                solutions = [FAILED]
        yield place, {"id": row.get("custom_id"), "solutions": solutions}


def harness_samples(rows: Rows) -> Rows:
    """The harness writes each document once for each filter."""
    notice("Such a log does not say which replies were cut off, so all are read as finished.")
    seen = set()
    for place, row in rows:
        match row:
            case {"arguments": {"gen_args_0": {"arg_0": str(prompt), "arg_1": Mapping()}}}:
                pass
            case {"arguments": [[str(prompt), Mapping()], *_]}:  # as older versions write it
                pass
            case _:
                raise QKScoreError(f"{place}: its task generates no text, so it has no solutions")
        if (key := (row["doc_id"], prompt)) not in seen:
            seen.add(key)
            ours = {"id": row["doc_id"], "problem": prompt, "answer": _harness_target(row)}
            texts = (text for request in row["resps"] for text in request)
            replies = [{"text": text, "finish_reason": "stop"} for text in texts]
            yield place, ours | {"solutions": replies, "doc": row["doc"]}


def inspect_samples(rows: Rows) -> Rows:
    """A row for each sample in each epoch."""
    for place, log in rows:
        if log["status"] != "success":
            notice(f"{place}: the run ended as {log['status']!r}, so samples may be missing.")
        for sample in sorted(log.get("samples") or (), key=_in_order):
            yield (
                f"{place}, sample {sample['id']}, epoch {sample['epoch']}",
                {
                    "id": sample["id"],
                    "problem": _asked(sample),
                    "answer": _sole(sample["target"]),
                    "solutions": list(_replies(sample)) or [FAILED],
                    "metadata": sample.get("metadata"),
                },
            )


def _completion(choice: Row, place: str) -> Row:
    if (reason := choice.get("finish_reason")) not in FINISHED | CUT_OFF:
        return FAILED
    with located(place):
        text, truncated = reply_of(choice, "message" in choice, reason in CUT_OFF)
    if not (text or truncated) and choice.get("message", choice).get("content", "") is None:
        return FAILED
    return {"text": text, "finish_reason": "length" if truncated else "stop"}


def _harness_target(row: Row) -> Any:
    """The harness writes a list of accepted answers as text. The document tells which it was."""
    target = row["target"]
    bracketed = isinstance(target, str) and target.startswith("[")
    if bracketed and not any(target in text for text in _texts(row["doc"])):
        with suppress(ValueError, SyntaxError, TypeError, RecursionError):
            target = literal_eval(target)
    return _sole(target) if isinstance(target, list) else row["target"]


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, Mapping | list):
        for inner in value.values() if isinstance(value, Mapping) else value:
            yield from _texts(inner)


def _sole(target: Any) -> Any:
    """Of several accepted answers, none can stand as the reference."""
    if not isinstance(target, list):
        return target
    return target[0] if len(target) == 1 else None


def _in_order(sample: Row) -> tuple[int, str]:
    """As Inspect sorts them. An archive has them as they finished."""
    return sample["epoch"], str(sample["id"]).zfill(20)


def _asked(sample: Row) -> str:
    """What the user says after any examples, and any options, which Inspect keeps apart."""
    said: list[Any] = []
    given = sample["input"]
    turns = [{"role": "user", "content": given}] if isinstance(given, str) else given
    for before, turn in pairwise([{"role": ""}, *turns]):
        if turn["role"] == "user":
            said = [*(said if before["role"] != "assistant" else ()), turn["content"]]
    if any(part["type"] != "text" for one in said if not isinstance(one, str) for part in one):
        raise QKScoreError(f"sample {sample['id']}: its input is more than text")
    options = (f"{chr(65 + n)}) {option}" for n, option in enumerate(sample.get("choices") or ()))
    return "\n".join([*(_part(one, "text", sample) for one in said), *options])


def _replies(sample: Row) -> Iterator[Row]:
    """A sample's one score is that of its first reply."""
    scores = [str(score["value"]) for score in (sample.get("scores") or {}).values()]
    verdict = VERDICTS.get(scores[0]) if len(scores) == 1 else None
    for number, choice in enumerate(() if sample.get("error") else sample["output"]["choices"]):
        cut_off = choice.get("stop_reason") in CUT_OFF or bool(sample.get("limit"))
        if sample["output"].get("error") and not cut_off:
            yield FAILED
            continue
        finished = "stop" if choice.get("stop_reason") in FINISHED else None
        text, thought = (
            _part(choice["message"]["content"], k, sample) for k in ("text", "reasoning")
        )
        yield {
            "text": with_thought(text, thought, cut_off),
            "finish_reason": "length" if cut_off else finished,
            "correct": None if number else verdict,
        }


def _part(content: Any, kind: str, sample: Row) -> str:
    """Content is text, or a list of parts, of which long ones may be kept as attachments."""
    parts = [{"type": "text", "text": content}] if isinstance(content, str) else content
    texts = [part[kind] for part in parts if part["type"] == kind and not part.get("redacted")]
    attached = {f"attachment://{k}": text for k, text in (sample.get("attachments") or {}).items()}
    return "\n".join(attached.get(text, text) for text in texts)
