"""Fingerprints of values, of files and of the package's own code."""

import ast
import hashlib
import json
import random
from functools import cache
from importlib.util import resolve_name
from pathlib import Path
from typing import NamedTuple

from qkscore.files import PACKAGE


def digest(*values: object) -> str:
    """128 bits of the SHA-256 of JSON-like values, in hex."""
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()[:32]


def seeded(*values: object) -> random.Random:
    """A random stream that depends on these values alone."""
    return random.Random(int(digest(*values), 16))


def content(*files: Path) -> str:
    """Changes with the bytes of these files, whatever their dates."""
    return digest([file_hash(path).hex() for path in files])


def file_hash(path: Path) -> bytes:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").digest()


@cache
def fingerprint(*modules: str, within: str = "") -> str:
    """Changes with what these modules of the package do, and with what those that they import do.

    Comments, docstrings and layout do not count, nor do modules outside the subpackage `within`.
    """
    found: dict[Path, str] = {}
    pending = [f"qkscore.{module}" for module in modules]
    while pending:
        path = _module_file(pending.pop())
        if path and path not in found:
            found[path] = _parsed(path).code
            pending += _parsed(path).imports
    return digest([found[path] for path in sorted(found) if path.is_relative_to(PACKAGE / within)])


class _Module(NamedTuple):
    code: str  # without comments and docstrings
    imports: list[str]


@cache
def _parsed(path: Path) -> _Module:
    tree, imports = ast.parse(path.read_bytes(), path), []
    package = ".".join(["qkscore", *path.parent.relative_to(PACKAGE).parts])
    for node in ast.walk(tree):
        match node:
            case ast.Import():
                imports += [alias.name for alias in node.names]
            case ast.ImportFrom():
                module = resolve_name("." * node.level + (node.module or ""), package)
                imports += [module, *(f"{module}.{alias.name}" for alias in node.names)]
            case ast.Module() | ast.ClassDef() | ast.FunctionDef() if ast.get_docstring(node):
                del node.body[0]
    return _Module(ast.unparse(tree), imports)


@cache
def _module_file(name: str) -> Path | None:
    top, *parts = name.split(".")
    if top != "qkscore" or not parts:
        return None
    base = PACKAGE.joinpath(*parts)
    return next((p for p in (base.with_suffix(".py"), base / "__init__.py") if p.is_file()), None)
