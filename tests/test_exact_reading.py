"""Inputs that could pass for something else: each is read exactly, or refused."""

import json

import datasets
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from qkscore import Probe, QKScoreError, extract, grade, read_items
from qkscore.items.solutions import gathered
from qkscore.items.values import sequence, structure

SUM = {"problem": "1 + 1?", "answer": "2"}


def saved(folder, name, text):
    (folder / name).write_text(text)
    return folder / name


def as_csv(folder, rows):
    return saved(folder, "a.csv", pd.DataFrame(rows).to_csv(index=False))


@pytest.mark.parametrize(
    ("row", "kept", "said"),
    [
        ({"solutions": ["2", ""]}, [None], "Left out 1"),
        ({"solutions": [None, "2"], "finish_reason": ["stop", "stop"]}, [None], "Left out 1"),
        ({"solutions": ["2", {"text": "", "error": {"code": 429}}]}, [None], "Left out 1"),
        ({"solutions": ["2", {"error": "timeout"}]}, [None], "Left out 1"),
        ({"solutions": ["2", ""], "finish_reason": ["stop", "stop"]}, [None] * 2, "without a word"),
        ({"solutions": [{"text": "So", "stop_reason": "max_tokens"}]}, ["truncated"], "cut off"),
        ({"solutions": ["So", "2"], "truncated": [True, False]}, ["truncated", None], "cut off"),
        ({"solutions": ["So"], "stop_reason": "max_output_tokens"}, ["truncated"], "cut off"),
        (
            {"solutions": '["So", "2"]', "finish_reasons": '["length", "stop"]'},
            ["truncated", None],
            "cut off",
        ),
        ({"solution": "So", "status": "incomplete"}, ["truncated"], "cut off"),
        (
            {"solutions": ["", "2"], "error": ["429", "slip"], "finish_reason": [None, "stop"]},
            [None],
            "Left out 1",
        ),
        ({"solutions": ["2", "Error code: 429 - {'error': {}}"]}, [None], "Left out 1"),
        ({"solutions": ["openai.APIConnectionError: no route", "2"]}, [None], "Left out 1"),
        ({"solutions": ["Error: 5%", "TypeError: not callable"]}, [None] * 2, ""),
        ({"solution": "So", "done_reason": "length"}, ["truncated"], "cut off"),
        ({"solutions": [{"text": "2", "stop_reason": 128009, "error": False}]}, [None], ""),
    ],
)
def test_a_reply_that_is_not_whole_is_never_a_wrong_answer_in_silence(row, kept, said, capsys):
    (item,) = read_items([SUM | row], "solutions")
    assert [solution.status for solution in item.solutions] == kept
    notices = capsys.readouterr().err
    assert said in notices if said else not notices
    assert read_items([item.record()], "solutions") == [item]


def test_blank_rows_are_counted_and_an_error_beside_a_text_is_refused(capsys):
    (item,) = read_items([SUM | {"id": 1, "solution": text} for text in ("", "2")], "solutions")
    assert (len(item.solutions), "Left out 1" in capsys.readouterr().err) == (1, True)
    with pytest.raises(QKScoreError, match="has a text, but its 'error' is '429'"):
        read_items([SUM | {"solution": "Rate limit 2", "error": "429"}], "solutions")


def test_a_failed_row_counts_wherever_it_stands():
    rows = [SUM | {"id": 1} | own for own in ({"error": "timeout"}, {"solution": "2"})]
    rows.append({"id": 2, "problem": "p", "solution": "", "finish_reason": "error"})
    assert [item.failed for item in read_items(rows, "solutions")] == [(0,)]


