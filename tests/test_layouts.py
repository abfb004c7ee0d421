"""Benchmarks and replies as they are published. All rows here are invented."""

import json
from pathlib import Path

import datasets
import pandas as pd
import pytest

import studies
from qkscore import QKScoreError, Scores, grade, read_items
from qkscore.datasets import Recipe
from qkscore.datasets.own import prepared
from qkscore.items import write_items

LOGS = Path(__file__).parent / "logs"
QUESTION, OPTIONS = "How many legs has an ant?", ["4", "3", "6", "1"]  # the third is right
BY_LETTER = dict(zip("ABCD", OPTIONS, strict=True))
NESTED = [{"label": str(n), "text": option} for n, option in enumerate(OPTIONS, 1)]
AI2 = {"choices": {"text": OPTIONS, "label": list("1234")}, "answerKey": "3"}
LAYOUTS = {
    "AI2 on the Hub (ARC": {"id": "q", "question": QUESTION, **AI2},
    "AI2 on the Hub (OpenBookQA": {"id": "q", "question_stem": QUESTION, **AI2},
    "AI2's own": {"question": {"stem": QUESTION, "choices": NESTED}, "answerKey": "3"},
    "MedQA": {"question": QUESTION, "options": BY_LETTER, "answer": "6", "answer_idx": "C"},
    "AQuA": {
        "question": QUESTION,
        "options": ["A)4", "B) 3", "C)6", "D ) 1"],
        "rationale": "Count.",
        "correct": "C",
    },
    "query": {"query": f"Question: {QUESTION}", "choices": OPTIONS, "gold": 2},
    "MMLU on the Hub": {"question": QUESTION, "subject": "ants", "choices": OPTIONS, "answer": 2},
}


def saved(folder, name, *rows):
    (path := folder / name).parent.mkdir(exist_ok=True)
    path.write_text(
        "".join(row if isinstance(row, str) else json.dumps(row) + "\n" for row in rows)
    )
    return path


def posed(items):
    return [(item.question, list(item.options), item.answer) for item in items]


@pytest.mark.parametrize("name", LAYOUTS)
def test_a_known_layout_needs_no_mapping_in_any_container(name, tmp_path, capsys):
    rows = [LAYOUTS[name]]
    pd.DataFrame(rows).to_parquet(parquet := tmp_path / "a.parquet")
    frames = pd.DataFrame(rows), pd.read_parquet(parquet), datasets.Dataset.from_list(rows)
    for source in (saved(tmp_path, "a.json", *rows), parquet, rows, *frames):
        items = read_items(source, "choice")
        assert posed(items) == [(QUESTION, OPTIONS, "C")]
        assert f"layout {name}" in capsys.readouterr().err
    write_items(tmp_path / "ours.jsonl", items)
    assert read_items(tmp_path / "ours.jsonl", "choice") == items


def test_a_file_with_no_header_is_read_only_in_mmlus_exact_shape(tmp_path):
    row = f'"{QUESTION}",4,3,6,1,C\n'
    assert posed(read_items(saved(tmp_path, "a.csv", row), "choice")) == [(QUESTION, OPTIONS, "C")]
    with pytest.raises(QKScoreError, match=r"line 2: not laid out as MMLU"):
        read_items(saved(tmp_path, "a.csv", row, "q,4,3,6,1,2\n"), "choice")
    with pytest.raises(QKScoreError, match="the fields prompt, A, B, C, D, key"):
        read_items(saved(tmp_path, "a.csv", "prompt,A,B,C,D,key\n", row), "choice")
    with pytest.raises(QKScoreError, match="no header row"):
        read_items(other := saved(tmp_path, "a.csv", "B,q,x,y\n"), "choice")
    columns = {"answer": "column1", "question": "column2", "options": "[column3, column4]"}
    assert posed(read_items(other, "choice", columns=columns)) == [("q", ["x", "y"], "B")]


