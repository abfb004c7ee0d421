"""Generation through a real server on loopback, and through one that misbehaves."""

import http.server
import json
import os
import signal
import subprocess
import sys
import threading
import weakref
from contextlib import contextmanager
from dataclasses import asdict
from types import SimpleNamespace

import psutil
import pytest

import tiny
from qkscore import QKScoreError
from qkscore.files import read_json, write_json
from qkscore.generation import Generation, Request, Sampling
from qkscore.generation.backends import open_generator
from qkscore.generation.client import Client
from qkscore.generation.server_options import words_that_count
from qkscore.grading.judge import judged
from qkscore.hashing import digest
from qkscore.items import Solution, SolutionsItem, write_items
from qkscore.items.parsing import read_items
from qkscore.models.checkpoints import Checkpoint
from qkscore.store import Store
from qkscore.writing import solve
from studies import qkscore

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
                servers()[0].children()[0].kill()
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
    server = {"command": [sys.executable, "-c", "raise SystemExit(3)", "{port}"]}
    with pytest.raises(QKScoreError, match="stopped with status 3"):
        open_generator({"name": "", "checkpoint": checkpoint(), "server": server})(
            [Request("a", True)], Sampling(1)
        )


@contextmanager
def listening():
    """A server that gives the listed replies, and keeps the headers and bodies that it got."""
    replies, got = [], []

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.answer(403, {})

        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            got.append((self.headers["Authorization"], body, str(self.headers)))
            self.answer(*replies.pop(0))

        def answer(self, status, body):
            self.send_response(status)
            self.send_header("Content-Type", "application/json")
            self.send_header("Retry-After-Ms", "1")
            self.end_headers()
            self.wfile.write(json.dumps(body).encode())

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/v1"
        yield SimpleNamespace(url=url, replies=replies, got=got)
        server.shutdown()


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("MY_KEY", "s3cret")
    with listening() as server:
        yield server


def through(server, folder=None, **entry):
    model = {"checkpoint": folder} if folder else {"id": "big"}
    return open_generator(
        {"name": "big", **model, "server": {"url": server.url, "retries": 1, **entry}}
    )


def reply(content, reason="stop", **message):
    return 200, {"choices": [{"message": {"content": content, **message}, "finish_reason": reason}]}


@pytest.fixture(scope="module")
def thinker(tmp_path_factory):
    """A model whose chat template opens the thinking, as R1's does."""
    folder = tiny.save_model(tmp_path_factory.mktemp("thinker"))
    template = "User: {{ messages[0].content }} Assistant: <think>\n"
    (folder / "chat_template.jinja").write_text(template + "\n")
    return folder


QUESTION, GREEDY = [Request("q", True)], Sampling(5)
PROBLEM = SolutionsItem(id="1", problem="1 + 1?", answer="2", solutions=(Solution(text="2"),))
IDLE = [sys.executable, "-c", "import time; time.sleep(60)"]


@pytest.fixture
def started(monkeypatch):
    """The listening server passes for the one that a job starts."""
    real, before = Client.answers, weakref.WeakSet()
    monkeypatch.setattr(Client, "answers", lambda c: real(c) if c in before else before.add(c))


def test_a_busy_server_is_asked_again_and_separate_thinking_is_kept(server):
    server.replies += [(503, {}), reply("B", reasoning_content="Hm.")]
    (generation,) = through(server, key_variable="MY_KEY")(QUESTION, Sampling(5, 0.7, 0.9))
    assert generation.text == "<think>Hm.</think>B"
    assert server.got[0][:2] == server.got[1][:2]
    assert server.got[0][0] == "Bearer s3cret"
    assert server.got[0][1].keys() >= {"seed", "temperature", "top_p", "max_tokens"}


