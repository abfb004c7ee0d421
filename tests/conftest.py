import os
from functools import cache

import pytest
import torch

import tiny

os.environ.setdefault("OMP_NUM_THREADS", "1")  # tests run side by side
torch.set_num_threads(1)


@pytest.fixture(autouse=True)
def own_store(tmp_path, monkeypatch):
    monkeypatch.setenv("QKSCORE_STORE", str(tmp_path / "store"))


@pytest.fixture(autouse=True)
def fast_paths_hold(request, caplog):
    """A fast path that fails gives way to a right one, and so would pass every comparison."""
    yield
    if not request.node.get_closest_marker("slow_paths"):
        messages = [record.getMessage() for record in caplog.get_records("call")]
        assert not [message for message in messages if "going on without" in message.lower()]


@pytest.fixture(scope="session")
def checkpoint(tmp_path_factory):
    """The folder of a tiny random model of the named architecture."""
    root = tmp_path_factory.mktemp("models")
    return cache(lambda name="llama", seed=0: tiny.save_model(root / f"{name}-{seed}", name, seed))


@pytest.fixture(params=["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def device(request):
    return request.param


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu") and not torch.cuda.is_available():
        pytest.skip("no CUDA device")