@pytest.mark.parametrize(
    ("row", "columns"),
    [
        ({"out": [{"text": "So", "finish_reason": "length"}]}, {"solutions": "out[*].text"}),
        ({"r.text": "So", "r.finish_reason": "length"}, {"solution": "r.text"}),
        ({"r": "So", "meta": {"finish_reason": {"type": "length"}}}, {"solution": "r"}),
        ({"r_1": "", "r_2": "So", "finish_reason_2": "length"}, {"solutions": "[r_1, r_2]"}),
        ({"solution": "So", "is_truncated": True}, {}),
        ({"r": "So", "done": False}, {"solution": "r"}),
        ({"solutions": [{"text": "So", "meta": {"finish_reason": "length"}}]}, {}),
        ({"solutions": ["a", "So"], "raw": [{"stop_type": "eos"}, {"stop_type": "limit"}]}, {}),
        ({"r": "So", "meta_info.finish_reason.type": "length"}, {"solution": "r"}),
    ],
)
def test_a_mapping_cannot_leave_behind_that_a_reply_was_cut_off(row, columns, tmp_path):
    for source in ([SUM | row], as_csv(tmp_path, [SUM | row])):
        with pytest.raises(QKScoreError, match="map 'finish_reason' or 'truncated' too"):
            read_items(source, "solutions", columns=columns)
        (item,) = read_items(source, "solutions", columns=columns | {"truncated": "'no'"})
        assert read_items([item.record()], "solutions") == [item]


@pytest.mark.parametrize(
    ("reply", "problem", "failed"),
    [
        ("Failed after 3 retries", "1 + 2?", True),
        ("429 Resource has been exhausted (e.g. check quota).", "1 + 2?", True),
        ("CUDA out of memory. Tried to allocate 3 GiB", "1 + 2?", True),
        ('Traceback (most recent call last):\n  File "a.py", line 3', "1 + 2?", True),
        ("Error: 429 Too Many Requests", "1 + 2?", True),
        ("[API_ERROR]", "1 + 2?", True),
        ("Error code: 429", "A server gets 3 requests.", True),
        ("The server failed 3 requests.", "A server gets 3 requests.", False),
        ("Bad Gateway", "What does HTTP status 500 mean?", False),
        ("ConnectionRefusedError", "Which exception is raised?", False),
        ("The error rate of the network is 10%.", "1 + 2?", False),
        ("FAILED", "Has she passed or failed?", False),
        ("Connection error aside, the answer is 3.", "1 + 2?", False),
    ],
)
def test_a_stored_error_is_no_reply(reply, problem, failed):
    row = {"problem": problem, "solutions": [reply, "3"]}
    assert read_items([row], "solutions")[0].failed == ((0,) if failed else ())
    (told,) = read_items([row | {"finish_reason": "stop"}], "solutions")
    assert len(read_items([told.record()], "solutions")[0].solutions) == 2


@pytest.mark.parametrize(
    ("cell", "theirs"),
    [
        ([{"role": "user", "content": "a b"}], "r[0].content"),
        ({"turns": np.array(["a", "b"], object)}, "join(' ', r.turns)"),
        (["a", "b", "c"], "join(' ', r[:2])"),
        ([["a"], ["b"]], "join(' ', r[])"),
        ([{"t": "a b", "ok": True}, {"t": "c", "ok": False}], "r[?ok].t | [0]"),
    ],
)
def test_a_mapping_reaches_into_a_spreadsheets_cell_which_is_never_taken_for_text(
    cell, theirs, tmp_path
):
    path = as_csv(tmp_path, [{"r": cell, "statement": "s"}])
    assert read_items(path, "logic", columns={"context": theirs})[0].context == "a b"
    assert read_items(path, "logic", columns={"context": "to_string(r)"})[0].context == str(cell)
    with pytest.raises(QKScoreError, match="line 2: its 'context' is a"):
        read_items(path, "logic", columns={"context": "r"})


def test_failed_requests_keep_their_places_when_rows_are_gathered():
    rows = [SUM | {"solutions": own} for own in ([None, "a"], ["b", None, "c"])]
    (item,) = gathered(read_items(rows, "solutions"))
    assert [item.given_index(index) for index in range(3)] == [1, 2, 4]


def test_a_failure_of_something_else_is_not_the_requests(tmp_path):
    row = SUM | {"r": '{"error": "off by one", "answer": 2}', "tests": {"status": "failed"}}
    (item,) = grade(as_csv(tmp_path, [row]), columns={"solution": "r"})
    assert item.labels == [True]
    row = SUM | {"r": [{"text": "So", "error": "connection reset"}]}
    with pytest.raises(QKScoreError, match=r"its r\[\*\].error is 'connection reset'"):
        read_items([row], "solutions", columns={"solution": "r[0].text"})


