"""Generated logic items, checked from their English alone."""

import random
import re
from collections import Counter

import numpy as np
import pytest
import z3

from qkscore.analysis.cues import word_cue_choices
from qkscore.datasets import Recipe, multi_logieval_extended, pararule, prontoqa
from qkscore.datasets.closed_world import readings
from qkscore.datasets.sources import SOURCES
from qkscore.files import write_jsonl
from qkscore.items.splits import split_items

SETUPS = SOURCES["prontoqa"].setups


def generated(setup, calibration, evaluation):
    recipe = Recipe("prontoqa", "logic", [setup], ["paper", "controlled"], calibration, evaluation)
    return {variant: items for _, variant, items in prontoqa.load(recipe)}


def formula(phrase):
    parts = re.split(r",? (?:and|or) |, ", phrase)
    words = [z3.Bool(re.sub("(?<=pus)es$", "", part.split()[-1].lower())) for part in parts]
    atoms = [
        z3.Not(word) if "not" in part.split() else word
        for part, word in zip(parts, words, strict=True)
    ]
    return (z3.Or if " or " in phrase else z3.And)(atoms)


def sentence(text):
    """There is one entity, so a rule is an implication about it."""
    rule = re.fullmatch("(?:Everything that is|Each|Every) (.+?) is (.+)", text) or re.fullmatch(
        r"(\w+) are (.+)", text
    )
    return z3.Implies(formula(rule[1]), formula(rule[2])) if rule else formula(text)


@pytest.mark.parametrize("setup", SETUPS)
def test_z3_proves_every_prontoqa_label(setup):
    for items in generated(setup, 8, 24).values():
        for item in items:
            solver = z3.SimpleSolver()
            solver.add(*map(sentence, item.context.rstrip(".").split(". ")))
            claim = formula(item.statement.rstrip("."))
            assert solver.check(claim) == (z3.sat if item.answer else z3.unsat)
            assert solver.check(z3.Not(claim)) == (z3.unsat if item.answer else z3.sat)


