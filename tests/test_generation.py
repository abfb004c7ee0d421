"""Generation in process, against `generate` and against the definition of nucleus sampling."""

import json
from itertools import count, islice

import numpy as np
import pytest
import torch

import tiny
from qkscore import read_items
from qkscore.generation import (
    Generator,
    Request,
    Sampling,
    local,
    page_attention,
    paged,
    seed_of,
    slots,
)
from qkscore.generation.backends import open_generator
from qkscore.generation.decoders import fastest_decoder
from qkscore.generation.local import LocalBackend
from qkscore.generation.replies import Reply
from qkscore.generation.sampling import next_tokens
from qkscore.models.checkpoints import Checkpoint
from qkscore.models.loading import Model
from qkscore.prompts import Prompt
from qkscore.requests import request_text
from qkscore.writing import reason, solve, wrong_options
from scripted import scripted

SLOW_PATHS = pytest.mark.slow_paths
PROMPTS = [
    "Polly is",
    tiny.CONTEXT * 2,
    "A",
    "Solve the following problem.\n1 + 1",
    "Rex is red. Is",
]
SAMPLES = [Request("Polly is", True, sample) for sample in range(4)]


def writer(folder):
    return open_generator({"name": "tiny", "checkpoint": folder})


def on(device, folder, store=None, dtype="auto"):
    model = Model(Checkpoint.resolve(folder), device=device, dtype=dtype)
    return Generator("tiny", LocalBackend(model), store)


@pytest.mark.parametrize(
    "name",
    [*(n for n in tiny.CONFIGS if n != "phi3_long"), pytest.param("phi3_long", marks=SLOW_PATHS)],
)
def test_greedy_text_equals_generate_while_rows_come_and_go(tmp_path, monkeypatch, name, device):
    folder = tiny.save_model(tmp_path / "m", name)
    stops = list(range(1, 400, 25))  # so many that rows end at different steps
    own = {"eos_token_id": stops, "repetition_penalty": 5.0, "do_sample": True, "top_k": 2}
    (folder / "generation_config.json").write_text(json.dumps(own))
    monkeypatch.setitem(local.MAX_SLOTS, device, 3)
    written = on(device, folder)([Request(prompt, False) for prompt in PROMPTS], Sampling(40))
    plain = tiny.Plain(folder)
    for prompt, generation in zip(PROMPTS, written, strict=True):
        ids = plain.tokenizer(prompt, return_tensors="pt")["input_ids"]
        output = plain.network.generate(
            ids,
            attention_mask=torch.ones_like(ids),
            do_sample=False,
            repetition_penalty=1.0,
            max_new_tokens=40,
        )
        new = output[0, ids.shape[1] :].tolist()
        text = plain.tokenizer.decode(
            [token for token in new if token not in stops], skip_special_tokens=True
        )
        assert generation == (text, new[-1] not in stops, len(new))


@pytest.mark.parametrize(("name", "capacity"), [("llama", 64), ("llama2", 5), ("gemma2", 12)])
def test_samples_that_share_a_prompt_equal_those_drawn_alone(
    checkpoint, monkeypatch, name, capacity, device
):
    """The reference has no cache: it runs the whole text again for each token."""
    monkeypatch.setitem(local.MAX_SLOTS, device, capacity)
    sampling, stops = Sampling(140, 1.0, 0.9), set(range(3, 400, 20))
    counts = zip(["", *PROMPTS], (2, 10, 3, 1, 4, 2), strict=True)
    requests = [Request(prompt, False, n) for prompt, count in counts for n in range(count)]
    write, plain = on(device, checkpoint(name)), tiny.Plain(checkpoint(name))
    write.backend.model.stop_tokens = stops
    for request, generation in zip(requests, write(requests, sampling), strict=True):
        ids, new = plain.tokenizer(request.prompt)["input_ids"], []
        stream = np.random.default_rng(seed_of(request, sampling))
        while len(new) < sampling.max_tokens and not stops.intersection(new):
            new += next_tokens(plain.run(ids + new)[0].logits[:, -1], sampling, [stream])
        text = plain.tokenizer.decode([t for t in new if t not in stops], skip_special_tokens=True)
        assert (generation.text, generation.tokens) == (text, len(new))


