"""No finished work is lost, and no stale work is reused."""

import multiprocessing
import os
import random
import resource
import signal

import numpy as np
import pytest

import tiny
from qkscore import extract, read_items
from qkscore.generation import Generator, Request, Sampling, local
from qkscore.generation.decoders import fastest_decoder
from qkscore.generation.local import LocalBackend
from qkscore.hashing import digest
from qkscore.models import cache, extraction
from qkscore.models.checkpoints import Checkpoint
from qkscore.models.extraction import ItemSet
from qkscore.models.forward import ForwardPass
from qkscore.models.layouts import NAMES
from qkscore.models.loading import Model
from qkscore.models.reading import Wanted
from qkscore.models.scoring import Scorer
from qkscore.prompts import Prompt
from qkscore.store import Store

ROWS = [
    {"context": f"{n // 2} is a wumpus. " * (1 + n // 2 % 3), "statement": f"Is {n}?"}
    for n in range(200)
]
FORK = multiprocessing.get_context("fork")


class Watched(Model):
    """Counts its passes after the self-check, and is killed after `fatal` of them."""

    passes, fatal = 0, None

    def __init__(self, *arguments, **options):
        super().__init__(*arguments, **options)
        ForwardPass(self, Wanted(("qk",))).fastest(fuse=False)
        fastest_decoder(self)
        self.network.blocks[0].register_forward_pre_hook(self.count)

    def count(self, *_):
        if self.passes == self.fatal:
            os.kill(os.getpid(), signal.SIGKILL)
        self.passes += 1


def score(model, store, shard=(0, 1)):
    items = ItemSet(read_items(ROWS, "logic"), Prompt.load("logic"))
    return Scorer(model, 128, store)([items], shard)[0].qk.tobytes()


def sample(model, store):
    requests = [Request(f"Polly {n // 4}", True, n % 4) for n in range(40)]
    return Generator("", LocalBackend(model), store)(requests, Sampling(5, 1.0, 0.9))


def in_child(work):
    child = FORK.Process(target=work)
    child.start()
    child.join()
    return child.exitcode


@pytest.mark.parametrize(
    ("job", "dtype", "batch"), [(score, "bfloat16", 4), (sample, "float32", 6)]
)
def test_killed_at_twenty_points_a_job_resumes_to_the_same_results(
    checkpoint, tmp_path, monkeypatch, job, dtype, batch
):
    monkeypatch.setitem(local.MAX_SLOTS, "cpu", 4)
    model = Watched(Checkpoint.resolve(checkpoint()), dtype=dtype, device="cpu")
    expected = job(model, tmp_path / "whole")
    total = model.passes
    for point in random.Random(0).sample(range(total), 20):
        store = tmp_path / str(point)
        model.passes, model.fatal = 0, point
        assert in_child(lambda store=store: job(model, store)) == -signal.SIGKILL
        model.fatal = None
        assert job(model, store) == expected
        assert point + model.passes <= total + batch


def test_a_full_disk_costs_only_the_batch_that_did_not_fit(checkpoint, tmp_path):
    model = Watched(Checkpoint.resolve(checkpoint()), device="cpu")
    expected, total = score(model, tmp_path / "whole"), model.passes

    half = next((tmp_path / "whole" / "scores").rglob("*.log")).stat().st_size // 2

    def cramped():
        resource.setrlimit(resource.RLIMIT_FSIZE, (half, half))
        with pytest.raises(OSError, match="too large"):
            score(model, tmp_path / "full")

    assert in_child(cramped) == 0
    model.passes = 0
    assert score(model, tmp_path / "full") == expected
    assert model.passes < 0.7 * total


def test_shards_side_by_side_leave_nothing_to_compute(checkpoint, tmp_path, monkeypatch):
    monkeypatch.setattr(extraction, "WINDOW_CHARACTERS", 3000)
    model = Watched(Checkpoint.resolve(checkpoint()), device="cpu")
    expected = score(model, tmp_path / "whole")
    shards = [(0, 2), (1, 2), (1, 2)]  # the last two race for the same items
    children = [
        FORK.Process(target=score, args=(model, tmp_path / "shared", shard)) for shard in shards
    ]
    for child in children:
        child.start()
    for child in children:
        child.join()
    model.passes = 0
    assert score(model, tmp_path / "shared") == expected
    assert model.passes == 0


def test_a_log_cut_anywhere_keeps_just_its_whole_batches(tmp_path):
    keys = [digest(n) for n in range(4)]
    store = Store("kind", "context", tmp_path)
    store.put({keys[0]: b"aa", keys[1]: b"bb"})
    store.put({keys[2]: b"cc", keys[3]: b"dd"})
    (log,) = tmp_path.rglob("*.log")
    whole = log.read_bytes()
    for length in range(len(whole) + 1):
        log.write_bytes(whole[:length])
        kept = 2 * (2 * length // len(whole))
        assert [Store("kind", "context", tmp_path).get(key) for key in keys] == [
            b"aa",
            b"bb",
            b"cc",
            b"dd",
        ][:kept] + [None] * (4 - kept)
    log.write_bytes(whole[:-1] + b"x")
    assert Store("kind", "context", tmp_path).get(keys[3]) is None


def test_finished_work_needs_no_weights(checkpoint, monkeypatch):
    expected = extract(checkpoint(), "logic", ROWS[:2])
    monkeypatch.setattr(Model, "_load_weights", lambda _: pytest.fail("it loaded them"))
    np.testing.assert_array_equal(extract(checkpoint(), "logic", ROWS[:2]).qk, expected.qk)


def test_only_what_decides_a_score_makes_it_stale(tmp_path, monkeypatch):
    folder, read = tiny.save_model(tmp_path / "m", "qwen3"), []
    real = ForwardPass.start
    monkeypatch.setattr(
        ForwardPass, "start", lambda self, some, fuse: read.extend(some) or real(self, some)
    )

    def computed(rows=ROWS[:4], **options):
        read.clear()
        scores = extract(folder, "logic", rows, **options)
        assert np.isfinite(scores.qk).all()
        return len(read) // 2

    assert computed() == 4
    assert computed(budget=32) == 0
    assert computed([row | {"answer": True} for row in ROWS[3::-1]]) == 0
    assert computed(ROWS[1:5]) == 1
    assert computed(prompt="yes_no") == computed(dtype="bfloat16") == computed(tap="normed") == 4
    tiny.save_model(folder, "qwen3", seed=1)
    assert computed() == 4
    # Another architecture is added, and then the arithmetic changes.
    monkeypatch.setitem(NAMES, "query", [*NAMES["query"], "wq"])
    assert computed() == 0
    monkeypatch.setattr(cache, "arithmetic", lambda: "other")
    assert computed() == 4
