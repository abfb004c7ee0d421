from collections.abc import Mapping
from importlib import import_module
from pathlib import Path

from qkscore.errors import QKScoreError, check_names, located
from qkscore.files import read_yaml
from qkscore.steps import Option
from qkscore.study.catalogue import tables_of
from qkscore.study.config import Study
from qkscore.study.kinds import TableEntry
from qkscore.tables.inputs import Inputs
from qkscore.tables.rendering import save

Files = Option[list[Path] | None]


def run(
    name: Option[str],
    config: Option[Path],
    out: Option[list[Path]],
    provenance: Files = None,
    splits: Files = None,
    heads: Files = None,
    results: Files = None,
    outcomes: Files = None,
    transfers: Files = None,
    ablations: Files = None,
) -> None:
    """Make one table or figure, in the formats that the endings of --out name.

    Files of one kind come in the config's order, by model and then by dataset.
    """
    tables = {table.name: table for table in tables_of(Study(read_yaml(config)))}
    check_names("table", [name], tables)
    table = tables[name]
    given = {
        "provenance": provenance or [],
        "splits": splits or [],
        "heads": heads or [],
        "results": results or [],
        "outcomes": outcomes or [],
        "transfers": transfers or [],
        "ablations": ablations or [],
    }
    with located(name):
        inputs = inputs_of(table, given)
        result = import_module(f"qkscore.tables.{table.kind}").make(inputs, **table.options)
    save(result, table.kind, table.about, inputs, {path.suffix[1:]: path for path in out})


def inputs_of(table: TableEntry, given: Mapping[str, list[Path]]) -> Inputs:
    files = {}
    for kind, paths in given.items():
        if len(paths) != len(subjects := table.reads(kind)):
            raise QKScoreError(f"--{kind} has {len(paths)} files, and needs {len(subjects)}")
        files[kind] = dict(zip(subjects, paths, strict=True))
    return Inputs(files, **table.labels)
