"""Asking an OpenAI-compatible server for many completions at once."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from multiprocessing.pool import ThreadPool
from textwrap import shorten
from typing import Any, NamedTuple
from urllib.parse import urlsplit

import openai

from qkscore.completions import CUT_OFF, FINISHED
from qkscore.errors import QKScoreError, first_line
from qkscore.generation import Generation, Request
from qkscore.generation.process import LOOPBACK

HEADERS = ("accept", "authorization", "connection", "content-", "host", "user-agent")  # prefixes
SHOWN_CHARACTERS = 600  # of a prompt or a reply, in an error


class Completion(NamedTuple):
    choice: Mapping[str, Any]
    truncated: bool
    tokens: int


class Client:
    """`timeout` is in seconds, for each reply. A server that is `own` was started by this job."""

    def __init__(self, url: str, key: str, retries: int, timeout: float | None, own: bool) -> None:
        self._key, self._retries = key, retries
        self._headers: dict[str, Any] = {"Authorization": f"Bearer {key}" if key else openai.omit}
        # The library makes headers of OPENAI_* variables, which belong with that key alone.
        theirs = key == os.environ.get("OPENAI_API_KEY", "").strip() != ""
        hooks = {"request": [] if theirs else [_drop_other_headers]}
        direct = own or urlsplit(url).hostname in (LOOPBACK, "localhost", "::1")
        self._openai = openai.OpenAI(
            base_url=url,
            api_key=key or "unsent",  # without one, it would take OPENAI_API_KEY
            max_retries=retries,
            timeout=timeout,
            http_client=openai.DefaultHttpxClient(trust_env=not direct, event_hooks=hooks),
        )

    def close(self) -> None:
        self._openai.close()

    def answers(self) -> bool:
        """Whether a server is up. One that refuses to list its models is."""
        impatient = self._openai.with_options(max_retries=0, timeout=10)
        try:
            impatient.get("/models", cast_to=bytes, options={"headers": self._headers})
        except openai.APIConnectionError, openai.InternalServerError:
            return False
        except openai.APIStatusError:
            pass
        return True

    def complete(self, path: str, body: Mapping[str, Any]) -> Completion:
        for _ in range(self._retries + 1):
            reply = self._openai.post(
                path, body=body, cast_to=object, options={"headers": self._headers}
            )
            match reply:
                case {"choices": [{"finish_reason": str(reason)} as choice]} if (
                    reason in FINISHED | CUT_OFF
                ):
                    return Completion(choice, reason in CUT_OFF, _tokens_in(reply))
                case {"choices": [{"finish_reason": reason}]}:
                    fault = f"it keeps ending a reply with the finish_reason {reason!r}"
                case _:
                    fault = f"its reply is not a completion: {reply!r}"
        raise QKScoreError(fault)

    def each(
        self, ask: Callable[[Request], Generation], requests: Sequence[Request], at_once: int
    ) -> Iterator[tuple[Request, Generation]]:
        """After a failure nothing more is asked, but replies under way are collected."""
        failures: list[tuple[Request, Exception]] = []

        def attempt(request: Request) -> tuple[Request, Generation] | None:
            try:
                return None if failures else (request, ask(request))
            except Exception as failure:  # a reply may be malformed in any way
                failures.append((request, failure))
                return None

        # Unlike an executor's, these threads do not hold up an interrupted job until they are done.
        with ThreadPool(max(1, min(at_once, len(requests)))) as pool:
            yield from filter(None, pool.imap_unordered(attempt, requests))
        for request, failure in failures:
            raise QKScoreError(
                f"the server failed: {self._cause(failure)}\n"
                f"The prompt was {shorten(request.prompt, SHOWN_CHARACTERS)!r}.\n"
                "Finished generations are kept; run again to go on."
            )

    def _cause(self, failure: Exception) -> str:
        cause = first_line(failure)
        if (body := str(getattr(failure, "body", None) or "")) not in cause:
            cause = f"{cause} {body}"
        return shorten(cause.replace(self._key, "[key]") if self._key else cause, SHOWN_CHARACTERS)


def _drop_other_headers(request: Any) -> None:
    for name in [name for name in request.headers if not name.startswith(HEADERS)]:
        del request.headers[name]


def _tokens_in(reply: object) -> int:
    match reply:
        case {"usage": {"completion_tokens": int(tokens)}}:
            return tokens
    return 0
