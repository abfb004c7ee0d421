"""Downloads against a server on loopback, and loaders on invented rows in each source's layout."""

import hashlib
import http.server
import threading
from collections import Counter
from types import SimpleNamespace

import datasets
import pytest

from qkscore import QKScoreError
from qkscore.datasets import (
    Recipe,
    arc_easy,
    download,
    folio,
    gsm8k,
    gsm8k_short,
    hle,
    math500,
    mmlu_pro,
    own,
)
from qkscore.datasets.sources import ROWS, SOURCES, WHOLE, Source
from qkscore.files import write_json, write_jsonl
from qkscore.items.rows import read_rows


@pytest.fixture
def served(monkeypatch):
    """A source on loopback, and the list of replies that its server will give."""
    replies = []

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            status, body = replies.pop(0) if len(replies) > 1 else replies[0]
            self.send_response(status)
            self.end_headers()
            self.wfile.write(body)

    monkeypatch.setattr(download, "RETRIES", 1)
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        files = {"a/b.txt": hashlib.sha256(b"data").hexdigest()}
        yield (
            Source("own", folder="set", url=f"http://127.0.0.1:{server.server_port}", files=files),
            replies,
        )
        server.shutdown()


def test_a_download_is_tried_again(served, tmp_path):
    source, replies = served
    replies += [(503, b""), (200, b"data")]
    download.fetch(source, tmp_path / "out")
    assert (tmp_path / "out/a/b.txt").read_bytes() == b"data"


@pytest.mark.parametrize(
    ("reply", "message"), [((404, b""), "cannot download"), ((200, b"altered"), "checksum")]
)
def test_a_failed_download_is_named_and_leaves_nothing(served, tmp_path, reply, message):
    source, replies = served
    replies.append(reply)
    with pytest.raises(QKScoreError, match=f"{source.url}/a/b.txt: .*{message}"):
        download.fetch(source, tmp_path / "out")
    assert not list(tmp_path.iterdir())


def test_a_local_folder_replaces_the_download_and_is_checked_too(served, tmp_path):
    local = tmp_path / "data/set/a/b.txt"
    local.parent.mkdir(parents=True)
    local.write_bytes(b"data")
    download.fetch(served[0], tmp_path / "out", tmp_path / "data")
    assert (tmp_path / "out/a/b.txt").read_bytes() == b"data"
    local.write_bytes(b"altered")
    with pytest.raises(QKScoreError, match="checksum"):
        download.fetch(served[0], tmp_path / "other", tmp_path / "data")


def test_a_hub_dataset_is_read_at_the_commit_that_its_branch_names(tmp_path, monkeypatch):
    """A local folder stands in for the repository."""
    monkeypatch.setattr(datasets.config, "HF_DATASETS_CACHE", tmp_path / "cache")
    monkeypatch.setattr(datasets.config, "HF_UPDATE_DOWNLOAD_COUNTS", False)
    monkeypatch.setattr("huggingface_hub.dataset_info", lambda *_, **__: SimpleNamespace(sha="abc"))
    write_jsonl(tmp_path / "repo/test.jsonl", [{"q": "x", "n": 1}])
    hub = {"id": str(tmp_path / "repo"), "split": "test", "revision": "main"}
    download.fetch(Source("own", hub=hub), tmp_path / "out")
    assert [row for _, row in read_rows(tmp_path / "out" / WHOLE)] == [{"q": "x", "n": 1}]
    download.fetch(Source("own", hub=hub | {"columns": ["n"]}), tmp_path / "out")
    assert [row for _, row in read_rows(tmp_path / "out" / ROWS)] == [{"n": 1}]
    assert "at commit abc" in (tmp_path / "out/origin.json").read_text()


def test_without_access_the_message_says_how_to_get_it(tmp_path, monkeypatch):
    def refuse(*_, **__):
        raise PermissionError("Dataset 'cais/hle' is a gated dataset.")

    monkeypatch.setattr("huggingface_hub.dataset_info", refuse)
    with pytest.raises(QKScoreError, match=r"huggingface.co/datasets/cais/hle.*HF_TOKEN"):
        download.fetch(SOURCES["hle_open"], tmp_path / "out")


def own_items(tmp_path, task, rows, **sizes):
    write_jsonl(tmp_path / "a.jsonl", rows)
    return next(own.load(Recipe("file", task, options={"path": tmp_path / "a.jsonl"}, **sizes)))[2]


def test_a_row_for_each_solution_becomes_an_item_for_each_problem(tmp_path):
    rows = [{"problem": f"p{n % 2}", "solution": f"s{n}", "correct": n < 2} for n in range(6)]
    found = [
        sorted((s.further["given_index"], s.text, s.correct) for s in item.solutions)
        for item in own_items(tmp_path, "solutions", rows)
    ]
    assert found == [[(n, f"s{2 * n + odd}", n == 0) for n in range(3)] for odd in (0, 1)]


