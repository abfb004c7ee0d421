"""Which signals are read, those that pose items anew or come with the data, and their methods.

Those of a forward pass are held against a plain one wherever `assert_matches` is called.
"""

import json
from dataclasses import replace
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
import torch

import qkscore
import tiny
from planted import planted
from qkscore import Probe, QKScoreError, Scores, extract, read_items
from qkscore.analysis.audit import audit, with_verdicts
from qkscore.analysis.best_of_n import best_of_n_outcomes, curves
from qkscore.analysis.evidence import Evidence
from qkscore.analysis.methods import METHODS, available, method_named
from qkscore.analysis.outcomes import main_outcomes
from qkscore.analysis.pipeline import placed
from qkscore.models.checkpoints import Checkpoint
from qkscore.models.choosing import wanted_for
from qkscore.models.loading import Model
from qkscore.models.signals.confidence import deepconf
from qkscore.signals import POSED, SIGNALS
from qkscore.tasks import TASKS, WHOLE
from tiny import FROM_A_PASS, ITEMS, Plain, assert_matches


@pytest.mark.slow_paths
@pytest.mark.parametrize("task", TASKS)
def test_a_model_that_takes_the_plain_pass_gives_every_signal_too(checkpoint, task):
    plain = Plain(checkpoint())
    plain.network.model.norm.register_forward_hook(lambda *_: None)
    options = {"tokenizer": plain.tokenizer, "signals": FROM_A_PASS}
    scores = extract(plain.network, task, ITEMS[task], **options)
    assert {"attention", "hidden"} <= scores.signal_names
    assert_matches(scores, plain, task, ITEMS[task])


def test_a_solution_is_read_where_it_stands_in_a_users_own_prompt(checkpoint, tmp_path):
    template = "Solve the following problem.\n{problem}\n⟨k⟩{solution}\nRight:⟨q⟩⟨a⟩ yes"
    (prompt := tmp_path / "own.yaml").write_text(json.dumps({"template": template}))
    rows = [{"problem": "1 + 1?", "solutions": ["It is 2 I think", "So 3"]}]
    usual, own = (extract(checkpoint(), "solutions", rows, prompt=p) for p in (None, prompt))
    for name in ("qk_mean", "hidden", "entropy"):
        np.testing.assert_allclose(own.signal(name), usual.signal(name), rtol=2e-3, atol=1e-3)


def test_the_highest_log_probabilities_are_found_in_a_large_vocabulary():
    logs = torch.randn(5, 5003, generator=torch.Generator().manual_seed(0))
    logs[0, -3:], logs[1, 130:160] = 9, 9  # in the last, short run, and all in one
    torch.testing.assert_close(deepconf(logs), -logs.sort().values[:, -20:].mean(-1))


def test_hidden_states_beyond_half_precision_are_held_at_its_limit(tmp_path):
    folder = tiny.save_model(tmp_path / "m")
    network = Plain(folder).network
    network.model.embed_tokens.weight.data[:, 0] = 1e6
    network.save_pretrained(folder)
    assert (extract(folder, "logic", ITEMS["logic"]).signal("hidden")[..., 0] == 65504).all()


def test_posed_signals_equal_their_definitions(checkpoint):
    plain, rows = Plain(checkpoint()), ITEMS["choice"][:2]
    scores = extract(checkpoint(), "choice", rows, signals=POSED)

    def after(text, option):
        return plain.read(f"{text} {option}", text, text, text, "query")["logprob"]

    for row, item in enumerate(rows):
        options = item["options"]
        cloze = np.array([after(f"Question: {item['question']}\nAnswer:", x) for x in options])
        shifts = [item | {"options": options[n:] + options[:n]} for n in range(len(options))]
        expected = {
            "cloze": cloze,
            "cloze_normalised": cloze / list(map(len, options)),
            "pmi": cloze - [after("Answer:", option) for option in options],
            "pride": np.mean([plain.score("choice", one)[1] for one in shifts], axis=0),
        }
        for name, values in expected.items():
            np.testing.assert_allclose(scores.signal(name)[row, : len(options)], values, atol=1e-3)
    assert scores.signal_names == {"qk", "logprob", *POSED}