@pytest.mark.parametrize(
    ("setup", "size"),
    [("modus_ponens-1", 6200), ("distractors-1", 6200), ("composed-1", 2800), ("composed-5", 2800)],
)
def test_the_papers_sizes_are_balanced_and_free_of_duplicates(setup, size):
    for items in generated(setup, 600, size).values():
        assert len({(item.context, item.statement) for item in items}) == 600 + size
        kinds = Counter((item.split, item.answer, " not " in item.statement) for item in items)
        assert sorted(kinds.values()) == [150] * 4 + [size // 4] * 4
        assert split_items(items, 600, size, 0) == items  # which refuses a shared context


def test_composed_proofs_use_all_six_rules_and_at_least_three_each():
    proofs = [
        prontoqa._composed(hops, n % 2 == 0, random.Random(n))[0].used
        for hops in range(1, 6)
        for n in range(30)
    ]
    assert min(map(len, proofs)) >= 3
    assert len(set().union(*proofs)) == 6


def test_context_lengths_follow_hops_and_distractors():
    for level in range(1, 6):
        for family, extra in (("modus_ponens", 1), ("distractors", 2)):
            assert {
                i.context.count(".") for i in generated(f"{family}-{level}", 8, 8)["paper"]
            } == {level + extra}


@pytest.mark.parametrize("setup", SETUPS)
def test_the_not_rule_solves_paper_modus_ponens_and_no_controlled_set(setup):
    accuracy = {
        variant: np.mean(
            [((" not " in i.context) == (" not " in i.statement)) == i.answer for i in items]
        )
        for variant, items in generated(setup, 40, 160).items()
    }
    assert accuracy["controlled"] == 0.5
    assert accuracy["paper"] == 1 or not setup.startswith("modus_ponens")


@pytest.mark.parametrize("setup", ["composed-1", "composed-3", "composed-5"])
def test_controlled_composed_contexts_are_worded_alike_whatever_the_goals_polarity(setup):
    def wording(item):
        counted = ("not", "Everything")
        words = re.findall(r"\w+", item.context)
        goal = item.statement.split()[-1].rstrip(".")
        mentions = re.findall(rf"(not )?(?:an? )?\b{goal}(?:es)?\b", item.context, re.IGNORECASE)
        return (
            item.context.count("."),
            item.context.count("pus"),
            [*map(words.count, counted)],
            Counter(mentions),
        )

    true = [item for item in generated(setup, 8, 80)["controlled"] if item.answer]
    for positive, negative in zip(true[::2], true[1::2], strict=True):
        assert " not " in negative.statement
        assert wording(positive) == wording(negative)


@pytest.fixture(scope="module")
def extended():
    recipe = Recipe("multi_logieval_extended", "logic", SOURCES["multi_logieval_extended"].setups)
    return {setup: items for setup, _, items in multi_logieval_extended.load(recipe)}


def test_every_scheme_is_half_yes_and_half_no(extended):
    assert [len(items) for items in extended.values()] == [1300, 700, 900, 800]
    counts = Counter(
        (item.id.split("-")[0], item.answer) for items in extended.values() for item in items
    )
    assert set(counts.values()) == {50}


def test_modus_ponens_and_tollens_read_as_their_labels_say(extended):
    """The claim's activity is in one real rule, with the claim's polarity only for modus ponens."""
    for item in extended["depth-1"]:
        if (scheme := item.id.split("-")[0]) in ("MP", "MT"):
            plain = re.sub(r"\b(does|do) not ", "!", f"{item.context} {item.statement}")
            *premises, claim = [
                re.sub(r"s\b", "", text) for text in plain.rstrip("?").split(". ")[1:]
            ]
            name = re.search(r"that (\w+)", claim)[1]
            fact = (
                next(p for p in premises if p.startswith(f"{name} ")).partition(" ")[2].lstrip("!")
            )
            rule = next(p for p in premises if fact in p and not p.startswith(f"{name} "))
            asked = claim.partition(f"{name} ")[2]
            agrees = (f"!{asked.lstrip('!')}" in rule) == asked.startswith("!")
            assert agrees == (item.answer == (scheme == "MP")), item


def test_words_alone_do_not_predict_the_extended_labels(extended):
    for items in extended.values():
        split = split_items(items, 0.4, None, 0)
        right = [
            item.labels[c]
            for item, c in zip(split, word_cue_choices(split), strict=True)
            if item.split == "evaluation"
        ]
        assert abs(np.mean(right) - 0.5) < 0.1


CONTEXT = (
    "Ann is big. Bo is kind. The cat sees the dog. Big people are red. "
    "If someone is not big then they are calm. If something sees the dog then it is kind. "
    "If someone is calm and not kind then they are sad. All red people are old. "
)


def test_closed_world_chaining_as_done_on_paper():
    eager, cautious = readings(CONTEXT)
    assert eager["Ann"] == {"big", "red", "old"}
    assert eager["Bo"] == {"kind", "calm"}
    assert eager["The cat"] - cautious["The cat"] == {"sad"}  # it is kind, but only by a rule


def test_controlled_pararule_has_each_polarity_with_each_label(tmp_path):
    questions = [
        {"id": "q1", "text": "Ann is old.", "label": "true"},
        {"id": "q2", "text": "Ann is not old.", "label": "false"},
        {"id": "q3", "text": "The cat is sad.", "label": "true"},
    ]
    write_jsonl(
        tmp_path / next(iter(SOURCES["pararule_plus"].files)),
        [{"id": "c", "context": CONTEXT, "questions": questions}],
    )
    recipe = Recipe("pararule_plus", "logic", ["depth-2"], ["paper", "controlled"], folder=tmp_path)
    (_, _, paper), (_, _, controlled) = pararule.load(recipe)
    assert [item.answer for item in paper] == [True, False, True]
    other = controlled[2].statement.partition(" is")[0]
    assert other != "Ann"
    assert {item.statement: item.answer for item in controlled} == {
        "Ann is old.": True,
        "Ann is not old.": False,
        f"{other} is old.": False,
        f"{other} is not old.": True,
    }