def test_a_frame_saved_column_by_column_is_named_as_that(tmp_path):
    pd.DataFrame([SUM]).to_json(tmp_path / "a.json")
    with pytest.raises(QKScoreError, match='orient="records"'):
        read_items(tmp_path / "a.json", "solutions")


def test_a_reply_that_is_the_reference_is_right():
    error = "ZeroDivisionError: division by zero"
    (item,) = grade([{"problem": "1/0?", "answer": error, "solutions": [error, "0"]}])
    assert item.labels == [True, False]


def test_a_failed_request_needs_no_reply_and_any_other_does():
    rows = [SUM | {"r": {"text": "So", "why": "length"}}, SUM | {"r": {"error": "busy"}}]
    (item,) = read_items(
        rows, "solutions", columns={"solution": "r.text", "finish_reason": "r.why"}
    )
    assert (item.outcomes, item.failed) == ([("truncated", None)], (1,))
    with pytest.raises(QKScoreError, match="'text' is missing"):
        read_items([SUM | {"solutions": [{"reply": "2", "finish_reason": "stop"}]}], "solutions")


def test_a_cell_with_a_list_of_replies_is_not_one_reply(tmp_path):
    path = as_csv(tmp_path, [SUM | {"r": ["2", "3"]}])
    with pytest.raises(QKScoreError, match="line 2: its 'solution' is a list of texts"):
        read_items(path, "solutions", columns={"solution": "r"})
    assert grade(path, columns={"solutions": "r"})[0].labels == [True, False]


def test_a_passage_is_never_dropped_in_silence():
    row = {"article": "Ants walk.", "question": "q", "options": ["x", "y"], "answer": "A"}
    assert read_items([row | {"example_id": "a.txt"}], "choice")[0].context == "Ants walk."
    with pytest.raises(QKScoreError, match="would not see its 'article'"):
        read_items([row], "choice")
    (item,) = read_items([row], "choice", columns={"context": "''"})
    assert read_items([item.record()], "choice")[0].context is None


def test_one_letter_or_truth_value_is_one_vote_however_it_is_put():
    replies = ["The answer is (B).", "The answer is B. iron", "Answer: A", "B) iron"]
    rows = [{"problem": "Which? (A) oak (B) iron", "answer": "B", "solutions": replies}]
    rows.append({"problem": "Is it?", "answer": True, "solutions": ["Yes.", "No.", "True"]})
    lettered, true = grade(rows)
    assert lettered.labels == [True, True, False, True]
    assert [s.vote for s in (*lettered.solutions, *true.solutions)] == [0, 0, 2, 0, 0, 1, 0]
    assert true.labels == [True, False, True]


@pytest.mark.parametrize(
    ("theirs", "a", "b", "expected"),
    [
        ("!a", "False", None, True),
        ("!a", 0, None, True),
        ("!a", None, None, None),
        ("a && b", "0", "1", False),
        ("a && b", "yes", "1", True),
        ("a || b", False, True, True),
        ("a || b", "0", "", False),
        ("a || b", "0", "1", "could be either"),
        ("a == 'entailment'", "", None, None),
        ("a != 'entailment'", "neutral", None, True),
        ("a == 'supports'", "SUPPORTS", None, True),
        ("a == ''", None, None, True),
        ("a > '5'", "10", None, True),
        ("min(a) > `0.15`", [0.25, 0.5], None, True),
    ],
)
def test_a_mappings_logic_reads_cells_as_they_are_meant(theirs, a, b, expected):
    frame = pd.DataFrame([{"context": "c", "statement": "s", "a": a, "b": b}])
    if isinstance(expected, str):
        with pytest.raises(QKScoreError, match=expected):
            read_items(frame, "logic", columns={"answer": theirs})
        return
    assert read_items(frame, "logic", columns={"answer": theirs})[0].answer is expected


def test_a_prediction_counts_the_requests_that_were_left_out(checkpoint):
    rows = [{"problem": f"p{n}", "solutions": ["a", "b"], "correct": [1, 0]} for n in range(20)]
    probe = Probe.calibrate(extract(checkpoint(), "solutions", rows))
    (whole,) = probe.predict([SUM | {"solutions": ["a", "b"]}])
    (found,) = probe.predict([SUM | {"solutions": [None, "a", "", "b"]}])
    assert found.prediction == [1, 3][whole.prediction]