@pytest.mark.parametrize(
    ("layers", "count", "width"),
    [(30, 9, 576), (32, 15, 960), (12, 12, 768), (32, 32, 4096), (26, 4, 1152), (80, 64, 8192)],
)
@pytest.mark.parametrize("task", TASKS)
def test_the_default_keeps_a_file_within_four_times_its_size(
    checkpoint, task, layers, count, width
):
    heads = Model(Checkpoint.resolve(checkpoint())).heads
    heads = replace(heads, layers=heads.layers[:1] * layers, count=count, state_width=width)
    wanted = wanted_for(["auto"], task, heads)
    # A candidate's label, vote and status, and its share of the group, take 16 bytes at least.
    sizes = [one.record_type(heads).itemsize + 16 for one in (wanted, wanted_for([], task, heads))]
    assert 2 * sizes[1] - 40 < sizes[0] <= 4 * sizes[1]
    assert ("hidden" in wanted.signals) == bool(wanted.depths)
    assert len(wanted_for(["auto", "hidden"], task, heads).depths) == 3


def test_signals_are_chosen_by_name_and_survive_saving(checkpoint, tmp_path):
    assert not extract(checkpoint(), "logic", ITEMS["logic"], signals="none").signals
    with pytest.raises(QKScoreError, match="did you mean 'hidden'"):
        extract(checkpoint(), "logic", ITEMS["logic"], signals=["hiden"])
    scores = extract(checkpoint(), "solutions", ITEMS["solutions"])
    scores.save(path := tmp_path / "scores.npz")
    loaded = Scores.load(path)
    assert set(loaded.signals) == {*FROM_A_PASS, "length"}
    assert loaded.signal("length")[1, 0] == pytest.approx(np.log(2))
    assert loaded.signal("hidden").dtype == np.float16
    assert loaded.vote[0].tolist() == [0, 0, 2]
    replace(scores, signals=scores.signals | {"entropy": scores.logprob[:1]}).save(path)
    with pytest.raises(QKScoreError, match="disagree in shape"):
        Scores.load(path)


@pytest.mark.parametrize(
    ("row", "expected"),
    [
        ({"solutions": ["a", "b"], "rewards": [1, "-2.5e0"]}, [{"": 1}, {"": -2.5}]),
        ({"solutions": ["a"], "rewards": {"PRM": [0], "orm": [2]}}, [{"PRM": 0, "orm": 2}]),
        ({"solutions": [{"text": "a", "reward": 0.5}]}, [{"": 0.5}]),
        ({"solution": "a", "correct": True, "Reward": "3"}, [{"": 3}]),
        ({"solutions": ["a"], "reward": ""}, [None]),
        ({"solutions": ["a", "b"], "rewards": [1]}, "1 values for 2 solutions"),
        ({"solutions": ["a", "b"], "rewards": [1, None]}, "solution 1: no 'reward', which other"),
        ({"solutions": [{"text": "a", "reward": "0,5"}]}, "write a finite number"),
        ({"solutions": [{"text": "a", "reward": float("inf")}]}, "write a finite number"),
        ({"solutions": [{"text": "a", "reward": 1}], "rewards": [2]}, "both it and its problem"),
        ({"solution": "a", "rewards.prm": "1", "rewards.orm": 2}, [{"prm": 1, "orm": 2}]),
        ({"solution": "a", "rewards": '{"prm": 1}'}, [{"prm": 1}]),
        ({"solutions": ["a", "b"], "rewards": np.array([1.0, 2])}, [{"": 1}, {"": 2}]),
    ],
)
def test_rewards_are_read_exactly_or_refused(row, expected):
    if isinstance(expected, str):
        with pytest.raises(QKScoreError, match=f"item 1: .*{expected}"):
            read_items([row | {"problem": "p"}], "solutions")
        return
    items = read_items([row | {"problem": "p"}], "solutions")
    assert [solution.rewards for solution in items[0].solutions] == expected
    assert read_items(items, "solutions") == items


