"""Write docs/results.md and its figures from the cpu study, so that no number in it is typed."""

import sys
from pathlib import Path
from typing import Any

import jinja2
import pandas as pd

from qkscore.analysis.choice import NAMES
from qkscore.analysis.metrics import paired_gain
from qkscore.files import read_yaml
from qkscore.study.config import Study
from qkscore.tables import accuracies, best_of_n
from qkscore.tables.grid import gain_interval, percent, set_names

DOCS = Path(__file__).parent
TABLES, RESULTS = Path("paper_tables/cpu"), Path("results/cpu")
SETTINGS = {"direct": "Directly", "reasoning": "After reasoning"}


def rows(table: str, **wanted: Any) -> pd.DataFrame:
    """Those of a table's CSV file whose columns have the wanted value, or one of a list."""
    found = pd.read_csv(TABLES / f"{table}.csv")
    for column, values in wanted.items():
        found = found[found[column].isin(values if isinstance(values, list) else [values])]
    if found.empty:
        sys.exit(f"{table}.csv has no row with {wanted}")
    return found


def row(table: str, **wanted: Any) -> dict[str, Any]:
    (only,) = rows(table, **wanted).to_dict("records")
    return dict(only)


def gain(found: dict[str, Any], name: str = "gain") -> str:
    interval = gain_interval(found[f"{name}_low"], found[f"{name}_high"])
    return f"{percent(found[name], signed=True)} {interval}"


def reasoning_gain(dataset: str, method: str) -> str:
    """Paired, over answering the same questions directly."""
    (file,) = RESULTS.glob(f"calibrations/*/{dataset}/outcomes.parquet")
    outcomes = pd.read_parquet(file)
    own = outcomes[(outcomes.trial == "main") & (outcomes.method == method)]
    direct, reasoned = (own[own.variant == view] for view in ("paper", "paper_reasoned"))
    both = direct.merge(reasoned, on=["id", "group"])
    before, after = both.right_x.to_numpy(), both.right_y.to_numpy()
    found = paired_gain(after, [before], both.group.to_numpy())
    return gain(dict(zip(("gain", "gain_low", "gain_high"), found[:3], strict=True)))


def titled(frame: pd.DataFrame) -> pd.DataFrame:
    datasets = Study(read_yaml(RESULTS / "config.yaml")).datasets
    return frame.assign(title=[datasets[name].title for name in frame.dataset])


def draw_figures() -> None:
    logic, choice = (
        rows("accuracies", dataset=names) for names in ("chains", ["arc_easy", "mmlu_pro"])
    )
    variants = logic.variant.map({"paper": "as published", "controlled": "without the word cue"})
    hops = [f"{n} hop" + "s" * (n != "1") for n in logic.setup.str.removeprefix("modus_ponens-")]
    reasoning = rows("choice_arc_reasoning", metric="accuracy")
    methods = reasoning.method.map({theirs: ours for ours, theirs in NAMES.items()})
    figures = {
        "logic": accuracies.draw(logic.assign(title="ProntoQA " + variants, name=hops)),
        "solutions": best_of_n.draw(
            titled(rows("best_of_n", dataset="gsm8k_short", problems="all"))
        ),
        "choice": accuracies.draw(titled(choice).assign(name=set_names(choice))),
        "reasoning": accuracies.draw(
            titled(reasoning).assign(method=methods, name=reasoning.setting.map(SETTINGS))
        ),
    }
    for name, figure in figures.items():
        figure.savefig(DOCS / "images" / f"{name}.png")


if __name__ == "__main__":
    draw_figures()
    source = (DOCS / "results.md.j2").read_text(encoding="utf-8")
    template = jinja2.Template(source, undefined=jinja2.StrictUndefined, trim_blocks=True)
    helpers = {f.__name__: f for f in (rows, row, percent, gain, reasoning_gain)}
    (DOCS / "results.md").write_text(template.render(helpers) + "\n", encoding="utf-8")
