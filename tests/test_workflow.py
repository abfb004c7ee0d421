"""The whole workflow on tiny models, in a copy made by `qkscore init`."""

import json
import os
import re
import shutil
import signal
import subprocess
import tarfile
import time
from contextlib import ExitStack

import numpy as np
import pandas as pd
import pytest
import yaml

import tiny
from qkscore import QKScoreError
from qkscore.files import write_jsonl
from qkscore.scaffold import init
from qkscore.study.kinds import KINDS
from studies import SNAKEMAKE, commands, edited, environment, planned, snakemake

pytestmark = pytest.mark.xdist_group("workflow")

MODEL = "my_model&v2 100%"
SLUG = "my_model_v2_100_"
SECRET = "unpublishable"
SIZES = "calibration: {}\n    evaluation: {}"
CONFIG = {
    "study": "tiny",
    "data_dir": "data",
    "models": [
        {"id": "models/tuned", "name": MODEL, "dtype": "float32", "gpus": 0},
        {"id": "models/{base}", "name": "base", "gpus": 0, "datasets": ["prontoqa/modus_ponens"]},
        {"id": "models/judge", "gpus": 0, "datasets": []},
    ],
    "datasets": {
        "prontoqa": {
            "setups": ["modus_ponens-1", "distractors-1", "composed-1"],
            "calibration": 20,
            "evaluation": 24,
        },
        "claims": {
            "path": "my {claims}.csv",
            "task": "logic",
            "title": "Acc % <b>$x$ {v2}",
            "columns": {"statement": "Claim"},
            "prompt": "my {prompt}.yaml",
            "by": "Answer",
            "shots": 2,
            "chat": True,
            "splits": 2,
        },
        "categories": {"calibration": 12, "evaluation": 12, "reasoning": {"max_tokens": 4}},
        "sums": {"calibration": 4, "evaluation": 4, "samples": 2, "max_tokens": 4},
        "hle_open": {
            "calibration": 3,
            "samples": 1,
            "max_tokens": 3,
            "judge": "judge",
            "verified": 0,
        },
        "mine": {"path": "mine.jsonl", "task": "solutions", "verified": 6},
    },
    "tables": {
        "logic_mixture": {
            "sources": ["prontoqa/modus_ponens", "prontoqa/composed"],
            "targets": ["claims"],
        },
        "logic_ablation": {"setups": ["prontoqa/distractors-1"], "sizes": [2], "draws": 2},
        "base_vs_instruct": {"pairs": [["base", MODEL]], "setups": ["prontoqa/modus_ponens-1"]},
        "transfer": {"datasets": [["prontoqa/composed", "claims"]], "models": [["base", MODEL]]},
        "model_differences": {"pairs": [["base", MODEL]]},
        "calibration_size": {"datasets": ["claims", "sums"]},
        "confidence": {},
    },
}


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    folder = tmp_path_factory.mktemp("workflow") / "my {study}"
    init(folder)
    tiny.save_model(folder / "models/tuned")
    tiny.save_model(folder / "models/{base}", seed=1)
    tiny.save_model(folder / "models/judge", max_position_embeddings=400)
    common = {"image": "", "answer": "1", "answer_type": "exactMatch"}
    write_jsonl(
        folder / "data/hle/test.jsonl",
        [common | {"id": f"h{n}", "question": f"{SECRET} {n}?"} for n in range(6)],
    )
    claims = [f"{SECRET} {n};Is {n} odd?;{'Yes' if n % 2 else 'NO'}\r\n" for n in range(30)]
    (folder / "my {claims}.csv").write_text("\ufeffContext;Claim;Answer\r\n" + "".join(claims))
    problems = [
        {
            "problem": f"{SECRET}: {n} + 1?",
            "answer": n + 1,
            "solutions": [f"It is {n + k % 3}." for k in range(n, n + 3)],
        }
        for n in range(30)
    ]
    write_jsonl(folder / "mine.jsonl", problems)
    shutil.copyfile(folder / "resources/prompts/yes_no.yaml", folder / "my {prompt}.yaml")
    (folder / "config/config.yaml").write_text(yaml.safe_dump(CONFIG, sort_keys=False))
    snakemake(folder, "all", "archive")
    return folder