def with_signals(scores, seed=0, **strengths):
    """Every signal of the task as noise, and the named ones marking the right candidates."""
    rng, (items, layers, heads, places) = np.random.default_rng(seed + 99), scores.qk.shape
    sizes = {"layers": layers, "heads": heads, "candidates": places}
    sizes |= {"depths": 2, "width": 6, "rewards": 1}
    signals = {
        name: rng.standard_normal([items, *map(sizes.get, one.axes)]).astype(one.dtype)
        for name, one in SIGNALS.items()
        if scores.task in one.tasks and name not in ("qk", "logprob")
    }
    meta = {"hidden_layers": [1, 2], "rewards": ["rm"] * ("rewards" in signals)}
    scores = replace(scores, signals=signals, meta=scores.meta | meta)
    for name, strength in strengths.items():
        values = scores.by_candidate(name)
        values[(..., *[0] * (values.ndim - 2))] += strength * scores.label
    if scores.task == "solutions":
        agree = (scores.label == 1) & (rng.random(scores.label.shape) < 0.8)
        scores.vote[:] = np.where(agree, agree.argmax(axis=1)[:, None], np.arange(places))
    return scores


def accuracies(scores):
    outcomes = main_outcomes(Evidence.of(scores), {})
    return outcomes[outcomes.mixed].groupby("method").right.mean()


@pytest.mark.parametrize(
    ("task", "signal", "strength", "methods"),
    [
        ("logic", "hidden", 5, ["hidden", "without_heads"]),
        ("choice", "attention", 5, ["attention", "attention_head"]),
        ("choice", "pmi", 5, ["pmi", "without_heads"]),
        ("solutions", "qk_mean", 5, ["qk_mean"]),
        ("solutions", "entropy", -5, ["entropy", "without_heads"]),
        ("solutions", "rewards", 5, ["reward:rm", "without_heads"]),
    ],
)
def test_a_planted_signal_is_found_by_its_methods_and_the_stack(task, signal, strength, methods):
    found = accuracies(with_signals(planted(task, 200), **{signal: strength}))
    assert set(found.index[found > 0.95]) - {"ceiling", "weighted_vote"} == {*methods, "combined"}


def test_pride_removes_a_liking_for_a_letter_that_it_sees_in_a_few_items():
    scores = with_signals(planted("choice", 100, baseline=5))
    scores.logprob[:, 2] += 20
    scores.signals["pride"][:] = np.nan
    scores.signals["pride"][:3] = [0, 0, 20, 0]
    found = accuracies(scores)
    assert found["pride"] > 0.95 > 0.4 > found["logprob"]


def test_the_head_chosen_without_labels_attends_much_and_not_always_to_one_place():
    scores = with_signals(planted("choice", 80))
    weights = scores.signals["attention"]
    weights[:] = np.abs(weights) / 100
    weights[:, 0, 1, 0] = 0.9
    weights[:, 2, 3] *= 10
    outcomes = main_outcomes(Evidence.of(scores), {}, ["unlabelled_head"])
    assert set(outcomes["head"].dropna()) == {"(2, 3)"}


@pytest.mark.parametrize(("heads", "verdict"), [(0, "as good without"), (1.5, "real, above")])
def test_the_audit_says_what_the_heads_add(heads, verdict):
    scores = with_signals(planted("choice", 1000, heads, baseline=1), hidden=1, cloze=1)
    rows = with_verdicts(audit(placed(main_outcomes(Evidence.of(scores), {}), WHOLE)))
    row = rows.set_index("method").loc["combined"]
    assert row.verdict.startswith(verdict)
    assert row.heads_add == pytest.approx(row.value - row.without_heads)
    assert (row.heads_add_low > 0) == bool(heads)


@pytest.mark.parametrize("task", TASKS)
def test_no_method_reads_an_evaluation_label(task):
    scores = with_signals(planted(task, 120, 1), hidden=1)
    hidden = np.where((scores.split == "evaluation")[:, None], scores.label[::-1], scores.label)
    first, second = Evidence.of(scores), Evidence.of(replace(scores, label=hidden))
    assert {name for name, one in METHODS.items() if task in one.tasks} <= set(available(first))
    for fit in (method_named(name).fit for name in available(first)):
        np.testing.assert_array_equal(first.fitted(fit).scores, second.fitted(fit).scores)