def test_a_users_train_and_test_rows_keep_their_sides_and_are_capped_at_random(tmp_path):
    rows = [
        {
            "context": f"c{n}",
            "statement": "s",
            "answer": n < 70,
            "split": "Test" if n >= 40 else "train",
        }
        for n in range(100)
    ]
    items = own_items(tmp_path, "logic", rows, evaluation=20)
    assert Counter((i.split, int(i.id) >= 40) for i in items) == {
        ("calibration", False): 40,
        ("evaluation", True): 20,
    }
    assert {item.answer for item in items[40:]} == {True, False}
    with pytest.raises(QKScoreError, match="line 101: unknown split 'dev'"):
        own_items(tmp_path, "logic", [*rows, rows[0] | {"split": "dev"}])


def loaded(module, name, folder, rows, **recipe):
    source = SOURCES[name]
    write_jsonl(folder / (ROWS if source.hub else next(iter(source.files))), rows)
    return next(module.load(Recipe(name, source.task, folder=folder, **recipe)))[2]


def test_mmlu_pro_is_stripped_of_padding_and_spaces(tmp_path):
    row = {"question_id": 7, "question": "q", "options": ["x", " y", "z", "N/A"], "answer": "B"}
    (item,) = loaded(mmlu_pro, "mmlu_pro", tmp_path, [row])
    assert (item.id, item.options, item.answer) == ("7", ("x", "y", "z"), "B")


def test_arc_easy_drops_a_repeated_option(tmp_path):
    row = {"query": "Question: q?", "choices": ["1", "1", "2", "3"], "gold": 2}
    (item,) = loaded(arc_easy, "arc_easy", tmp_path, [row])
    assert (item.question, item.options, item.answer) == ("q?", ("1", "2", "3"), "B")


def test_folio_is_balanced_and_grouped_by_story(tmp_path):
    labels = ["True", "True", "Unknown", "False"]
    rows = [
        {"story_id": 4, "premises": [" P. ", "", "Q."], "conclusion": "C.", "label": label}
        for label in labels
    ]
    items = loaded(folio, "folio", tmp_path, rows)
    assert [(i.context, i.group, i.answer) for i in items] == [
        ("P. Q.", "4", True),
        ("P. Q.", "4", False),
    ]


def test_published_gsm8k_solutions_are_shuffled_with_their_labels(tmp_path):
    systems = {
        name: {"solution": name, "is_correct": name == gsm8k.SYSTEMS[-1]} for name in gsm8k.SYSTEMS
    }
    items = loaded(
        gsm8k,
        "gsm8k_published",
        tmp_path,
        [{"question": "q", "ground_truth": "So.\nA: 1,250"} | systems] * 40,
    )
    assert {item.answer for item in items} == {"1250"}
    assert {item.labels.index(True) for item in items} == {0, 1, 2, 3}
    assert {s.text for item in items for s in item.solutions if s.correct} == {gsm8k.SYSTEMS[-1]}


def test_short_gsm8k_has_the_two_step_problems_but_for_the_pilot(tmp_path):
    rows = [
        {"question": f"q{n}", "answer": "A step.\n" * (1 + n % 2) + "#### 7"} for n in range(190)
    ]
    items = loaded(gsm8k_short, "gsm8k_short", tmp_path, rows)
    assert [item.problem for item in items] == [f"q{n}" for n in (*range(1, 181, 2), 183, 187, 189)]


def test_math500(tmp_path):
    (item,) = loaded(
        math500, "math500", tmp_path, [{"unique_id": "t/1.json", "problem": "p", "answer": r"\pi"}]
    )
    assert (item.id, item.problem, item.answer) == ("t/1.json", "p", r"\pi")


def test_hle_quarter_from_invented_rows(tmp_path):
    listed = "Stem {}?\n\nAnswer Choices:\nA. one\nB. two\nA. still two\nC. three\nD. four\nE. five"
    common = {"image": "", "answer_type": "exactMatch", "answer": "42"}
    rows = [
        common
        | {
            "id": f"m{n}",
            "question": listed.format(n),
            "answer": "B",
            "answer_type": "multipleChoice",
        }
        for n in range(7)
    ]
    rows += [common | {"id": name, "question": f"{name}?"} for name in ("open", "given up")]
    rows += [common | {"id": "picture", "question": "?", "image": "data:image/png"}]
    write_json(tmp_path / "options.json", {"options": {"open": ["1", "2", "3"]}})
    items = loaded(
        hle, "hle_quarter", tmp_path, rows, options={"wrong_options": tmp_path / "options.json"}
    )
    assert Counter(item.answer for item in items) == dict.fromkeys("ABCD", 2)
    for item in items:
        assert len(set(item.options)) == 4
        assert item.options[item.labels.index(True)] == (
            "42" if item.id == "open" else "two\nA. still two"
        )
        assert "Answer Choices" not in item.question
    assert [item.id for item in loaded(hle, "hle_open", tmp_path, rows)] == ["open", "given up"]
