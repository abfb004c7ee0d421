"""Checking a config before anything runs, with one short message for the first fault."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from jsonschema import Draft202012Validator

from qkscore.errors import QKScoreError, located, unknown
from qkscore.files import PROJECT, parse_yaml, read_text, read_yaml
from qkscore.items.rows import files_in
from qkscore.models.checkpoints import folder_stamp
from qkscore.prompts import Prompt
from qkscore.study.config import Study


def checked_study(config: Mapping[str, Any], files: Iterable[str | Path] = ()) -> Study:
    """`files` are those that Snakemake read `config` from, keeping the last of repeated keys."""
    for path in map(Path, files):
        parse_yaml(read_text(path).expandtabs(), path)  # JSON may be indented with tabs
    _check_schema(config)
    study = Study(config)
    for name, dataset in study.datasets.items():
        with located(f"datasets.{name}"):
            Prompt.load(dataset.task, dataset.prompt)
            if not study.archived:
                files_in(dataset.paths)
    for model in study.models.values():
        if model.folder.is_dir() and not study.archived:
            folder_stamp(model.folder)
    return study


def _check_schema(config: Mapping[str, Any]) -> None:
    schema = read_yaml(PROJECT / "workflow" / "schemas" / "config.schema.yaml")
    faults: list[Any] = list(Draft202012Validator(schema).iter_errors(config))
    if not faults:
        return
    # A misspelt key also shows as a missing one, and is the more useful of the two to hear of.
    fault = min(faults, key=lambda fault: fault.validator != "additionalProperties")
    with located(fault.json_path.removeprefix("$").removeprefix(".") or "top level"):
        if fault.validator == "additionalProperties":
            known = fault.schema["properties"]
            raise unknown(
                "key", str(next(key for key in fault.instance if key not in known)), known
            )
        if fault.validator in ("pattern", "anyOf"):
            # A name is quoted. A value is not, since it may be a secret.
            name = f"{fault.instance!r} " if "propertyNames" in fault.schema_path else ""
            raise QKScoreError(name + fault.schema["description"])
        if fault.validator == "type" and fault.validator_value == "string":
            raise QKScoreError(f"{fault.message}; put it in quotes")
        raise QKScoreError(fault.message)
