"""Generation through an OpenAI-compatible server, which may be started for the job."""

import os
import re
import socket
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any

import openai
import psutil

from qkscore.errors import QKScoreError, first_line
from qkscore.generation import Generation, Request, Sampling, seed_of
from qkscore.hashing import digest


@dataclass(frozen=True)
class Server:
    """A model's `server` config entry."""

    url: str = "http://127.0.0.1:{port}/v1"
    command: Sequence[str] = ()  # may use {model}, {folder}, {revision} and {port}
    model: str | None = None  # its name on the server
    key_variable: str | None = None  # no key is sent unless this names one
    concurrency: int = 32
    retries: int = 5
    timeout_s: float = 1800  # for the server to start, and for each reply
    extra: Mapping[str, Any] = field(default_factory=dict)  # further fields of each request


class ServerBackend:
    # The protocol has no field for these, so only `extra` or the server's own options set them.
    further_settings = dict.fromkeys(
        ("top_k", "repetition_penalty"), "as in extra, or the server's"
    )

    def __init__(self, server: Server, model: str, revision: str = "", folder: str = "") -> None:
        self.server = server
        self._names = {"model": model, "revision": revision, "folder": folder}
        self._key = os.environ.get(server.key_variable, "").strip() if server.key_variable else ""
        if server.key_variable and not self._key:
            raise QKScoreError(f"the server's key is missing: set {server.key_variable}")

    @property
    def identity(self) -> dict[str, object]:
        return {
            "served": self.server.model or self._names["model"],
            "revision": self._names["revision"],
            "server": digest(self.server.url, self.server.command),
            "extra": dict(self.server.extra),
        }

    def prompt(self, request: Request) -> object:
        return request.prompt, request.chat

    def write(
        self, requests: Sequence[Request], sampling: Sampling
    ) -> Iterator[tuple[Request, Generation]]:
        failure = None
        with self._client() as client:
            pool = ThreadPoolExecutor(self.server.concurrency)
            try:
                pending = {pool.submit(self._ask, client, r, sampling): r for r in requests}
                for future in as_completed(pending):
                    if future.exception() is None:
                        if generation := future.result():
                            yield pending[future], generation
                    elif failure is None:
                        # Replies under way are still collected, and so kept.
                        failure, self._failed = future.exception(), True
            finally:
                pool.shutdown(wait=False, cancel_futures=True)
        if failure:
            cause = f"{first_line(failure)} {getattr(failure, 'body', None) or ''}".strip()
            raise QKScoreError(
                f"the server for {self._names['model']} failed: "
                f"{cause.replace(self._key, '[key]') if self._key else cause}\n"
                "Finished generations are kept; run again to go on."
            )

    def _ask(
        self, client: openai.OpenAI, request: Request, sampling: Sampling
    ) -> Generation | None:
        if self._failed:
            return None
        body = {
            "model": _fill(self.server.model or "{model}", self._names),
            "max_tokens": sampling.max_tokens,
            "temperature": sampling.temperature,
            "top_p": sampling.top_p,
            "seed": seed_of(request, sampling),
            **self.server.extra,
        }
        if request.chat:
            path, body["messages"] = (
                "/chat/completions",
                [{"role": "user", "content": request.prompt}],
            )
        else:
            path, body["prompt"] = "/completions", request.prompt
        reply: Any = client.post(path, body=body, cast_to=object)
        choice = reply["choices"][0]
        message = choice.get("message", {})
        text = (message.get("content") if request.chat else choice["text"]) or ""
        # Servers with a reasoning parser send the thinking apart; it belongs to the text.
        if thought := message.get("reasoning") or message.get("reasoning_content"):
            text = f"<think>{thought}" + (f"</think>{text}" if text else "")
        tokens = (reply.get("usage") or {}).get("completion_tokens", 0)
        return Generation(text, choice["finish_reason"] == "length", tokens)

    @contextmanager
    def _client(self) -> Iterator[openai.OpenAI]:
        self._failed = False
        names = self._names | {"port": str(_free_port())}
        client = openai.OpenAI(
            base_url=_fill(self.server.url, names),
            api_key=self._key or "none",
            max_retries=self.server.retries,
            timeout=self.server.timeout_s,
        )
        with client:
            if not self.server.command:
                yield client
                return
            command = [_fill(word, names) for word in self.server.command]
            with _running(command) as process:
                self._wait_for(client, process)
                yield client

    def _wait_for(self, client: openai.OpenAI, process: subprocess.Popen[bytes]) -> None:
        deadline = time.monotonic() + self.server.timeout_s
        while process.poll() is None:
            with suppress(openai.APIConnectionError, openai.InternalServerError):
                with suppress(openai.NotFoundError, openai.AuthenticationError):
                    client.with_options(max_retries=0, timeout=10).models.list()
                return
            if time.monotonic() > deadline:
                raise QKScoreError(f"the server was not ready after {self.server.timeout_s:g} s")
            time.sleep(0.2)
        raise QKScoreError(
            f"the server stopped with status {process.returncode} before it was ready"
        )


@contextmanager
def _running(command: list[str]) -> Iterator[subprocess.Popen[bytes]]:
    """Start a server in our process group, so that whatever kills the job kills it too."""
    try:
        process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=sys.__stderr__)
    except OSError as error:
        raise QKScoreError(f"cannot start the server {command[0]!r}: {error.strerror}") from None
    try:
        yield process
    finally:
        with suppress(psutil.NoSuchProcess):
            if process.poll() is None:
                parent = psutil.Process(process.pid)
                family = [parent, *parent.children(recursive=True)]
                parent.terminate()
                psutil.wait_procs([parent], timeout=30)
                for member in family:
                    with suppress(psutil.NoSuchProcess):
                        member.kill()
        process.wait()


def _free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


def _fill(word: str, names: Mapping[str, str]) -> str:
    return re.sub(r"\{(\w+)\}", lambda match: names.get(match[1], match[0]), word)
