"""Generation through any OpenAI-compatible server, which is given text and returns text."""

import logging
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from functools import partial
from typing import Any
from urllib.parse import urlsplit

import openai

from qkscore.completions import reply_of
from qkscore.errors import QKScoreError
from qkscore.generation import Generation, Request, Sampling, seed_of
from qkscore.generation.client import Client, Completion
from qkscore.generation.process import LOOPBACK, free_port, serving
from qkscore.generation.server_options import words_that_count
from qkscore.hashing import digest
from qkscore.models.checkpoints import Checkpoint
from qkscore.models.thinking import CLOSE, OPEN

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Server:
    """A model's `server` config entry."""

    url: str = f"http://{LOOPBACK}:{{port}}/v1"
    command: Sequence[str] = ()  # may use {model}, {folder}, {adapter}, {revision} and {port}
    model: str | None = None  # its name on the server
    key_variable: str | None = None  # no key is sent unless this names one
    concurrency: int = 32
    retries: int = 5
    timeout_s: float = 1800  # for the server to start, and for each reply
    extra: Mapping[str, Any] = field(default_factory=dict)  # further fields; None leaves one out

    def __post_init__(self) -> None:
        try:
            _ = urlsplit(self.url.replace("{port}", "0")).port
        except ValueError as error:
            raise QKScoreError(f"the server's url {self.url!r} cannot be read: {error}") from None
        if "{port}" in self.url and not self.uses("port"):
            raise QKScoreError(
                f"the server is expected at {self.url}, but no command gives it {{port}}; "
                "use {port} in its command, or give the url where it answers"
            )

    def uses(self, name: str) -> bool:
        return any(f"{{{name}}}" in word for word in self.command)


class ServerBackend:
    """`model` is only a name if it is hosted.

    `opening` is the start of a reply that its chat template writes, or None if that is not known.
    """

    def __init__(self, server: Server, model: Checkpoint | str, opening: str | None) -> None:
        self.server, self._opening = server, opening
        self._hosted = isinstance(model, str)
        self._names = _names_of(model)
        self._refused: set[str] = set()  # fields that the server has said it does not take
        self._key = os.environ.get(server.key_variable, "").strip() if server.key_variable else ""
        if server.key_variable and not self._key:
            raise QKScoreError(f"the server's key is missing: set {server.key_variable}")
        if self._names["adapter"] and server.uses("folder") and not server.uses("adapter"):
            raise QKScoreError(
                f"{self._names['model']} has an adapter, which the server would not get: "
                "{folder} holds only the base weights, so use {adapter} in its command too"
            )

    @property
    def identity(self) -> dict[str, object]:
        server = self.server
        identity: dict[str, object] = {"served": server.model, "extra": dict(server.extra)}
        if self._hosted:
            host = digest(urlsplit(server.url).hostname, urlsplit(server.url).path.rstrip("/"))
            return identity | {"id": self._names["model"], "host": host}
        if server.command:
            identity["command"] = digest(words_that_count(server.command))
        return identity | {"revision": self._names["revision"]}

    @property
    def further_settings(self) -> dict[str, object]:
        # The protocol has no field for the first two.
        unset = ["top_k", "repetition_penalty", *sorted(self._refused - {"max_tokens"})]
        return dict.fromkeys(unset, "as in extra, or the server's")

    def prompt(self, request: Request) -> object:
        return request.prompt, request.chat

    def released_identities(self) -> list[dict[str, object]]:
        return [
            {
                "served": self.server.model or self._names["model"],
                "revision": self._names["revision"],
                "server": digest(self.server.url, self.server.command),
                "extra": dict(self.server.extra),
            }
        ]

    def with_opening(self, request: Request, generation: Generation) -> Generation:
        """A template that opens the thinking itself leaves the reply without its opening tag."""
        text = generation.text
        # A finished reply with no closing tag is from a server that hides or forbids thinking.
        opened = self._opening != "" if CLOSE in text else self._opening and generation.truncated
        if request.chat and opened and OPEN not in text.partition(CLOSE)[0]:
            return generation._replace(text=f"{OPEN}\n{text}")
        return generation

    def write(
        self, requests: Sequence[Request], sampling: Sampling
    ) -> Iterator[tuple[Request, Generation]]:
        server, names = self.server, self._names | {"port": str(free_port())}
        url, command = _fill(server.url, names), [_fill(word, names) for word in server.command]
        client = Client(url, self._key, server.retries, server.timeout_s, own=bool(command))
        with closing(client), ExitStack() as stack:
            if command:
                stack.enter_context(serving(command, {}, url, client.answers, server.timeout_s))
            ask = partial(self._ask, client, sampling)
            yield from client.each(ask, requests, server.concurrency)

    def _ask(self, client: Client, sampling: Sampling, request: Request) -> Generation:
        choice, truncated, tokens = self._complete(client, sampling, request)
        text, truncated = reply_of(choice, request.chat, truncated, self._opening or OPEN)
        return self.with_opening(request, Generation(text, truncated, tokens))

    def _complete(self, client: Client, sampling: Sampling, request: Request) -> Completion:
        """Hosted reasoning models have another name for `max_tokens`, and sample as they choose."""
        path = "/chat/completions" if request.chat else "/completions"
        optional = {"max_tokens", *(("temperature", "top_p", "seed") if self._hosted else ())}
        while True:
            body = self._body(request, sampling)
            try:
                return client.complete(path, body)
            except openai.BadRequestError as error:
                unsupported = error.code in ("unsupported_parameter", "unsupported_value")
                ours = optional & body.keys() - self.server.extra.keys()
                if not (unsupported and error.param and error.param in ours):
                    raise
                if error.param not in self._refused | {"max_tokens"}:
                    log.warning("%s takes no %s, and uses its own.", body["model"], error.param)
                self._refused = self._refused | {error.param}

    def _body(self, request: Request, sampling: Sampling) -> dict[str, Any]:
        turn = {"role": "user", "content": request.prompt}
        refused = self._refused
        body = {
            "model": _fill(self.server.model or "{model}", self._names),
            **({"messages": [turn]} if request.chat else {"prompt": request.prompt}),
            "max_tokens": sampling.max_tokens,
            "max_completion_tokens": sampling.max_tokens if "max_tokens" in refused else None,
            "temperature": sampling.temperature,
            "top_p": sampling.top_p,
            "seed": seed_of(request, sampling),
            **dict.fromkeys(refused),
            **self.server.extra,
        }
        return {name: value for name, value in body.items() if value is not None}


def _names_of(model: Checkpoint | str) -> dict[str, str]:
    if isinstance(model, str):
        return {"model": model, "revision": "", "folder": "", "adapter": ""}
    folders = {"folder": str(model.folder), "adapter": str(model.adapter or "")}
    return {"model": model.model, "revision": model.revision, **folders}


def _fill(word: str, names: Mapping[str, str]) -> str:
    return re.sub(r"\{(\w+)\}", lambda match: names.get(match[1], match[0]), word)
