"""Tables from calibration results that were written by hand."""

from pathlib import Path

import pandas as pd
import pytest

from qkscore import QKScoreError
from qkscore.analysis.frames import ESTIMATE, write_frame
from qkscore.files import write_json
from qkscore.tables import base_vs_instruct, logic_mixture, logic_transfer, versus_published
from qkscore.tables.inputs import Inputs

QWEN = "Qwen/Qwen2.5-1.5B-Instruct"


@pytest.fixture
def inputs_with(tmp_path, monkeypatch):
    """From each model, dataset and setup's accuracies: the baseline's, then those of one layer."""
    monkeypatch.chdir(tmp_path)

    def build(accuracies):
        models = {model: {"name": model, "id": QWEN} for model, _ in accuracies}
        datasets = {
            name: {"title": name, "source": name, "task": "logic"} for _, name in accuracies
        }
        files = {
            "heads": {pair: Path(*pair, "heads.csv") for pair in accuracies},
            "splits": {("", name): Path(f"{name}.json") for name in datasets},
            "results": {},
        }
        for (model, dataset), setups in accuracies.items():
            rows = [
                {
                    "setup": setup,
                    "variant": "paper",
                    "layer": min(head, 0),
                    "head": head,
                    "calibration_n": 9,
                    "calibration": value,
                }
                | {f"{start}{name}": value for name in ESTIMATE for start in ("", "all_")}
                for setup, values in setups.items()
                for head, value in enumerate(values, -1)
            ]
            write_frame(files["heads"][model, dataset], rows)
            premises = {"calibration": [dataset.removeprefix("copy of ")], "evaluation": []}
            sets = {f"{setup}.paper": {"premises": premises} for setup in setups}
            write_json(files["splits"]["", dataset], {"sets": sets})
        return Inputs(files, models, datasets)

    return build


def marked(table):
    return [
        (row[1].text, row[2].text, "b" * row[2].bold + "u" * row[2].underline)
        for block in table.blocks
        for row in block
    ]


def test_transfer_chooses_on_the_source_alone_and_marks_as_the_paper_does(inputs_with):
    inputs = inputs_with(
        {
            ("m", "source"): {"a-1": [0.5, 0.6, 0.9, 0.8, 0.7, 0.65, 0.1]},
            ("m", "target"): {"all": [0.55, 0.5, 0.55, 0.7, 0.6, 0.2, 1.0]},
        }
    )
    (table,) = logic_transfer.make(
        inputs, {"source": {"source": ["a-1"]}}, {"target": ["all"]}
    ).tables
    assert marked(table) == [
        ("(0, 1)", "55.0", ""),
        ("(0, 2)", "70.0", "b"),
        ("(0, 3)", "60.0", "u"),
        ("(0, 4)", "20.0", ""),
        ("(0, 0)", "50.0", ""),
        ("Baseline", "55.0", ""),
    ]


def test_a_target_that_shares_contexts_with_the_source_is_refused(inputs_with):
    inputs = inputs_with({("m", name): {"all": [0.5, 0.5]} for name in ("a", "copy of a")})
    with pytest.raises(QKScoreError, match="the target copy of a shares contexts"):
        logic_transfer.make(inputs, {"a": {"a": ["all"]}}, {"copy of a": ["all"]})


def test_a_mixture_weighs_every_setup_equally(inputs_with):
    inputs = inputs_with(
        {
            ("m", "many"): {"a-1": [0, 0.8, 0.6], "a-2": [0, 0.8, 0.6]},
            ("m", "one"): {"all": [0, 0.5, 0.8]},
            ("m", "target"): {"all": [0.5, 0.5, 0.5]},
        }
    )
    sources = {"many": {"many": ["a-1", "a-2"]}, "one": {"one": ["all"]}}
    (table,) = logic_mixture.make(inputs, sources, {"target": ["all"]}).tables
    assert [(block[0][0].text, block[0][1].text) for block in table.blocks] == [
        ("many", "(0, 0)"),
        ("one", "(0, 1)"),
        ("Mixture", "(0, 0)"),
        ("", "Baseline"),
    ]


def test_pairs_are_correlated_and_those_of_different_shapes_refused(inputs_with):
    layers = {"a": [0.9, 0.1, 0.2, 0.3], "b": [0.9, 0.6, 0.4, 0.2], "c": [0.5, 0.5]}
    inputs = inputs_with({(model, "d"): {"all": values} for model, values in layers.items()})
    assert base_vs_instruct.make(inputs, [["a", "b"]], {"d": ["all"]}).frame.correlation.iloc[
        0
    ] == pytest.approx(-1)
    with pytest.raises(QKScoreError, match="a has 1 layers of 3 heads and c has 1 layers of 1"):
        base_vs_instruct.make(inputs, [["a", "c"]], {"d": ["all"]})


def test_published_numbers_stand_beside_ours_with_their_errata(inputs_with):
    inputs = inputs_with(
        {("m", "prontoqa"): {"modus_ponens-2": [0.8, 0.9], "distractors-1": [0.7, 0.75]}}
    )
    result = versus_published.make(inputs, [])
    found = result.frame.set_index(["setup", "measure"])
    assert tuple(found.loc["modus_ponens-2", "qk"][["value", "published"]]) == pytest.approx(
        (0.9, 0.9149)
    )
    assert pd.isna(found.erratum["modus_ponens-2", "baseline"])
    assert result.tables[0].notes == ["(1) the row repeats Table 6's."]


def test_published_choice_and_selection_numbers_are_matched(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    tasks = {"mmlu_pro": "choice", "math500": "solutions"}
    datasets = {name: {"title": name, "source": name, "task": task} for name, task in tasks.items()}
    models = {"m": {"name": "m", "id": "meta-llama/Llama-3.1-8B"}}
    results = {("m", name): Path(f"{name}.csv") for name in tasks}
    inputs = Inputs({"heads": {}, "results": results}, models, datasets)
    rows = {
        "mmlu_pro": {"experiment": "choice", "setting": "reasoning", "metric": "permutation"},
        "math500": {"experiment": "selection", "subset": "mixed", "calibrated_on": "math500"},
    }
    for name, row in rows.items():
        write_frame(results["m", name], [row | {"method": "qk"} | dict.fromkeys(ESTIMATE, 0.5)])
    assert list(versus_published.make(inputs, []).frame.published) == pytest.approx([0.2839, 0.538])


def test_a_table_never_mixes_revisions_of_a_model(tmp_path):
    files = {("m", name): tmp_path / name for name in "ab"}
    meta = dict.fromkeys(["dtype", "tap", "items_hash", "code_hash"], "")
    meta |= {"prompt": {"name": ""}, "labelled": [], "libraries": {}}
    for (_, name), path in files.items():
        write_json(path, {"all.paper": meta | {"revision": f"of {name}"}})
    datasets = {name: {"source": name} for name in "ab"}
    inputs = Inputs({"provenance": files}, {"m": {"name": "m", "id": "m"}}, datasets)
    with pytest.raises(QKScoreError, match="from revision of b of m, and others from of a"):
        assert inputs.provenance
