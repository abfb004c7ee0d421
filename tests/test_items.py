"""Files as people save them, and splits."""

import json
from collections import Counter

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from qkscore import QKScoreError, read_items
from qkscore.items import ChoiceItem, LogicItem, Solution, SolutionsItem, rows, write_items
from qkscore.items.splits import groups, shuffle_options, split_items, stratify

EXPECTED = [
    ChoiceItem(id="007", question="Pick; one, please", options=("None", "N/A", "007"), answer="B"),
    ChoiceItem(id="x", question="Two\nlines", options=("1.50", "é"), answer="A"),
]
CLEAN = (
    'id,question,A,B,C,answer\n007,"Pick; one, please",None,N/A,007,B\nx,"Two\nlines",1.50,é,,A\n'
)
SHEETS = {
    "clean": CLEAN,
    "windows": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "semicolons": "sep=;\nID; Question ;a;b;c;ANSWER\n"
    '007;"Pick; one, please";None;N/A;007;b\nx;"Two\nlines";1.50;é;;(a)',
    "title and blanks": "My quiz,,\n\n" + CLEAN.replace("\nx,", "\n,,,,,\n\nx,") + ",,,\n",
    "pasted from a web page": CLEAN.replace(" ", "\xa0"),
    "answers as text": CLEAN.replace(",B\n", ",n/a\n").replace(",,A\n", ",,1.50\n"),
}


def saved(tmp_path, name, text):
    (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return tmp_path / name


@pytest.mark.parametrize("form", SHEETS)
def test_spreadsheet_exports_read_like_clean_files(tmp_path, form):
    assert read_items(saved(tmp_path, "quiz.csv", SHEETS[form]), "choice") == EXPECTED


def test_every_format_gives_the_same_items(tmp_path):
    records = [item.record() for item in EXPECTED]
    write_items(tmp_path / "a.jsonl", EXPECTED)
    saved(tmp_path, "a.json", json.dumps(records, indent=2))
    pd.DataFrame(records).to_parquet(tmp_path / "a.parquet")
    pd.DataFrame(records).assign(options=[json.dumps(r["options"]) for r in records]).to_csv(
        tmp_path / "a.tsv", sep="\t", index=False
    )
    for path in tmp_path.glob("a.*"):
        assert read_items(path, "choice") == EXPECTED


@pytest.mark.parametrize(
    ("typed", "meant"), [("Yes", True), ("TRUE", True), (" no ", False), (0, False), ("", None)]
)
def test_truth_values(typed, meant):
    assert (
        read_items([{"context": "c", "statement": "s", "answer": typed}], "logic")[0].answer
        is meant
    )


def test_columns_are_mapped_also_from_nested_ones():
    row = {"Stem": "q", "choices": {"text": ["x", "y"]}, "gold": 1}
    columns = {"question": "stem", "options": "choices.text", "answer": "gold"}
    (item,) = read_items([row], "choice", columns=columns, answer_format="index0")
    assert (item.question, item.options, item.answer) == ("q", ("x", "y"), "B")


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.jsonl", "\n", "a.jsonl: no items"),
        ("a.jsonl", '{"question": "q", "options": ["a", "b"]}\n{oops', "line 2: not valid JSON"),
        ("a.jsonl", "1", "line 1: expected an object"),
        ("a.jsonl", '{"options": ["a", "b"]}', "line 1: 'question' is missing"),
        ("a.jsonl", json.dumps({"question": "q", "options": list(range(27))}), "27 options"),
        (
            "a.jsonl",
            json.dumps({"question": "q" * 500_001, "options": []}),
            "longer than the limit",
        ),
        ("a.csv", "question,A,B,answer\nq,2,1,1", "line 2: the answer '1' is ambiguous"),
        (
            "a.csv",
            "question,A,B,answer\nq,B,A,A\nr,cat,dog,dog",
            "line 2: the answer 'A' is ambiguous",
        ),
        ("a.csv", "question,A,B,answer\nq,x,y,E", "line 2: .* none of the options A to B"),
        (
            "a.csv",
            "id,question,A,B\n1,q,x,y\n\n1,r,x,y",
            "line 4: the id '1' is already used at .*line 2",
        ),
        ("a.csv", "question,A,B,C\nq,x,,z", "line 2: option B is empty"),
        ("a.csv", "question,A,B\nq, or r,x,y", "line 2: more cells than columns"),
        ("a.csv", 'question,A,B\n"q,x,y\nr,x,y', "line 2: unexpected end"),
        ("a.csv", "stem,A,B\nq,x,y", "no header row: .* the fields stem, A, B.* question=COLUMN"),
        ("a.csv", "question,A,B\ncafé,x,y".encode("cp1252"), "line 2: not UTF-8"),
        ("a.parquet", "text", "not a Parquet file"),
        ("a.xlsx", "", "must end in"),
    ],
    ids=range(17),
)
def test_bad_files_are_refused_by_row_and_cause(tmp_path, name, text, message):
    with pytest.raises(QKScoreError, match=message):
        read_items(saved(tmp_path, name, text), "choice")


