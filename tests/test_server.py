"""Generation through a real server on loopback, and through one that misbehaves."""

import http.server
import json
import sys
import threading

import psutil
import pytest

from qkscore import QKScoreError
from qkscore.generation import Request, Sampling
from qkscore.generation.backends import open_generator

SERVE = [
    sys.executable,
    "-m",
    "transformers.cli.transformers",
    "serve",
    "{folder}",
    "--host",
    "127.0.0.1",
    "--port",
    "{port}",
]


def servers():
    alive = (p for p in psutil.Process().children() if p.status() != psutil.STATUS_ZOMBIE)
    return [process for process in alive if "serve" in process.cmdline()]


def test_a_server_is_started_dies_midway_and_is_started_again(checkpoint, monkeypatch):
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    model = {"name": "tiny", "checkpoint": checkpoint()}
    write = open_generator(model | {"server": {"command": SERVE, "concurrency": 1, "retries": 1}})
    requests = [Request(f"Polly is {n}", chat=n % 2 == 0) for n in range(8)]
    real, asked = write.backend.write, []

    def fragile(requests, sampling):
        asked.append(len(requests))
        for count, pair in enumerate(real(requests, sampling), 1):
            if count == 3 and len(asked) == 1:
                servers()[0].kill()
            yield pair

    write.backend.write = fragile
    with pytest.raises(QKScoreError, match="Finished generations are kept"):
        write(requests, Sampling(6))
    served = write(requests, Sampling(6))
    assert asked[1] <= 5
    assert not servers()
    local = open_generator(model)(requests, Sampling(6))
    assert [g.text.strip()[:2] for g in served[1::2]] == [g.text.strip()[:2] for g in local[1::2]]
    assert [g.truncated for g in served] == [g.truncated for g in local]


def test_a_server_that_cannot_start_is_reported(checkpoint):
    server = {"command": [sys.executable, "-c", "raise SystemExit(3)"]}
    with pytest.raises(QKScoreError, match="stopped with status 3"):
        open_generator({"name": "", "checkpoint": checkpoint(), "server": server})(
            [Request("a", True)], Sampling(1)
        )


@pytest.fixture
def hosted(monkeypatch):
    """A writer for a server that gives the listed replies, and the requests that it got."""
    replies, got = [], []

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            got.append(
                (
                    self.headers["Authorization"],
                    json.loads(self.rfile.read(int(self.headers["Content-Length"]))),
                )
            )
            status, body = replies.pop(0)
            self.send_response(status)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(json.dumps(body).encode())

    monkeypatch.setenv("MY_KEY", "s3cret")
    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        entry = {
            "url": f"http://127.0.0.1:{server.server_port}/v1",
            "key_variable": "MY_KEY",
            "retries": 1,
        }
        yield open_generator({"name": "big", "id": "big", "server": entry}), replies, got
        server.shutdown()


def test_a_busy_server_is_asked_again_and_separate_thinking_is_kept(hosted):
    write, replies, got = hosted
    message = {"role": "assistant", "content": "B", "reasoning_content": "Hm."}
    replies += [(503, {}), (200, {"choices": [{"message": message, "finish_reason": "stop"}]})]
    (generation,) = write([Request("q", True)], Sampling(5, 0.7, 0.9))
    assert generation.text == "<think>Hm.</think>B"
    assert got[0] == got[1]
    assert got[0][0] == "Bearer s3cret"
    assert got[0][1].keys() >= {"seed", "temperature", "top_p", "max_tokens"}


def test_the_key_is_never_shown_even_if_the_server_repeats_it(hosted):
    write, replies, _ = hosted
    replies.append((401, {"error": "bad key s3cret"}))
    with pytest.raises(QKScoreError, match="bad key") as caught:
        write([Request("q", True)], Sampling(5))
    assert "s3cret" not in f"{caught.value} {write.record(Sampling(5))}"