def test_right_and_wrong_columns_are_shuffled_by_the_seed(tmp_path):
    header = "Question,Correct Answer,Incorrect Answer 1,Incorrect Answer 2,Incorrect Answer 3"
    rows = [f"q{n},yes,a,b,c,Physics\n" for n in range(200)]
    path = saved(tmp_path, "a.csv", f"{header},Subdomain\n", *rows)
    items = read_items(path, "choice")
    assert {item.options[item.labels.index(True)] for item in items} == {"yes"}
    assert pd.Series(item.answer for item in items).value_counts().between(30, 70).sum() == 4
    assert items == read_items(path, "choice") != read_items(path, "choice", seed=1)


@pytest.mark.parametrize(
    ("row", "columns", "message"),
    [
        ({"stem": "q", "opts": ["x", "y"]}, {}, "the fields stem, opts.* question=COLUMN"),
        (LAYOUTS["query"] | {"passage": "p"}, {}, "options=choices answer=gold --answer-format"),
        (LAYOUTS["query"], {"anwser": "gold"}, "unknown field 'anwser'; did you mean 'answer'"),
        (LAYOUTS["query"], {"context": "querry"}, "unknown column 'querry'"),
        (LAYOUTS["AI2's own"], {"options": "question.choices[*].txt"}, "did you mean 'text'"),
        (LAYOUTS["AI2's own"] | {"answerKey": "C"}, {}, "none of the labels 1, 2, 3, 4"),
        (
            {"question": "q", "o": [{"t": "x"}, {"t": None}, {"t": "z"}]},
            {"options": "o[*].t"},
            "B is",
        ),
    ],
)
def test_what_cannot_be_read_exactly_is_refused_with_a_way_on(row, columns, message):
    with pytest.raises(QKScoreError, match=message):
        read_items([row], "choice", columns=columns)


def test_mappings_reach_into_lists_and_into_names_with_spaces():
    row = {"My Data": {"The Stem": "q"}, "turns": [{"text": "x"}, {"text": "y"}], "Key": "b"}
    columns = {"question": "my data.the stem", "options": "Turns[*].text", "answer": "key"}
    assert posed(read_items([row], "choice", columns=columns)) == [("q", ["x", "y"], "B")]


def test_letters_with_a_full_stop_are_taken_off_only_where_a_file_has_them_throughout():
    species = {"question": "Which is a plant?", "options": ["A. thaliana", "B. subtilis"]}
    lettered, bare = ({"question": "q", "options": x} for x in (["A. x", "B. y"], ["x", "y"]))
    assert read_items([species, bare], "choice")[0].options == tuple(species["options"])
    assert read_items([species], "choice")[0].options == tuple(species["options"])
    assert posed(read_items([lettered | {"answer": "B. y"}] * 3, "choice"))[0] == (
        "q",
        ["x", "y"],
        "B",
    )


def test_a_layout_gives_way_to_what_a_user_says_and_reads_only_numbers_as_indices():
    row = LAYOUTS["MMLU on the Hub"]
    with pytest.raises(QKScoreError, match="'1' is ambiguous"):
        read_items([row | {"answer": "1"}], "choice")
    row = {"question": "q", "choices": ["oak", "iron"], "answerKey": "iron"}
    (item,) = read_items([row], "choice", columns={"options": "choices", "answer": "answerKey"})
    blood = {"question": "q", "options": {"A": "O", "B": "A"}, "answer": "A", "status": "reviewed"}
    (other,) = read_items([blood], "choice", answer_format="text")
    assert (item.answer, other.answer, other.further) == ("B", "B", {"original_status": "reviewed"})
    unanswered = {"question": LAYOUTS["AI2's own"]["question"]}
    assert posed(read_items([unanswered], "choice")) == [(QUESTION, OPTIONS, None)]