def test_the_key_is_never_shown_even_if_the_server_repeats_it(server):
    write = through(server, key_variable="MY_KEY")
    server.replies.append((401, {"error": "bad key s3cret"}))
    with pytest.raises(QKScoreError, match="bad key") as caught:
        write(QUESTION, GREEDY)
    assert "s3cret" not in f"{caught.value} {write.record(GREEDY)}"


def test_no_key_is_sent_unless_one_is_configured(server, monkeypatch):
    for name in ("API_KEY", "ORG_ID", "PROJECT_ID", "CUSTOM_HEADERS"):
        monkeypatch.setenv(f"OPENAI_{name}", "X-Key: for another server")
    server.replies.append(reply("B"))
    through(server)(QUESTION, GREEDY)
    assert server.got[0][0] is None
    assert "another" not in server.got[0][2]


@pytest.mark.parametrize("reason", ["length", "repetition", "content_filter"])
def test_a_reply_that_was_cut_off_is_not_finished(server, reason):
    server.replies.append(reply("The answer is 1", reason))
    assert through(server)(QUESTION, GREEDY)[0].truncated


@pytest.mark.parametrize("reason", ["abort", "error", None])
def test_an_aborted_reply_is_asked_again_and_never_stored(server, reason):
    server.replies += [reply("The answer is 1", reason)] * 3 + [reply("The answer is 12")]
    with pytest.raises(QKScoreError, match=f"finish_reason {reason!r}"):
        through(server)(QUESTION, GREEDY)
    assert through(server)(QUESTION, GREEDY) == [Generation("The answer is 12", False, 0)]


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        (reply([{"type": "text", "text": "B"}]), "content is not text"),
        (reply("B", reasoning={"id": 1}), "reasoning is not text"),
        ((200, {"choices": [{"message": {}, "finish_reason": "stop"}]}), "has no content"),
        ((200, {"error": "over quota"}), "not a completion.*over quota"),
        ((200, {"choices": []}), "not a completion"),
        ((200, "<html>"), "not a completion"),
    ],
)
def test_a_malformed_reply_is_named_and_never_stored(server, answer, cause):
    server.replies += [answer, reply("C")]
    write = through(server, retries=0)
    with pytest.raises(QKScoreError, match=f"{cause}.*\nThe prompt was 'q'"):
        write(QUESTION, GREEDY)
    assert write(QUESTION, GREEDY) == [Generation("C", False, 0)]


@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        (reply("B \ud83d"), ("B ?", False, 0)),
        (reply(None, refusal="I cannot."), ("", True, 0)),
        ((200, reply("B")[1] | {"usage": {"completion_tokens": None}}), ("B", False, 0)),
    ],
)
def test_an_odd_reply_is_stored_in_a_form_that_can_be_used(server, answer, expected):
    server.replies.append(answer)
    assert through(server)(QUESTION, GREEDY) == [expected]


def test_a_reply_without_its_thinking_is_not_taken_for_thinking(server, thinker):
    server.replies.append(reply("Verdict: yes"))
    assert through(server, thinker)(QUESTION, GREEDY)[0].text == "Verdict: yes"


def test_another_server_is_not_taken_for_the_one_that_the_job_starts(server):
    with pytest.raises(QKScoreError, match="another server already answers"):
        through(server, command=IDLE)(QUESTION, GREEDY)


@pytest.mark.parametrize(
    ("port", "cause"), [("{port}", "no command gives"), ("x", "cannot be read")]
)
def test_a_url_that_no_server_can_answer_at_is_refused(server, port, cause):
    with pytest.raises(QKScoreError, match=cause):
        through(server, command=IDLE, url=f"http://127.0.0.1:{port}/v1")


JOB = """
import sys, time
from qkscore.generation.process import _running
with _running(["sh", "-c", sys.argv[1]], {}):
    time.sleep(60)
"""