def table(study, name):
    return pd.read_csv(study / f"paper_tables/tiny/{name}.csv")


def test_every_kind_is_made(study):
    made = {path.stem for path in (study / "paper_tables/tiny").glob("*.csv")}
    assert made == set(KINDS) - {"choice"} | {"choice_categories"}


def test_a_cell_equals_a_count_made_from_the_scores(study):
    with np.load(
        study / "results/tiny/scores/base/prontoqa/modus_ponens-1.controlled.npz"
    ) as scores:
        truth = np.array([name.endswith("true") for name in scores["id"]])
        right = ((scores["qk"][..., 0] >= scores["qk"][..., 1]) == truth[:, None, None]).reshape(
            44, -1
        )
        baseline = (scores["logprob"][:, 0] >= scores["logprob"][:, 1]) == truth
    best = right[:20].sum(axis=0).argmax()
    rows = (
        table(study, "logic_depth")
        .query("model == 'base' and variant == 'controlled'")
        .set_index("method")
    )
    assert tuple(rows.loc["qk", ["layer", "head", "n", "count"]]) == (
        *divmod(best, 4),
        24,
        right[20:, best].sum(),
    )
    assert rows.loc["baseline", "count"] == baseline[20:].sum()


def test_transfer_reads_all_of_the_target_and_ablation_starts_from_the_baseline(study):
    assert set(table(study, "logic_transfer").n) == {28}  # the other two are its examples
    baseline = table(study, "logic_distractors").query(
        "method == 'baseline' and variant == 'paper'"
    )
    assert (
        table(study, "logic_ablation").query("pruned == 'none'").value.item()
        == baseline.value.item()
    )


def test_the_saved_split_ids_are_those_that_were_used(study):
    saved = json.loads((study / "results/tiny/splits/my_model_v2_100_/mine.json").read_text())
    with np.load(study / "results/tiny/scores/my_model_v2_100_/mine/all.paper.npz") as scores:
        assert saved["ids"]["evaluation"] == scores["id"][scores["split"] == "evaluation"].tolist()


def test_one_class_is_explained_in_the_table(study):
    assert "are all wrong" in (study / "paper_tables/tiny/verification.tex").read_text()
    assert (
        table(study, "verification")
        .query("dataset == 'mine' and method == 'qk'")
        .value.notna()
        .all()
    )