def test_a_frames_gaps_are_empty_and_a_datasets_classes_are_read_by_name():
    frame = pd.DataFrame({"question": ["q", "r"], "A": "x", "B": "y", "C": ["z", pd.NA]})
    assert [len(item.options) for item in read_items(frame, "choice")] == [3, 2]
    rows = datasets.Dataset.from_list([{"context": "c", "statement": "s", "answer": 0}])
    named = rows.cast_column("answer", datasets.ClassLabel(names=["true", "false"]))
    assert read_items(named, "logic")[0].answer is True


def test_a_folder_of_subjects_is_one_dataset(tmp_path, checkpoint):
    for subject in ("ants", "bees"):
        saved(tmp_path / "quiz", f"{subject}.csv", f"On {subject}?,4,3,6,1,C\n", "Or?,a,b,c,d,A\n")
    saved(tmp_path / "quiz", "README.md", "Not items.")
    items = read_items(tmp_path / "quiz", "choice", keep=["source_file"])
    assert [(item.id, item.column("source_file")) for item in items][1:3] == [
        ("ants/1", "ants"),
        ("bees/0", "bees"),
    ]
    assert read_items(tmp_path / "q*/*.csv", "choice", keep=["source_file"]) == items
    with pytest.raises(QKScoreError, match="quiz: it would be left out"):
        read_items(tmp_path, "choice")
    files, out = sorted(tmp_path.glob("quiz/*.csv")), tmp_path / "out.npz"
    studies.qkscore(
        "extract", "--model", checkpoint(), "--task", "choice", "--items", *files, "--out", out
    )
    assert Scores.load(out).id.tolist() == [item.id for item in items]


def sums(count, slip=lambda _: 0):
    return [
        {"problem": f"{n} + 1?", "solution": f"So $\\boxed{{{n + 1 + slip(n)}}}$.", "answer": n + 1}
        for n in range(count)
    ]


def test_a_reference_solution_is_never_taken_for_the_models():
    published = [row | {"subject": "s", "level": 1, "unique_id": row["problem"]} for row in sums(3)]
    (item, *_) = read_items(published, "solutions")
    assert (item.solutions, item.further["original_solution"]) == ((), published[0]["solution"])
    mislabelled = [row | {"correct": n % 2} for n, row in enumerate(sums(20))]
    for rows in (sums(20), [row | {"url": "u"} for row in sums(20)], mislabelled):
        with pytest.raises(QKScoreError, match="may be the reference"):
            grade(rows)
        with pytest.raises(QKScoreError, match="may be the reference"):
            prepared(read_items(rows, "solutions"), Recipe("file", "solutions"))
    with pytest.raises(QKScoreError, match="the same in rows that are labelled right and wrong"):
        grade([{"problem": "p", "solution": "s", "correct": label} for label in (True, False)])
    assert all(item.labels == [True] for item in grade(published, columns={"solution": "solution"}))
    assert [item.labels for item in grade(sums(2, slip=lambda n: n))] == [[True], [False]]


def test_parallel_lists_keep_their_labels_and_rewards():
    row = {"idx": 4, "question": "1 + 1?", "solution": "2", "answer": "2", "code": ["2", "1", "3"]}
    row |= {"score": [False, False, True], "pred_score": [2.5, 0, -1]}
    for columns in ({}, {"correct": "score"}):
        (item,) = grade([row], columns=columns)
        assert (item.id, item.labels) == ("4", [False, False, True])
        assert [solution.rewards[""] for solution in item.solutions] == [2.5, 0, -1]
    with pytest.raises(QKScoreError, match="'correct' has 2 values for 3 solutions"):
        grade([row | {"score": [True, False]}])


def test_rows_of_samples_are_gathered_and_further_columns_survive(tmp_path, capsys):
    lines = ["Q,Gold,Reply,finish_reason,Subject,Run,reward", "1 + 1?,2,It is 2.,stop,Sums,a,1.5"]
    lines += ["1 + 1?,2,It is 3 or,length,Sums,b,0", "1 + 1?,2,,error,Sums,c,"]
    path, out = saved(tmp_path, "a.csv", "\n".join(lines)), tmp_path / "out.jsonl"
    columns = "problem=q", "answer=gold", "solution=reply"
    studies.qkscore("grade", "--items", path, "--columns", *columns, "--out", out)
    assert "Left out 1 request" in capsys.readouterr().err
    (row,) = map(json.loads, out.read_text().splitlines())
    assert row["Subject"] == "Sums"
    assert [(s["Run"], s["status"], s["correct"], s["rewards"]) for s in row["solutions"]] == [
        ("a", "answered", True, {"": 1.5}),
        ("b", "truncated", False, {"": 0}),
    ]
    assert [item.record() for item in grade(out)] == [row]


