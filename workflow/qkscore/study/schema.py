"""Checking a config against its schema, with one short message for the first fault."""

from collections.abc import Mapping
from typing import Any

from jsonschema import Draft202012Validator

from qkscore.errors import QKScoreError, located, unknown
from qkscore.files import PROJECT, read_yaml


def check_schema(config: Mapping[str, Any]) -> None:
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
            is_name = "propertyNames" in fault.schema_path  # values may be secrets; names are not
            raise QKScoreError(f"{fault.instance!r} " * is_name + fault.schema["description"])
        needs_quotes = fault.validator == "type" and fault.validator_value == "string"
        raise QKScoreError(fault.message + "; put it in quotes" * needs_quotes)