@pytest.mark.parametrize("dtype", ["bfloat16", "float16"])
@pytest.mark.parametrize("name", ["qwen2", "gemma2"])
def test_steps_in_half_precision_stay_close_to_a_plain_pass(checkpoint, name, dtype, device):
    """Over several pages."""
    model = Model(Checkpoint.resolve(checkpoint(name)), device=device, dtype=dtype)
    ids = np.random.default_rng(0).integers(3, 400, 300)
    expected = tiny.Plain(checkpoint(name)).run(ids.tolist())[0].logits[0, 139:-1]
    seen = []

    def dictate(logits, active):
        seen.append(logits[1].cpu().clone())
        return [ids[len(active[0].tokens)]] * 2

    decode = fastest_decoder(model)
    list(decode([Reply(ids[:140], 160) for _ in range(2)], dictate, 4))
    assert (torch.stack(seen) - expected).norm() < 0.05 * expected.norm()


def test_a_reply_that_gives_way_for_lack_of_pages_goes_on_where_it_was(
    checkpoint, tmp_path, monkeypatch, device
):
    requests = [Request(prompt, False, n) for prompt in PROMPTS[:3] for n in range(3)]
    sampling, write = Sampling(70, 1.0, 0.9), on(device, checkpoint(), tmp_path / "roomy")
    expected, read = write(requests, sampling), []
    add = slots.Slots.add
    monkeypatch.setattr(slots.Slots, "add", lambda *given: read.extend(given[1]) or add(*given))
    monkeypatch.setitem(paged.PAGE_TOKENS, device, 8)
    monkeypatch.setattr(paged, "tokens_that_fit", lambda _: 300)
    write.store = tmp_path / "cramped"
    assert write(requests, sampling) == expected
    assert len(read) > 3  # some were read again


