"""Make one table or figure."""

from importlib import import_module
from pathlib import Path
from typing import Any

from qkscore.errors import located
from qkscore.tables.inputs import Inputs
from qkscore.tables.rendering import save


def run(
    kind: str, about: dict[str, Any], options: dict[str, Any], outputs: dict[str, str], **shown: Any
) -> None:
    inputs = Inputs(**shown)
    with located(kind):
        result = import_module(f"qkscore.tables.{kind}").make(inputs, **options)
    save(result, kind, about, inputs, {ending: Path(path) for ending, path in outputs.items()})