def voting(count, solutions, seed=0, **strengths):
    """Each problem has its own shares of one right and three wrong answers."""
    scores = with_signals(planted("solutions", count, options=solutions, seed=seed), seed)
    rng = np.random.default_rng(seed)
    shares = rng.dirichlet([1.5, 1, 1, 1], count)
    answers = np.array([rng.choice(4, solutions, p=own) for own in shares])
    scores.vote[:] = (answers[:, :, None] == answers[:, None]).argmax(axis=2)
    scores.label[:] = answers == 0
    for name, strength in strengths.items():
        values = scores.by_candidate(name)
        values[(..., *[0] * (values.ndim - 2))] += strength * scores.label
    return scores


def test_a_weak_vote_is_not_turned_against_itself_and_holds_for_more_solutions():
    scores, many = voting(1200, 4, qk=0.7), voting(200, 48, seed=1, qk=0.7)
    found = accuracies(scores)
    assert found["combined"] > found["majority_vote"] + 0.05
    assert found["without_heads"] > found["majority_vote"] - 0.04
    picks = [p.prediction for p in Probe.calibrate(scores, "combined").apply(many)]
    assert many.label[np.arange(200), picks].mean() > 0.7


def test_a_few_outlying_rewards_do_not_spoil_a_stack():
    scores = voting(600, 4, rewards=2)
    scores.signals["rewards"][np.random.default_rng(0).random((600, 1, 4)) < 0.02] = -1e4
    found = accuracies(scores)
    assert min(found["combined"], found["without_heads"]) > found["reward:rm"] - 0.03


def test_a_reward_picks_in_its_own_order_whatever_its_scale():
    scores = voting(200, 4)
    rewards = scores.signals["rewards"]
    rewards[:] = 10.0 ** np.random.default_rng(0).uniform(-40, 0, (200, 1, 1)) * np.exp(rewards)
    rewards[::3] = -1 / rewards[::3].clip(1e-15)
    fitted = Evidence.of(scores).fitted(method_named("reward:rm").fit)
    assert fitted.scores.argmax(axis=1).tolist() == rewards[:, 0].argmax(axis=1).tolist()


def test_a_combined_probe_never_goes_without_the_vote(checkpoint):
    with pytest.raises(QKScoreError, match="these scores have none; extract them again"):
        Probe.calibrate(planted("solutions", 200, 2), "combined")
    scores = extract(checkpoint(), "solutions", problems(30), signals="none")
    assert "votes" in Probe.calibrate(scores, "combined").signals


def test_a_combined_probes_margin_is_over_the_next_answer():
    scores = voting(600, 4, rewards=2)
    probe, new = Probe.calibrate(scores, "combined"), scores.evaluation
    ranked = probe.rules["selector"].rule(new)
    for found, own, vote in zip(probe.apply(new), ranked, new.vote, strict=True):
        if (others := own[vote != vote[found.prediction]]).size:
            assert found.margin == pytest.approx(own.max() - others.max())


def test_best_of_n_equals_a_count_over_all_subsets():
    scores = with_signals(planted("solutions", 120, 1, options=5), rewards=1)
    for array in (scores.qk, scores.logprob, scores.signals["rewards"]):
        array[-10:, ..., 3:] = np.nan  # some problems have only three
    scores.label[-10:, 3:] = scores.vote[-10:, 3:] = -1
    evidence, evaluated = Evidence.of(scores), scores.evaluation
    rows = curves(pd.concat(best_of_n_outcomes(evidence, 0)))
    found = rows[rows.problems == "all"].set_index(["method", "samples"])

    def counted(size, key):
        shares = []
        for row, count in enumerate(evaluated.present.sum(axis=1)):
            subsets = combinations(range(count), min(size, count))
            picks = [max(some, key=lambda n, s=some, r=row: key(r, n, s)) for some in subsets]
            shares.append(evaluated.label[row, picks].mean())
        return np.mean(shares)

    keys = {
        "majority_vote": lambda r, n, some: sum(evaluated.vote[r, some] == evaluated.vote[r, n]),
        "reward:rm": lambda r, n, _: evaluated.signal("rewards")[r, 0, n],
        "ceiling": lambda r, n, _: evaluated.label[r, n],
    }
    for size in range(1, 6):
        for name, key in keys.items():
            assert found.value[name, size] == pytest.approx(counted(size, key))
    assert found.value.xs(1, level="samples").std() < 1e-9
    whole = main_outcomes(evidence, {}).groupby("method").right.mean()
    for name in available(evidence):
        assert found.value[name, 5] == pytest.approx(whole[name])
    vote, ours = found.value["majority_vote"], found.loc["reward:rm", 2]
    assert ours.vote_needs == vote.index[vote >= ours.value][0] > 2
    assert ours.gain_low < ours.gain == pytest.approx(ours.value - vote[2])


