"""The bundled requests, which ask a model to write something. Only their fields are filled in."""

import re
from functools import cache

from qkscore.files import RESOURCES, read_yaml

_FIELD = re.compile(r"\{(problem|question|answer|response)\}")


@cache
def request_templates() -> dict[str, str]:
    return dict(read_yaml(RESOURCES / "requests.yaml"))


def request_text(name: str, **fields: str) -> str:
    return _FIELD.sub(lambda field: fields[field[1]], request_templates()[name])


def solving_requests() -> list[str]:
    """The names of those that ask about a problem, and nothing else."""
    templates = request_templates().items()
    return [name for name, text in templates if set(_FIELD.findall(text)) == {"problem"}]