@pytest.mark.parametrize(
    ("target", "doc", "answer"),
    [
        ("['Paris', 'paris']", {"aliases": ["Paris", "paris"]}, None),
        ("['Paris']", {"aliases": ["Paris"]}, "Paris"),
        ("[1, 2]", {"solution": "So it is $[1, 2]$."}, "[1, 2]"),
    ],
)
def test_the_harnesss_list_of_answers_is_not_one_answer(target, doc, answer):
    row = {"doc_id": 0, "doc": doc, "target": target, "resps": [["x"]], "filtered_resps": ["x"]}
    row["arguments"] = {"gen_args_0": {"arg_0": "Q", "arg_1": {}}}
    assert read_items([row], "solutions")[0].answer == answer


def test_a_mapping_never_takes_names_for_data_nor_zero_for_true():
    row = {"question": "q", "Option 1": "oak", "Option 2": "iron"}
    for options in ("['Option 1', 'Option 2']", "[`Option 1`, `Option 2`]"):
        with pytest.raises(QKScoreError, match="'Option 1' is that text itself"):
            read_items([row], "choice", columns={"options": options})
    assert read_items([row], "choice", columns={"options": "['yes', 'no']"})[0].options[1] == "no"
    columns = {"options": "o[*].text", "answer": "o[?ok].text | [0]"}
    for marks in ([0, 1], ["false", "true"], [None, True]):
        row["o"] = [{"text": "oak", "ok": marks[0]}, {"text": "iron", "ok": marks[1]}]
        assert read_items([row], "choice", columns=columns)[0].answer == "B"
    with pytest.raises(QKScoreError, match="compares True with 'true'"):
        read_items([row], "choice", columns=columns | {"answer": "o[?ok == 'true'].text | [0]"})


@pytest.mark.parametrize(
    ("names", "form", "letter"),
    [
        (["1", "2", "3"], "index1", "B"),
        (["1", "2", "3"], "index0", "B"),
        (["0", "2"], "index0", "C"),
        (["C", "A"], "index0", "A"),
        (["iron", "tin"], None, "C"),
        (["first", "second"], "index0", "B"),
    ],
)
def test_class_labels_are_read_alike_from_a_dataset_and_its_file(names, form, letter, tmp_path):
    row = {"question": "q", "options": ["oak", "iron", "tin"], "answer": 1}
    rows = datasets.Dataset.from_list([row]).cast_column("answer", datasets.ClassLabel(names=names))
    rows.to_parquet(tmp_path / "a.parquet")
    for source in (rows, tmp_path / "a.parquet"):
        assert read_items(source, "choice", answer_format=form)[0].answer == letter


def test_a_float_column_adds_no_digits(tmp_path):
    frame = pd.DataFrame(
        {"question": ["q", "r"], "A": np.float32([0.1, 2]), "B": 5, "C": [6, None]}
    )
    frame.to_parquet(tmp_path / "a.parquet")
    for source in (frame, tmp_path / "a.parquet", datasets.Dataset.from_pandas(frame)):
        assert [i.options for i in read_items(source, "choice")] == [("0.1", "5", "6"), ("2", "5")]


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("a.csv", "question,answer,A,B,C\nq,B,x,y", ("x", "y")),
        ("a.csv", "question,A,B,answer,note\nIf so, q,A,B,A\nq,x,y,B", "line 3: fewer cells"),
        ("a.csv", "question,options\nq,\"['x', 'y']\"", ("x", "y")),
        ("a.csv", "question,options\nq,['x' 'y']", ("x", "y")),
        ("a.csv", "question,options\nq,\"['x', 'y' 'z']\"", "must be a JSON list"),
        ("a.csv", "question,options\nq,['x''y' 'z']", "must be a JSON list"),
        ("a.csv", "question,options\nq,['x' ... 'z']", "must be a JSON list"),
        ("a.csv", "question,options\nq,['\\frac12' 'z']", "double the backslashes"),
        ("a.csv", 'question,options\nq,"[""2 \\times 3"", ""z""]"', "double the backslashes"),
        ("a.csv", 'question,options\nq,"[""$x \\ne 0$"", ""z""]"', "double the backslashes"),
        ("a.csv", "question,options\nq,[5.0e-01 2.5e+03]", ("0.5", "2500")),
        ("a.csv", "question,options\nq,\"('x', 'y')\"", ("x", "y")),
        ("a.csv", "question,options\nq,[1.  2.5]", ("1", "2.5")),
        ("a.csv", "question,A,B,C,answer\nq,x,y,B", "line 2: fewer cells"),
        ("a.csv", "question,A,B,C,topic\nq,x,y,trees", "line 2: fewer cells"),
        ("a.csv", "q,a,b,c,d,A\nr,a,b,c,B", "line 2: not laid out as MMLU"),
        ("a.tsv", 'question\tA\tB\nq\t"x"\ty', "line 2: the quotation marks"),
        ("a.tsv", 'question\tA\tB\nq, or r\t"x, z"\ty', "line 2: the quotation marks"),
        ("a.tsv", 'question\tA\tB\nq\t"x, z"\t"""y"""', ("x, z", '"y"')),
        ("a.tsv", '"question"\t"A"\t"B"\n"q"\t"x"\t1', ("x", "1")),
    ],
)
def test_short_rows_and_quoted_cells(name, text, expected, tmp_path):
    if isinstance(expected, tuple):
        assert read_items(saved(tmp_path, name, text), "choice")[0].options == expected
        return
    with pytest.raises(QKScoreError, match=expected):
        read_items(saved(tmp_path, name, text), "choice")