def test_attention_reads_only_the_pages_that_are_live(checkpoint, monkeypatch):
    """However long the longest reply is."""
    model, pages = Model(Checkpoint.resolve(checkpoint()), device="cpu"), []
    decode, kernel = fastest_decoder(model), page_attention.attend_pages
    monkeypatch.setattr(
        page_attention, "attend_pages", lambda *given: pages.append(len(given[2])) or kernel(*given)
    )
    replies = [Reply(np.full(length, 5 + length // 10), 1) for length in (1000, 10, 20, 30)]
    list(decode(replies, lambda logits, _: logits.argmax(1).tolist(), 4))
    assert pages == [32 + 1 + 1 + 1] * 3


def test_no_step_runs_a_finished_row(checkpoint, monkeypatch):
    write, rows = writer(checkpoint()), []
    fastest_decoder(write.backend.model)  # the self-check takes steps too
    step = slots.Slots.step
    monkeypatch.setattr(
        slots.Slots, "step", lambda self, tokens: rows.append(len(tokens)) or step(self, tokens)
    )
    monkeypatch.setattr(write.backend.model, "stop_tokens", set(range(40)))
    written = write(SAMPLES, Sampling(60, 1.0))
    assert len({generation.tokens for generation in written}) > 1
    assert sum(rows) == sum(generation.tokens for generation in written)


def test_running_out_of_memory_writes_fewer_at_once(checkpoint, tmp_path, monkeypatch):
    sampling = Sampling(8, 1.0)
    expected = open_generator({"name": "", "checkpoint": checkpoint()}, tmp_path)(SAMPLES, sampling)
    step, steps = slots.Slots.step, count()

    def small_device(self, tokens):
        if next(steps) > 6 and len(tokens) > 1:
            raise torch.OutOfMemoryError
        return step(self, tokens)

    monkeypatch.setattr(slots.Slots, "step", small_device)
    assert writer(checkpoint())(SAMPLES, sampling) == expected


def test_nucleus_sampling_has_the_right_distribution():
    logits = torch.full((6000, 300), -30.0)
    logits[:, [299, 3, 256, 70]] = 0.5 * torch.tensor([0.5, 0.3, 0.15, 0.05]).log()
    streams = [np.random.default_rng(seed) for seed in range(len(logits))]
    shares = np.bincount(next_tokens(logits, Sampling(1, 0.5, 0.9), streams), minlength=300) / len(
        streams
    )
    np.testing.assert_allclose(shares[[299, 3, 256]], np.array([0.5, 0.3, 0.15]) / 0.95, atol=0.02)
    assert shares[[299, 3, 256]].sum() == pytest.approx(1)


def test_interrupted_samples_survive_and_another_model_or_setting_reuses_none(checkpoint, tmp_path):
    sampling = Sampling(12, 1.0, 0.9)
    undisturbed = open_generator({"name": "", "checkpoint": checkpoint()}, tmp_path / "other")(
        SAMPLES, sampling
    )
    assert len(set(undisturbed)) == 4

    def asked(folder, sampling, limit=None):
        write, seen = writer(folder), []
        real = write.backend.write

        def some(requests, settings):
            seen.extend(requests)
            yield from islice(real(requests, settings), limit)
            if limit:
                raise InterruptedError

        write.backend.write = some
        return write(SAMPLES, sampling), len(seen)

    with pytest.raises(InterruptedError):
        asked(checkpoint(), sampling, limit=3)
    assert asked(checkpoint(), sampling) == (undisturbed, 1)
    assert asked(checkpoint(), sampling) == (undisturbed, 0)
    assert asked(checkpoint(seed=1), sampling)[1] == 4
    assert asked(checkpoint(), Sampling(12, 1.0, 0.9, seed=1))[1] == 4


def test_reasoning_is_cut_at_its_answer_and_failures_are_statuses():
    replies = ["Hm (A).</think>The answer is (B).", "<think>First try 12, but…", "I cannot tell."]
    replies.append("The best option is A.\nQuestion: Which? The answer is B. So…")
    replies.append("It boils at 100.\nQuestion: Which is…")
    items = read_items([{"question": f"q{n}", "options": ["x", "y"]} for n in range(5)], "choice")
    prompt = Prompt.load("choice", "reasoning")

    def reply(request):
        assert request.prompt.endswith(
            "B. y\nNow think step by step and then give the final answer.\n"
        )
        return replies[int(request.prompt.split("Question: q")[1][0])]

    reasoned = reason(items, prompt, scripted(reply), Sampling(9))
    assert [(item.status, item.written) for item in reasoned] == [
        ("answered", "B"),
        ("truncated", None),
        ("unparsable", None),
        ("answered", "A"),
        ("truncated", None),
    ]
    assert prompt.passages(reasoned[0])[0].text.endswith("answer.\nHm (A).</think>\nAnswer: A")


def test_an_example_that_a_reply_repeats_is_not_its_solution():
    example = request_text("solve_briefly", problem="").split("\n\n")[1]
    example = "Here they are:\n" + example.replace("Solution:", "**Solution:**")
    reply = f"{example}\n\nProblem: 3 + 4?\nThe answer is 7.\n\nSolve the last problem as…"
    items = read_items([{"problem": "3 + 4?", "answer": "7"}], "solutions")
    (solved,) = solve(items, 1, "solve_briefly", scripted(lambda _: reply), Sampling(9))
    assert [(s.text, s.status) for s in solved.solutions] == [
        ("Problem: 3 + 4?\nThe answer is 7.", None)
    ]


def test_wrong_options_that_repeat_or_equal_the_answer_are_rejected():
    replies = ["1. 0.5\n2. 3\n3. 3.0", "1. 3\n2. four\n3. Four\n4. 5…", "- 6\n- 7"]
    write = scripted(lambda request: replies[request.sample] if "half" in request.prompt else "No.")
    asked = {"a": ("half?", "1/2"), "b": ("other?", "x")}
    assert wrong_options(asked, 3, write, Sampling(9)) == {"a": ["3", "four", "6"]}