def test_rows_in_our_own_fields_are_gathered_only_by_their_id():
    rows = [{"problem": "p", "solution": text} for text in "ab"]
    assert len(read_items(rows, "solutions")) == 2
    assert len(read_items([row | {"id": 7} for row in rows], "solutions")) == 1


def test_batch_output_is_joined_to_its_problems(tmp_path, capsys):
    def reply(name, *choices, status=200):
        listed = [{"finish_reason": why, "message": message} for why, message in choices]
        response = {"status_code": status, "body": {"choices": listed}}
        return {"id": "batch_req", "custom_id": name, "response": response, "error": None}

    problems = [{"key": name, "problem": f"{name}?", "answer": 7} for name in "abcd"]
    given = saved(tmp_path, "problems.jsonl", *problems)
    thinking = "length", {"content": None, "reasoning_content": "Maybe \\boxed{7}"}
    replies = [reply("c", status=429), reply("a", ("stop", {"content": "\\boxed{7}"}), thinking)]
    replies.append({"id": "r", "custom_id": "b", "response": None, "error": {"code": "busy"}})
    output = saved(tmp_path, "output.jsonl", *replies)
    (item,) = grade([output, given], columns={"id": "key"})
    assert [(s.status, s.correct) for s in item.solutions] == [
        ("answered", True),
        ("truncated", False),
    ]
    assert "Left out 3 request(s)" in capsys.readouterr().err
    with pytest.raises(QKScoreError, match="line 1: no problem has the id 'c'; they have ids such"):
        grade([output, given], columns={"id": "problem"})
    with pytest.raises(QKScoreError, match="line 1: no 'id' by which to find its replies"):
        grade([output, given])
    earlier = saved(tmp_path, "graded.jsonl", *(p | {"solutions": ["8"]} for p in problems))
    assert [len(p.solutions) for p in grade([earlier, output], columns={"id": "key"})] == [
        3,
        1,
        1,
        1,
    ]
    with pytest.raises(QKScoreError, match="give their file too"):
        grade(output)


def test_the_harness_log_has_each_document_once(capsys):
    items = grade(LOGS / "harness.jsonl", columns={"problem": "doc.question"})
    assert [len(item.solutions) for item in items] == [2, 2, 2]
    assert (items[0].problem, items[0].further["doc"]["topic"]) == ("What is 3 + 4?", "sums")
    assert items[0].solutions[0].status == "unparsable"
    assert "does not say which" in capsys.readouterr().err
    assert read_items(LOGS / "harness.jsonl", "solutions")[0].problem.endswith("?\nAnswer:")


@pytest.mark.parametrize("ending", ["eval", "json"])
def test_an_inspect_log_keeps_failures_and_truncation_apart_from_wrong_answers(ending, capsys):
    items = read_items(LOGS / f"inspect.{ending}", "solutions", keep=["metadata.topic"])
    assert [(i.id, i.answer, i.column("metadata.topic")) for i in items] == [
        ("1", "7", "sums"),
        ("2", "156", "products"),
        ("3", "10", "sums"),
    ]
    statuses = [[solution.status for solution in item.solutions] for item in items]
    assert statuses == [["truncated"] * 2, [None], ["truncated"] * 2]
    assert (items[1].solutions[0].text, items[1].labels) == ("12 times 13 equals 17.", [False])
    said = capsys.readouterr().err
    assert "sample 2" in said
    assert "4 of 5 replies were cut off" in said