@settings(max_examples=150, deadline=None, derandomize=True)
@given(
    st.lists(st.text(st.sampled_from("a1 ,:'\"\\\n[]{}()\0é\u200b") | st.characters()), max_size=9)
)
def test_a_list_is_read_as_python_or_numpy_printed_it(texts):
    array, marks = np.array(texts, object), np.arange(len(texts)) % 2 == 0
    assert sequence(str(texts), "cell") == sequence(str(array), "cell") == texts
    assert sequence(str(marks), "cell") == sequence(str(list(marks)), "cell") == marks.tolist()
    assert (
        sequence(str(marks / -4), "cell") == sequence(str([*marks / -4]), "cell") == [*marks / -4]
    )
    assert structure(str({"text": array, 0: None}), "cell") == {"text": texts, "0": None}


def test_a_dataset_saved_as_csv_is_read_as_the_dataset(tmp_path):
    row = SUM | {"solutions": ["It's 2,\nso 2", "3 " * 60], "correct": [True, False]}
    rows = datasets.Dataset.from_list([row | {"reward": [0.5, -1e-9]}])
    rows.to_csv(tmp_path / "a.csv")
    assert read_items(tmp_path / "a.csv", "solutions") == read_items(rows, "solutions")


def test_a_column_named_file_is_the_users_own(tmp_path):
    for name in "ab":
        row = {"question": name, "options": ["x", "y"], "file": "scan.pdf"}
        saved(tmp_path, f"{name}.jsonl", json.dumps(row))
    assert read_items(tmp_path, "choice")[1].further == {"source_file": "b", "file": "scan.pdf"}


@pytest.mark.parametrize(
    "reply",
    [
        "No idea",
        "Unknown",
        "N/A",
        "Let me think about",
        "Answer: not sure",
        r"\boxed{\text{N/A}}",
        r"\boxed{}",
        r"\boxed{\dots}",
        r"\boxed{your answer}",
        "NA",
        "Error: 7 is undefined",
    ],
)
def test_a_reply_that_declines_to_answer_has_no_vote(reply):
    problem = "What is the unknown x, if x = 1 + 1?"
    (item,) = grade([{"problem": problem, "answer": "2", "solutions": [reply, reply, "2"]}])
    assert item.outcomes == [("unparsable", None)] * 2 + [("answered", 2)]


def test_unknown_is_an_answer_where_the_problem_offers_it():
    row = {"answer": "Unknown", "solutions": ["Unknown", "True", "unknown."]}
    offered, open_ended = grade(
        [row | {"problem": p} for p in ("True, false or unknown?", "Is it?")]
    )
    assert [solution.vote for solution in offered.solutions] == [0, 1, 0]
    assert offered.labels == open_ended.labels == [True, False, True]
