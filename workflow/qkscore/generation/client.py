"""Asking an OpenAI-compatible server for many completions at once."""

import subprocess
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import suppress
from typing import Any, NamedTuple
from urllib.parse import urlsplit

import openai

from qkscore.errors import QKScoreError, first_line
from qkscore.generation import Generation, Request
from qkscore.generation.process import LOOPBACK

# Values of `finish_reason`. After any other, such as `abort`, the text is not the model's doing.
FINISHED = {"stop", "eos", "eos_token", "stop_sequence"}
CUT_OFF = {"length", "repetition", "content_filter"}


class Completion(NamedTuple):
    choice: Mapping[str, Any]
    truncated: bool
    tokens: int


class Client:
    """`timeout` is in seconds, for each reply. A server that is `own` was started by this job."""

    def __init__(self, url: str, key: str, retries: int, timeout: float | None, own: bool) -> None:
        self._key, self._retries = key, retries
        self._headers: dict[str, Any] = {} if key else {"Authorization": openai.omit}
        direct = own or urlsplit(url).hostname in (LOOPBACK, "localhost", "::1")
        self._openai = openai.OpenAI(
            base_url=url,
            api_key=key or "unsent",  # without one, it would take OPENAI_API_KEY
            max_retries=retries,
            timeout=timeout,
            http_client=openai.DefaultHttpxClient(trust_env=not direct),
        )

    def close(self) -> None:
        self._openai.close()

    def wait_for(self, process: subprocess.Popen[bytes], seconds: float) -> None:
        deadline = time.monotonic() + seconds
        impatient = self._openai.with_options(max_retries=0, timeout=10)
        while process.poll() is None:
            with suppress(openai.APIConnectionError, openai.InternalServerError):
                with suppress(openai.NotFoundError, openai.AuthenticationError):
                    impatient.get("/models", cast_to=object, options={"headers": self._headers})
                return
            if time.monotonic() > deadline:
                raise QKScoreError(f"the server was not ready after {seconds:g} s")
            time.sleep(0.2)
        raise QKScoreError(
            f"the server stopped with status {process.returncode} before it was ready; "
            "its own messages are above"
        )

    def complete(self, path: str, body: Mapping[str, Any]) -> Completion:
        for _ in range(self._retries + 1):
            reply: Any = self._openai.post(
                path, body=body, cast_to=object, options={"headers": self._headers}
            )
            choice = reply["choices"][0]
            if (reason := choice.get("finish_reason")) in FINISHED | CUT_OFF:
                tokens = (reply.get("usage") or {}).get("completion_tokens", 0)
                return Completion(choice, reason in CUT_OFF, tokens)
        raise QKScoreError(f"it keeps ending a reply with the finish_reason {reason!r}")

    def each(
        self, ask: Callable[[Request], Generation], requests: Sequence[Request], at_once: int
    ) -> Iterator[tuple[Request, Generation]]:
        """After a failure nothing more is asked, but replies under way are collected."""
        failures: list[Exception] = []

        def attempt(request: Request) -> Generation | None:
            try:
                return None if failures else ask(request)
            except Exception as failure:  # a reply may be malformed in any way
                failures.append(failure)
                return None

        pool = ThreadPoolExecutor(at_once)
        try:
            pending = {pool.submit(attempt, request): request for request in requests}
            for future in as_completed(pending):
                if generation := future.result():
                    yield pending[future], generation
        finally:
            pool.shutdown(wait=False, cancel_futures=True)
        for failure in failures:
            cause = f"{first_line(failure)} {getattr(failure, 'body', None) or ''}".strip()
            raise QKScoreError(
                f"the server failed: {cause.replace(self._key, '[key]') if self._key else cause}\n"
                "Finished generations are kept; run again to go on."
            )