def test_a_file_past_the_limit_is_refused_unread(tmp_path):
    with (tmp_path / "big.jsonl").open("wb") as file:
        file.truncate(rows.MAX_FILE_BYTES + 1)
    with pytest.raises(QKScoreError, match="larger than the limit"):
        read_items(tmp_path / "big.jsonl", "logic")


@given(
    st.lists(
        st.tuples(st.integers(0, 40), st.none() | st.sampled_from("abc"), st.booleans()),
        min_size=12,
    ),
    st.integers(0, 9),
)
@settings(derandomize=True)
def test_splits_never_share_a_context_or_group_and_lose_nothing(drawn, seed):
    items = [
        LogicItem(id=str(n), context=f"c{c}", group=g, statement="s", answer=a)
        for n, (c, g, a) in enumerate(drawn)
    ]
    try:
        split = split_items(items, 0.3, None, seed)
    except QKScoreError:
        assert len(set(groups(items))) == 1
        return
    sides = [
        {key for i in split if i.split == side for key in (i.context, i.group) if key}
        for side in ("calibration", "evaluation")
    ]
    assert not sides[0] & sides[1]
    assert sorted(item.id for item in split) == sorted(item.id for item in items)


def questions(count):
    return [
        ChoiceItem(id=str(n), question=f"q{n}", options=tuple("wxyz"), answer="AAABBCD"[n % 7])
        for n in range(count)
    ]


def test_both_sides_keep_each_answers_share():
    split = split_items(questions(700), 70, None, seed=0)
    counts = Counter(i.answer for i in split if i.split == "calibration")
    assert counts == {"A": 30, "B": 20, "C": 10, "D": 10}


def test_a_papers_calibration_is_balanced_by_right_letter():
    split = split_items(questions(700), 100, 200, seed=0, balanced=True)
    assert Counter(i.answer for i in split if i.split == "calibration") == dict.fromkeys("ABCD", 25)
    assert len(split) == 300


def test_too_large_a_calibration_and_overlapping_splits_are_refused():
    with pytest.raises(QKScoreError, match="calibration size of 50 leaves nothing"):
        split_items(questions(20), 50, None, 0)
    both = [
        {"context": "c", "statement": side, "answer": True, "split": side}
        for side in ("calibration", "evaluation")
    ]
    with pytest.raises(QKScoreError, match=r"splits overlap: item 1 .* item 2"):
        split_items(read_items(both, "logic"), 0.4, None, 0)


def test_shuffling_follows_the_id_and_keeps_the_right_option():
    shuffled = [shuffle_options(item) for item in questions(50)]
    assert shuffled == [shuffle_options(item) for item in questions(50)]
    assert len({item.options for item in shuffled}) > 12
    for before, after in zip(questions(50), shuffled, strict=True):
        assert after.options[after.labels.index(True)] == before.options[before.labels.index(True)]


def test_selection_calibrates_on_its_share_of_the_mixed_problems():
    problems = [
        SolutionsItem(
            id=str(n),
            problem=f"p{n}",
            solutions=(Solution(text="a", correct=n < 20), Solution(text="b", correct=False)),
        )
        for n in range(100)
    ]
    split = stratify(split_items(problems, 0.4, None, 0), 0)
    assert sum(item.split == "calibration" and any(item.labels) for item in split) == 8
