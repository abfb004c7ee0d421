from pathlib import Path

from qkscore.files import read_text, read_yaml, write_text
from qkscore.steps import Option
from qkscore.steps.table import inputs_of
from qkscore.study.catalogue import tables_of
from qkscore.study.config import Study
from qkscore.tables.audit import audited
from qkscore.tables.findings import findings_of
from qkscore.tables.summary import summary


def run(
    config: Option[Path],
    provenance: Option[list[Path]],
    outcomes: Option[list[Path]],
    sections: Option[list[Path]],
    out: Option[Path],
) -> None:
    """Write one page with a study's findings, and then the sections that `table` made."""
    study = Study(read_yaml(config))
    audit = next(table for table in tables_of(study) if table.kind == "audit")
    inputs = inputs_of(audit, {"provenance": provenance, "outcomes": outcomes})
    parts = {path.stem: read_text(path) for path in sections}
    write_text(out, summary(study.name, findings_of(audited(inputs)), parts, inputs))