@pytest.mark.parametrize("task", ["choice", "solutions"])
def test_a_combined_probe_picks_as_the_method_does_and_is_honest(task, tmp_path):
    scores = with_signals(planted(task, 1200, 1, baseline=1), hidden=1)
    Probe.calibrate(scores, "combined").save(path := tmp_path / "probe.json")
    probe, new = Probe.load(path), scores.evaluation
    predictions = probe.apply(new)
    picks = [{"choice": "ABCD".index, "solutions": int}[task](p.prediction) for p in predictions]
    expected = Evidence.of(scores).fitted(METHODS["combined"].fit).scores
    assert picks == expected[scores.split == "evaluation"].argmax(axis=1).tolist()
    right = new.label[np.arange(len(new)), picks].mean()
    assert right - 0.08 < np.mean([p.confidence for p in predictions]) < right + 0.04
    assert ("votes" in probe.signals) == (task == "solutions")
    with pytest.raises(QKScoreError, match="needs more signals: these s"):
        probe.apply(replace(new, signals={}))
    record = json.loads(path.read_text())
    record["rules"]["selector"]["signals"]["hidden"].pop()
    path.write_text(json.dumps(record))
    with pytest.raises(QKScoreError, match="damaged"):
        Probe.load(path)


def problems(count):
    rng = np.random.default_rng(0)
    return [
        {
            "problem": f"What is {n} + 1?",
            "answer": n + 1,
            "solutions": [
                {"text": f"{'So' if ok else 'Hm'} the answer is {n + 1 + (1 - ok) * (place + 1)}."}
                | {"correct": bool(ok), "reward": ok + rng.normal()}
                for place, ok in enumerate(rng.permutation([1, 1, 0, 0]).tolist())
            ],
        }
        for n in range(count)
    ]


def test_a_combined_probe_finds_the_votes_of_new_solutions_and_asks_for_their_rewards(checkpoint):
    rows = problems(30)
    scores = extract(checkpoint(), "solutions", rows)
    probe = Probe.calibrate(scores, "combined")
    assert {"votes", "agreement", "reward", "hidden"} <= set(probe.signals)
    for row in rows:
        del row["answer"]
        row["solutions"] = [{"text": s["text"], "reward": s["reward"]} for s in row["solutions"]]
    ours, expected = probe.predict(rows[:5]), probe.apply(scores)[:5]
    assert [p.prediction for p in ours] == [p.prediction for p in expected]
    assert [p.confidence for p in ours] == pytest.approx([p.confidence for p in expected], abs=1e-3)
    with pytest.raises(QKScoreError, match="item 1: solution 0: no 'reward', which the probe"):
        probe.predict([{"problem": "p", "solutions": ["a"]}])


def test_evaluate_gives_best_of_n_for_supplied_solutions(checkpoint, tmp_path):
    result = qkscore.evaluate(checkpoint(), "solutions", problems(60), signals="entropy")
    result.save(tmp_path)
    found = result.frame("best_of_n").query("problems == 'all' and samples == 4")
    assert {"random", "reward", "vote by reward", "vote by entropy"} <= set(found.method)
    assert found.set_index("method").value[["random", "majority_vote"]].tolist() == [0.5, 1]
    assert "hidden" in result.methods.lacks.tolist()
    assert (tmp_path / "best_of_n.png").is_file()
    assert "of 240 solutions" not in (tmp_path / "summary.html").read_text().casefold()


def test_the_summary_counts_solutions_without_an_answer(checkpoint):
    rows = problems(12)
    for row in rows[:3]:
        row["solutions"][0]["finish_reason"] = "length"
    page = qkscore.evaluate(checkpoint(), "solutions", rows, signals="none")._repr_html_()
    assert "Of 48 solutions, these have no answer that could be read: 3 truncated." in " ".join(
        page.split()
    )
