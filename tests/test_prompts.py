"""Few-shot and chat prompts, and users' own templates."""

import json

import numpy as np
import pytest
import torch

import qkscore
from qkscore import Probe, QKScoreError, extract, read_items
from qkscore.items.examples import draw_examples
from qkscore.models.packing import batches
from qkscore.prompts import Prompt
from tiny import ITEMS, Plain

QUIZ = [
    {
        "question": f"Is {n // 2} odd{'?' * (n % 2)}",
        "options": ["yes", "no way"],
        "answer": "AB"[n % 3 > 0],
    }
    for n in range(80)
]
OPENING = "Think logically and select the correct answer to the following question.\n"


def asked(row):
    options = "".join(f"{x}. {o}\n" for x, o in zip("AB", row["options"], strict=True))
    return f"{OPENING}Question: {row['question']}\nOptions:\n{options}Answer:"


def logprob(plain, before, answer):
    ids, whole = (
        plain.tokenizer.encode(t, add_special_tokens=False) for t in (before, before + answer)
    )
    assert whole[: len(ids)] == ids
    with torch.no_grad():
        table = plain.network(torch.tensor([whole])).logits[0].log_softmax(-1)
    return float(sum(table[n - 1, whole[n]] for n in range(len(ids), len(whole))))


def test_examples_have_even_answers_and_take_their_groups_with_them():
    items = read_items(QUIZ, "choice")
    examples, rest = draw_examples(items, 4, seed=0)
    assert sorted(example.answer for example in examples) == list("AABB")
    assert len(rest) == 72
    assert not {x.question.strip("?") for x in examples} & {x.question.strip("?") for x in rest}
    assert draw_examples(items, 4, seed=1)[0] != examples
    with pytest.raises(QKScoreError, match="40 shots need"):
        draw_examples(items, 40, 0)


@pytest.mark.parametrize(("shots", "chat"), [(2, False), (0, True), (2, True)])
def test_few_shot_and_chat_prompts_equal_a_plain_pass_over_their_text(checkpoint, shots, chat):
    plain = Plain(checkpoint())
    scores = extract(checkpoint(), "choice", QUIZ[:8], shots=shots, chat=chat, signals="cloze")
    examples, row = scores.meta["prompt"].get("examples", []), QUIZ[int(scores.id[0])]
    assert len(examples) == shots

    def after(text, answer):
        if not chat:
            return logprob(plain, f"<s>{text}", f" {answer}")
        turn = [{"role": "user", "content": text}]
        framed = plain.tokenizer.apply_chat_template(
            turn, tokenize=False, add_generation_prompt=True
        )
        return logprob(plain, framed, answer)

    lead = "".join(f"{asked(x)} {x['answer']}\n\n" for x in examples)
    np.testing.assert_allclose(
        scores.logprob[0], [after(lead + asked(row), x) for x in "AB"], atol=1e-3
    )
    lead = "".join(
        f"Question: {x['question']}\nAnswer: {x['options']['AB'.index(x['answer'])]}\n\n"
        for x in examples
    )
    expected = [after(f"{lead}Question: {row['question']}\nAnswer:", x) for x in row["options"]]
    np.testing.assert_allclose(scores.signal("cloze")[0], expected, atol=1e-3)


def test_in_a_chat_a_solution_is_the_reply_and_the_key_ends_the_users_turn():
    (item,) = read_items([{"problem": "1 + 1?", "solutions": ["Two."]}], "solutions")
    (one,) = Prompt.load("solutions").given([], chat=True).passages(item)
    assert one.text[: one.reply] == "Solve the following problem.\n1 + 1?"
    assert (one.key, one.text[one.first : one.last + 1]) == (one.reply - 1, "Two.")


def test_a_model_without_a_chat_template_is_refused(checkpoint):
    plain = Plain(checkpoint())
    plain.tokenizer.chat_template = None
    plain.tokenizer.name_or_path = ""
    with pytest.raises(QKScoreError, match="no chat template"):
        extract(plain.network, "logic", ITEMS["logic"], tokenizer=plain.tokenizer, chat=True)


def test_a_probe_keeps_its_examples_and_evaluate_never_scores_them(checkpoint, tmp_path):
    scores = extract(checkpoint(), "choice", QUIZ, shots=3, chat=True)
    Probe.calibrate(scores, "ensemble").save(tmp_path / "probe.json")
    probe = Probe.load(tmp_path / "probe.json")
    (ours,), expected = probe.predict([QUIZ[int(scores.id[0])]]), probe.apply(scores)[0]
    assert ours.margin == pytest.approx(expected.margin, abs=1e-3)
    assert probe.evaluate(QUIZ).in_sample
    with pytest.raises(QKScoreError, match="another prompt"):
        probe.apply(extract(checkpoint(), "choice", QUIZ[:2]))
    result = qkscore.evaluate(checkpoint(), "choice", QUIZ, splits=3, shots=3, signals="none")
    assert set(result.outcomes.id) <= set(scores.id)


def test_a_long_shared_prefix_is_a_small_part_of_each_batch():
    prefix = np.zeros(3000, np.int32)
    items = [[np.append(prefix, np.full(100, n, np.int32))] for n in range(1, 1001)]
    assert len(list(batches(items, 2048))) <= 3


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        (
            r"\frac{a}{b} \begin{align} x_{ij} \sqrt[3]{xy}",
            r"\frac{a}{b} \begin{align} x_{ij} \sqrt[3]{xy}",
        ),
        ("{{name}} \\boxed{{context}}", "{name} \\boxed{c}"),
        ("{passage}", None),
    ],
)
def test_braces_in_a_template_are_text_unless_they_may_be_a_field(typed, meant, tmp_path):
    (path := tmp_path / "own.yaml").write_text(
        json.dumps({"template": typed + "⟨k⟩⟨a⟩ {answer}⟨q⟩"})
    )
    (item,) = read_items([{"context": "c", "statement": "s"}], "logic")
    if meant is None:
        with pytest.raises(QKScoreError, match=r"unknown field 'passage'.* write \{\{passage\}\}"):
            Prompt.load("logic", path)
    else:
        assert Prompt.load("logic", path).passages(item)[0].text == f"{meant} true"