@pytest.mark.skipif(
    not shutil.which("pdflatex") and not os.environ.get("CI"), reason="needs pdflatex"
)
def test_every_table_compiles_with_names_escaped_once(study, tmp_path):
    text = "".join(path.read_text() for path in sorted((study / "paper_tables/tiny").glob("*.tex")))
    assert r"my\_model\&v2 100\%" in text
    assert r"Acc \% \textless{}b\textgreater{}\$x\$" in text
    assert "Acc % &lt;b&gt;$x$" in (study / "results/tiny/report/audit.html").read_text()
    preamble = r"\documentclass{article}\usepackage{booktabs,graphicx}\begin{document}"
    (tmp_path / "all.tex").write_text(f"{preamble}\n{text}\\end{{document}}")
    done = subprocess.run(
        ["pdflatex", "-interaction=nonstopmode", "all.tex"],
        cwd=tmp_path,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout


def test_editing_a_template_or_a_module_rebuilds_its_table_alone(study):
    with (
        edited(study / "resources/tables/logic_distractors.tex.j2", "", "% Edited.\n"),
        edited(study / "workflow/qkscore/tables/verification.py", "", "EDITED = 1\n"),
    ):
        assert planned(study) == {"logic_distractors", "verification", "summary"}


def jobs_of(rule, jobs):
    return {job.split(maxsplit=1)[1] for job in jobs if job.startswith(f"{rule} ")}


@pytest.mark.parametrize(
    "edits",
    [
        {
            "claims": ("my {claims}.csv", "odd", "even"),
            "hle_open": ("data/hle/test.jsonl", "0?", "9?"),
            "mine": ("mine.jsonl", "It is 0", "It is 7"),
            "prontoqa": ("config/config.yaml", SIZES.format(20, 24), SIZES.format(24, 20)),
        },
        {
            "claims": ("my {prompt}.yaml", "Use", "Read"),
            "hle_open": ("resources/requests.yaml", "Decide", "Say"),
            "categories": ("resources/prompts/letters.yaml", "Think logically", "Think"),
        },
    ],
    ids=["data and swapped sizes", "prompts"],
)
def test_a_file_replaced_by_an_older_one_rescores_what_it_shapes(study, edits):
    with ExitStack() as stack:
        for file, old, new in edits.values():
            stack.enter_context(edited(study / file, old, new))
        rescored = jobs_of("extract", planned(study)) - {"base prontoqa"}
    assert rescored == {f"{SLUG} {dataset}" for dataset in edits}


def test_older_weights_rescore_every_dataset_of_their_model(study):
    models = study / "models"
    (models / "tuned").rename(models / "aside")
    shutil.copytree(models / "judge", models / "tuned")  # with their dates
    try:
        jobs = planned(study)
    finally:
        shutil.rmtree(models / "tuned")
        (models / "aside").rename(models / "tuned")
    assert jobs_of("extract", jobs) == {f"{SLUG} {name}" for name in CONFIG["datasets"]}


def test_the_extraction_code_rescores_all_and_moves_no_pin(study):
    with edited(study / "workflow/qkscore/models/checkpoints.py", "", "EDITED = 1\n"):
        jobs = planned(study)
    assert len(jobs_of("extract", jobs)) == 7
    assert not jobs_of("pin_model", jobs)


def test_what_changes_no_result_reruns_nothing(study):
    source = "added:\n  module: folio\n  task: logic\nprontoqa:\n"
    with (
        edited(study / "config/config.yaml", "gpus: 0", "gpus: 0\n  budget: 64"),
        edited(study / "workflow/qkscore/models/forward.py", '"""', '"""Reworded. '),
        edited(study / "workflow/qkscore/prompts.py", "\nimport", "\n# A comment.\nimport"),
        edited(study / "resources/sources.yaml", "prontoqa:\n", source),
        edited(study / "resources/architectures.yaml", "query: [", "query: [added, "),
        edited(study / "mine.jsonl", "", ""),
    ):
        os.utime(study / "mine.jsonl")
        assert planned(study, QKSCORE_STORE="elsewhere") == set()


def test_commands_have_no_json_and_use_the_files_that_their_rules_name(study):
    printed = commands(study, "all", "archive", "--forceall")
    assert len(printed) > 60
    assert not [command for command in printed if re.search(r'[{[]"', command)]
    for path in (study / "workflow/rules").glob("*.smk"):
        for rule in re.split(r"(?m)^\s*(?:use )?rule\b", path.read_text())[1:]:
            body, _, command = rule.partition("shell:")
            for side, listed in re.findall(r"(?ms)^( +)(?:in|out)put:\n(.*?)(?=^\1\w)", body):
                names = set(re.findall(rf"(?m)^{side}    (\w+)=", listed)) - {"shards"}
                assert not command or names <= set(re.findall(r"put\.(\w+)", command)), rule


def test_adding_a_model_computes_only_that_model(study):
    with edited(
        study / "config/config.yaml", "models:\n", "models:\n- {id: models/judge, name: third}\n"
    ):
        jobs = [job for job in planned(study) if " " in job]
    assert any(job.startswith("extract") for job in jobs)
    assert all(job.split()[1] == "third" for job in jobs)


def test_shards_are_gathered_after_a_run_was_killed(study):
    config = CONFIG | {
        "study": "shared",
        "models": [CONFIG["models"][1] | {"shards": 2}],
        "datasets": {"prontoqa": CONFIG["datasets"]["prontoqa"]},
        "tables": {},
    }
    (study / "shared.json").write_text(json.dumps(config))
    arguments = "results/shared/scores/base/prontoqa", "--configfile", "shared.json"
    store = {"QKSCORE_STORE": "empty"}  # in the study's own, every score is there already
    command = [*SNAKEMAKE, *arguments]
    with subprocess.Popen(
        command, cwd=study, env=environment(**store), start_new_session=True
    ) as run:
        while run.poll() is None and not (study / "results/shared/logs/extract").exists():
            time.sleep(0.05)
        os.killpg(run.pid, signal.SIGSTOP)
        try:
            refusal = snakemake(study, *arguments, check=False)
        finally:
            os.killpg(run.pid, signal.SIGKILL)
    assert "another run is working" in refusal
    snakemake(study, *arguments, **store)
    assert list((study / "empty/scores").rglob("*.log"))
    assert len(list((study / "results/shared/shards").rglob("*.done"))) == 2
    first, second = (
        np.load(study / f"results/{name}/scores/base/prontoqa/modus_ponens-1.paper.npz")["qk"]
        for name in ("tiny", "shared")
    )
    np.testing.assert_allclose(first, second, atol=1e-4)


def unpack(study, folder):
    with tarfile.open(study / "results/tiny/archive.tar.gz") as archive:
        archive.extractall(folder, filter="data")


def test_the_archive_has_no_private_text_and_rebuilds_tables_without_torch(study, tmp_path):
    init(tmp_path)
    unpack(study, tmp_path)
    for path in filter(lambda path: path.is_file(), (tmp_path / "results").rglob("*")):
        assert not any(SECRET.encode(code) in path.read_bytes() for code in ("utf-8", "utf-32-le"))
    (tmp_path / "workflow/torch.py").write_text("raise ImportError('there is no torch here')")
    archived = "--configfile", "results/tiny/archived.yaml"
    snakemake(tmp_path, *archived)
    for path in (study / "paper_tables/tiny").iterdir():
        assert (tmp_path / "paper_tables/tiny" / path.name).read_bytes() == path.read_bytes(), (
            path.name
        )

    assert not planned(tmp_path, *archived)
    unpack(study, tmp_path)  # as a later archive would be, with dates older than the tables'
    assert len(jobs_of("heads", planned(tmp_path, *archived))) == 7
    assert (tmp_path / "results/tiny/last_run.txt").is_file()


def test_the_report_has_every_result(study):
    snakemake(study, "--report", "report.html")
    page = (study / "report.html").read_text()
    assert all(kind in page for kind in KINDS)
    assert re.search(r"javascript:app.showResultInfo\([^)]*summary.html[^<]*the findings", page)
    categories = json.loads(re.search(r"var categories = (.*);", page)[1])
    assert min(categories) == "Audit and summary"
    assert not {"Logic", "Think"} & categories.keys()


def test_the_summary_has_a_finding_for_each_model_and_dataset_and_every_result(study):
    page = (study / "paper_tables/tiny/summary.html").read_text()
    assert page.count('<div class="finding ') == 7
    assert "my_model&amp;v2 100% on Acc % &lt;b&gt;$x$ {v2}" in page
    made = {path.stem for path in (study / "paper_tables/tiny").glob("*.csv")}
    assert set(re.findall(r"</h3> <small>(\w+)[,<]", page)) == made


@pytest.mark.parametrize(
    ("name", "rows"),
    [
        ("choice_categories", "method == 'qk'"),
        ("verification", "method == 'qk'"),
        ("selection", "method == 'qk'"),
        ("methods", "method in ['head', 'attention_head']"),
        ("audit", "method == 'head'"),
        ("transfer", "method == 'head'"),
    ],
)
def test_a_table_names_its_heads(study, name, rows):
    heads = set(table(study, name).query(rows)["head"].dropna())
    text = (study / f"paper_tables/tiny/{name}.tex").read_text()
    assert heads
    assert heads <= set(re.findall(r"\(\d+, \d+\)", text))


def test_the_paper_study_dry_runs_and_inherits_no_model(study):
    jobs = planned(study, "--configfile", "config/paper.yaml")
    assert sum(job.startswith("pin_model") for job in jobs) == 19
    assert {"judge Qwen3-8B hle_verify", "wrong_options hle_quarter"} <= jobs


def test_a_misspelt_key_gets_a_short_message(study):
    output = snakemake(study, "--config", "sede=1", check=False)
    assert "unknown key 'sede'; did you mean 'seed'?" in output
    assert "Traceback" not in output


def test_a_target_with_a_misspelt_model_gets_no_traceback(study):
    output = snakemake(study, "results/tiny/scores/bass/prontoqa", check=False)
    assert "No rule to produce" in output
    assert "Traceback" not in output


def test_init_overwrites_nothing(study):
    with pytest.raises(QKScoreError, match="is there already"):
        init(study)
