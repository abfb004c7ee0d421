"""Steps recorded and replayed under the rules of a CUDA graph, on any machine."""

from contextlib import nullcontext
from functools import partial

import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._python_dispatch import _get_current_dispatch_mode as current_mode
from torch.utils._pytree import tree_leaves

import tiny
from qkscore.generation import Generator, Request, Sampling, local, replay
from qkscore.generation.local import LocalBackend
from qkscore.generation.paged import decode_paged
from qkscore.generation.slots import Speedups
from qkscore.models import attention
from qkscore.models.checkpoints import Checkpoint
from qkscore.models.loading import Model

NEED_THE_HOST = {"item", "is_nonzero", "_local_scalar_dense", "nonzero", "lift_fresh", "equal"}


class Graph(TorchDispatchMode):
    """Runs the same operators on the same memory again, and none of the Python between them."""

    def __init__(self):
        super().__init__()
        self.calls, self.replays = [], 0

    def __torch_dispatch__(self, operator, types, args=(), kwargs=None):
        if operator is torch.ops.qkscore.attention.default:
            with self:
                return attention._serve(*args)
        assert operator.overloadpacket.__name__ not in NEED_THE_HOST
        result = operator(*args, **kwargs or {})
        self.calls.append((operator, args, kwargs or {}, result))
        return result

    def replay(self):
        self.replays += 1
        for operator, args, kwargs, result in self.calls:
            again = operator(*args, **kwargs)
            for old, new in zip(tree_leaves(result), tree_leaves(again), strict=True):
                if old.data_ptr() != new.data_ptr():
                    old.copy_(new)


@pytest.mark.parametrize("name", ["llama", "gemma2", "gpt2"])
def test_replayed_steps_write_what_plain_ones_do(checkpoint, tmp_path, monkeypatch, name):
    monkeypatch.setitem(local.MAX_SLOTS, "cpu", 7)
    prompts = {tiny.CONTEXT * 2: 3, "Polly is": 5, "A": 1, "Rex is red. Is": 2}
    requests = [Request(text, False, n) for text, count in prompts.items() for n in range(count)]
    backend = LocalBackend(Model(Checkpoint.resolve(checkpoint(name)), device="cpu"))
    backend.model.stop_tokens, sampling = set(range(3, 400, 40)), Sampling(140, 1.0)
    expected = Generator("", backend, tmp_path / "plain")(requests, sampling)

    graphs = []
    speedups = Speedups(replay=True)
    decode = partial(decode_paged, backend.model.network, budget=64, speedups=speedups)
    monkeypatch.setattr(local, "fastest_decoder", lambda *_: decode)
    monkeypatch.setattr(replay, "_without_waiting", nullcontext)
    monkeypatch.setattr(torch.cuda, "graph_pool_handle", tuple)
    monkeypatch.setattr(replay, "_stream", lambda _: None)
    monkeypatch.setattr(torch.cuda, "device", nullcontext)
    monkeypatch.setattr(torch.cuda, "CUDAGraph", Graph)
    monkeypatch.setattr(torch.cuda, "is_current_stream_capturing", lambda: bool(current_mode()))
    monkeypatch.setattr(torch.cuda, "graph", lambda graph, *_: graphs.append(graph) or graph)
    assert Generator("", backend, tmp_path / "replayed")(requests, sampling) == expected
    assert sum(graph.replays for graph in graphs) > 3 * len(graphs) > 0