@pytest.mark.parametrize("killed", ["job", "group", "server"])
def test_no_worker_outlives_a_killed_job_or_server(killed):
    script = "(trap '' TERM; echo $$; exec sleep 60) & wait"
    command = [sys.executable, "-c", JOB, script]
    with subprocess.Popen(command, stderr=subprocess.PIPE, start_new_session=True) as job:
        pids = {"server": int(job.stderr.readline()), "job": job.pid, "group": -job.pid}
        os.kill(pids[killed], signal.SIGKILL)
        if killed == "server":
            job.kill()
        job.communicate(timeout=20)  # a worker that lived would hold the log's pipe open
    assert not psutil.pid_exists(pids["server"])


def refusal(param, code="unsupported_parameter"):
    return 400, {"error": {"message": f"no {param}", "param": param, "code": code}}


def test_a_hosted_reasoning_model_is_asked_in_the_way_that_it_allows(server):
    refusals = refusal("max_tokens"), refusal("temperature", "unsupported_value"), refusal("top_p")
    server.replies += [*refusals, reply("yes"), reply("no")]
    write, sampling = through(server, concurrency=1), Sampling(5, 0.6, 0.95)
    assert [g.text for g in write([*QUESTION, Request("r", True)], sampling)] == ["yes", "no"]
    assert server.got[-1][1].keys() == {"model", "messages", "max_completion_tokens", "seed"}
    assert server.got[-1][1]["max_completion_tokens"] == 5
    assert "the server's" in write.record(sampling)["temperature"]


def test_a_studied_model_is_sampled_as_configured_or_not_at_all(server, checkpoint):
    server.replies += [refusal("temperature"), reply("B")]
    with pytest.raises(QKScoreError, match="no temperature"):
        through(server, checkpoint())(QUESTION, GREEDY)
    through(server, checkpoint(), extra={"temperature": None})(QUESTION, GREEDY)
    assert "temperature" not in server.got[-1][1]


@pytest.mark.usefixtures("started")
def test_a_server_that_the_job_started_is_not_reached_through_a_proxy(server, monkeypatch):
    with listening() as proxy:
        for name in ("no_proxy", "NO_PROXY"):
            monkeypatch.delenv(name, raising=False)
        monkeypatch.setenv("http_proxy", proxy.url.removesuffix("/v1"))
        server.replies.append(reply("direct"))
        proxy.replies.append(reply("by proxy"))
        assert through(server, command=IDLE)(QUESTION, GREEDY)[0].text == "direct"


@pytest.mark.parametrize(
    ("written", "answer"),
    [
        ("Is it A?", reply("Is it A?", "length")),
        ("Is it A?", reply(None, "length", reasoning="Is it A?")),
        ("Is it A?</think>B", reply("Is it A?</think>B")),
        ("Is it A?</think>B", reply("B", reasoning="Is it A?")),
        ("Is it A?</think>B", reply("<think>\nIs it A?</think>B")),
        ("Is it A?</think>", reply(None, reasoning="Is it A?")),
    ],
)
def test_thinking_that_the_template_opens_reads_as_in_process(server, thinker, written, answer):
    encoder = open_generator({"name": "", "checkpoint": thinker}).backend.model.encoder
    in_process = encoder.text(encoder.prompt(written, chat=False).tolist(), chat=True)
    server.replies.append(answer)
    assert through(server, thinker)(QUESTION, GREEDY)[0].text == in_process
    assert in_process == f"<think>\n{written}"


@pytest.mark.usefixtures("started")
def test_generations_follow_the_weights_and_not_the_port_or_speed(server, checkpoint):
    server.replies += [reply(text) for text in "abcdefg"]

    def text(server, folder, *words, **entry):
        return through(server, folder, command=[*IDLE, *words], **entry)(QUESTION, GREEDY)[0].text

    with listening() as moved:
        assert text(server, checkpoint(), "{folder}") == "a"
        assert text(moved, checkpoint(), "{folder}", "--max-num-seqs", "4", concurrency=2) == "a"
    assert text(server, checkpoint(seed=1), "{folder}") == "b"
    assert text(server, checkpoint(), "{folder}", extra={"top_k": 5}) == "c"
    assert [text(server, checkpoint(), file) for file in ("q4.gguf", "q8.gguf")] == ["d", "e"]
    for quantised in (
        ["--quantization", "fp8"],
        ["--threads=2", "--quantization=fp8"],
        ["-ep", "--quantization=fp8"],
    ):
        assert text(server, checkpoint(), "{folder}", *quantised) == "f"
    assert text(server, checkpoint(), "--enforce-eager", "{folder}/awq") == "g"
    assert text(server, checkpoint(), "q4.gguf", "--threads", "2") == "d"


