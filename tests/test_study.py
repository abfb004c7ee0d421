"""Configs, resources and devices."""

import multiprocessing
import os
import time

import pytest

from qkscore import QKScoreError, hashing
from qkscore.datasets.sources import SOURCES, Source
from qkscore.files import PROJECT, read_yaml, write_json
from qkscore.models.devices import claim_gpus
from qkscore.study.catalogue import tables_of
from qkscore.study.checks import checked_study
from qkscore.study.kinds import KINDS
from qkscore.study.resources import local_threads, request

QUICK = read_yaml(PROJECT / "config/config.yaml")
SMALL = {"study": "s", "models": [{"id": "org/m"}], "datasets": {"prontoqa": {}, "folio": {}}}


def test_the_quick_study_has_every_kind_of_result_but_our_further_ones():
    further = {"transfer", "model_differences", "calibration_size", "confidence"}
    assert {table.kind for table in tables_of(checked_study(QUICK))} == set(KINDS) - further


def test_transfer_needs_datasets_of_one_task():
    change = {"datasets": {"folio": {}, "arc_easy": {}}}
    change["tables"] = {"transfer": {"datasets": [["folio", "arc_easy"]]}}
    with pytest.raises(QKScoreError, match="folio is a logic dataset, and arc_easy is not"):
        tables_of(checked_study(SMALL | change))


def test_the_paper_study_has_the_papers_models():
    study = checked_study(read_yaml(PROJECT / "config/paper.yaml"))
    counts = {table.name: len({model for model, _ in table.pairs}) for table in tables_of(study)}
    expected = {
        "logic_depth": 13,
        "logic_transfer": 2,
        "choice_mmlu_pro": 8,
        "choice_hle_quarter": 8,
        "verification": 6,
        "selection": 1,
    }
    assert {name: counts[name] for name in expected} == expected
    published = {
        line.split(",")[1]
        for line in (PROJECT / "resources/published.csv").read_text().splitlines()[3:]
    }
    assert published == {model.entry["id"] for model in study.models.values()}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"model": []}, "unknown key 'model'; did you mean 'models'"),
        (
            {"datasets": {"folio": {"calibraton": 3}}},
            "datasets.folio: unknown key 'calibraton'; did you mean",
        ),
        ({"datasets": {"=SUM(A1)": {}}}, "must be letters, digits"),
        ({"datasets": {"a b;c": {}}}, "must be letters, digits"),
        ({"datasets": {"follio": {}}}, "unknown source 'follio'; did you mean 'folio'"),
        ({"datasets": {"mine": {"path": "a.csv"}}}, "'task' is needed"),
        ({"datasets": {"mine": {"path": "gone.csv", "task": "logic"}}}, "mine: gone.csv: no such"),
        ({"datasets": {"folio": {"samples": 2}}}, "only for solutions"),
        ({"datasets": {"gsm8k": {"request": "judge"}}}, "unknown request 'judge'"),
        ({"datasets": {"gsm8k": {"request": "x", "chain_of_thought": True}}}, "not both"),
        ({"datasets": {"gsm8k_published": {"top_p": 0.5}}}, "'top_p' is for solutions that a"),
        ({"datasets": {"gsm8k": {"judge": "nobody"}}}, "unknown model 'nobody'"),
        ({"models": [{"id": "a/m"}, {"id": "b/m"}]}, "two models have this name"),
        ({"models": [{"id": "a b"}, {"id": "a&b"}]}, "this name in paths, a_b"),
        ({"models": [{"id": "m", "name": "=1+1"}]}, "starts with a letter or digit"),
        (
            {"models": [{"id": "m", "datasets": ["prontoqa/composed-9"]}]},
            "unknown setup of prontoqa",
        ),
        (
            {"models": [{"id": "m", "server": {"url": "https://me:s3cret@host/v1"}}]},
            "^(?!.*s3cret).*hold no key",
        ),
        ({"tables": {"logic_transfer": {"targets": ["prontoqa"]}}}, "both a source and a target"),
    ],
)
def test_faulty_configs_are_refused_with_the_reason(change, message):
    with pytest.raises(QKScoreError, match=message):
        tables_of(checked_study(SMALL | change))


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (Source("own", task="choice", setups=["easy", "hard"]), "can have no setups or variants"),
        (Source("own", task="solutions", variants=["paper", "third"]), "no setups or variants"),
        (Source("own", task="logic", variants=["forced"]), "cannot be called 'forced'"),
        (Source("own", task="logic", setups=["v1.5"]), "'v1.5.paper' is not the name of a set"),
    ],
)
def test_a_source_with_sets_that_no_rule_makes_is_refused(monkeypatch, source, message):
    monkeypatch.setitem(SOURCES, "added", source)
    with pytest.raises(QKScoreError, match=f"datasets.added: .*{message}"):
        checked_study(SMALL | {"datasets": {"added": {}}})


@pytest.mark.parametrize(
    "text",
    [
        "datasets:\n  folio: {}\n  folio: {calibration: 9}",
        '{"datasets":\n\t{"folio": {},\n\t"folio": {}}}',
    ],
)
def test_a_name_given_twice_is_refused(tmp_path, text):
    (tmp_path / "config").write_text(text)
    with pytest.raises(QKScoreError, match=r"config: .*line 3 gives the key 'folio' a second time"):
        checked_study(SMALL, [tmp_path / "config"])


def test_a_model_folder_that_cannot_be_read_is_refused_before_planning(tmp_path):
    write_json(tmp_path / "adapter_config.json", {})
    with pytest.raises(QKScoreError, match="names no other model"):
        checked_study(SMALL | {"models": [{"id": str(tmp_path)}]})


@pytest.mark.parametrize(
    "line", ["import qkscore.mine.helper", "from . import helper", "from ..mine.helper import SIZE"]
)
def test_a_fingerprint_follows_every_form_of_import(tmp_path, monkeypatch, line):
    def of(size):
        package = tmp_path / str(size)
        (package / "mine").mkdir(parents=True)
        (package / "mine/step.py").write_text(line)
        (package / "mine/helper.py").write_text(f"SIZE = {size}")
        monkeypatch.setattr(hashing, "PACKAGE", package)
        return hashing.fingerprint.__wrapped__("mine.step")

    monkeypatch.setattr(hashing, "_module_file", hashing._module_file.__wrapped__)
    assert of(1) != of(2)


def test_resources_grow_on_retry_and_threads_are_shared_among_gpus():
    entry = {"gpus": 2, "mem_mb": 100, "runtime": 30}
    assert [[request(entry, name, attempt) for name in entry] for attempt in (1, 2, 3)] == [
        [2, 100, 30],
        [4, 200, 60],
        [4, 300, 90],
    ]
    assert [local_threads(entry, 16, gpus) for gpus in (0, 1, 8)] == [16, 16, 4]


def test_jobs_get_devices_of_their_own_from_the_visible_ones(tmp_path, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "2,5,7")
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))

    def job(count):
        with claim_gpus(count):
            names = os.environ["CUDA_VISIBLE_DEVICES"].split(",")
            for name in names:
                (tmp_path / f"busy {name}").mkdir()  # fails if another job has the device
            time.sleep(0.2)
            for name in names:
                (tmp_path / f"busy {name}").rmdir()
            assert len(names) == count
            assert set(names) <= {"2", "5", "7"}

    jobs = [
        multiprocessing.get_context("fork").Process(target=job, args=[count])
        for count in (1, 2, 1, 3)
    ]
    for process in jobs:
        process.start()
    for process in jobs:
        process.join()
    assert [process.exitcode for process in jobs] == [0] * 4