@pytest.mark.parametrize(
    ("first", "second", "same"),
    [
        ("vllm serve -ep one", "vllm serve -ep two", False),
        ("vllm serve m --port --dtype=half", "vllm serve m --port", False),
        ("q4/serve.sh", "q8/serve.sh", False),
        ("/one/bin/llama-server -ngl -1 m", "llama-server m", True),
    ],
)
def test_an_option_for_speed_hides_no_word_that_counts(first, second, same):
    assert (words_that_count(first.split()) == words_that_count(second.split())) == same


@pytest.mark.parametrize("hosted", [True, False])
def test_what_the_release_stored_is_found_and_its_thinking_opened(server, thinker, hosted):
    pinned = Checkpoint.resolve(thinker)
    identity = {
        "served": "big" if hosted else pinned.model,
        "revision": "" if hosted else pinned.revision,
        "server": digest(server.url, ()),
        "extra": {},
    }
    stored = {digest(QUESTION[0]): b'["Hm.</think>B", false, 3]'}
    Store("generations", [identity, asdict(GREEDY)]).put(stored)
    for _ in range(2):
        found = through(server, None if hosted else thinker)(QUESTION, GREEDY)
        assert found == [Generation("<think>\nHm.</think>B", False, 3)]


@pytest.mark.parametrize(
    ("thinks", "limit", "room"),
    [(True, [], 32768), (False, [], 3000), (True, ["--max-tokens", 9], 9)],
)
def test_a_thinking_model_gets_room_to_finish(
    server, thinker, checkpoint, tmp_path, thinks, limit, room
):
    folder, file = thinker if thinks else checkpoint(), tmp_path / "generator.yaml"
    write_json(file, {"name": "m", "checkpoint": str(folder), "server": {"url": server.url}})
    write_items(tmp_path / "all.paper.jsonl", [PROBLEM])
    server.replies.append(reply("2"))
    settings = "--request solve_directly --samples 1 --temperature 0.7 --top-p 0.9 --seed 0"
    files = "--generator", file, "--items", tmp_path, "--out", tmp_path / "out"
    qkscore("solve", *files, *settings.split(), *limit)
    assert server.got[0][1]["max_tokens"] == room
    assert read_json(tmp_path / "out/settings.json")["max_tokens"] == room


def test_a_solution_too_long_for_a_file_is_cut_off(server, tmp_path):
    server.replies.append(reply("-" * 600_000))
    solved = solve([PROBLEM], 1, "solve_directly", through(server), GREEDY)
    write_items(tmp_path / "solved.jsonl", solved)
    (problem,) = read_items(tmp_path / "solved.jsonl", "solutions")
    assert problem.solutions[0].status == "truncated"


@pytest.mark.parametrize(("kind", "temperature"), [("thinks", 0.6), ("hosted", 0.6), ("plain", 0)])
def test_a_judge_that_may_think_is_not_greedy(server, thinker, checkpoint, kind, temperature):
    folder = {"thinks": thinker, "hosted": None, "plain": checkpoint()}[kind]
    server.replies.append(reply("Verdict: yes", reasoning="Verdict: no?"))
    (solution,) = judged([(PROBLEM, PROBLEM.solutions[0])], through(server, folder))
    assert solution.correct
    assert server.got[0][1]["temperature"] == temperature
