"""Fingerprints of values, of files and of the package's own code."""

import ast
import hashlib
import json
import random
from functools import cache
from pathlib import Path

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


def source_files(*modules: str) -> list[Path]:
    """The files of these modules of the package, and of all that they import from it."""
    found: set[Path] = set()
    pending = [f"qkscore.{module}" for module in modules]
    while pending:
        path = _module_file(pending.pop())
        if path and path not in found:
            found.add(path)
            pending += _imports(path)
    return sorted(found)


@cache
def fingerprint(*modules: str, within: str = "") -> str:
    """Changes with what these modules do, and with what those that they import do.

    Comments, docstrings and layout do not count, nor do modules outside the subpackage `within`.
    """
    files = [path for path in source_files(*modules) if path.is_relative_to(PACKAGE / within)]
    return digest([_without_docstrings(path) for path in files])


@cache
def _without_docstrings(path: Path) -> str:
    tree = ast.parse(path.read_bytes())
    for node in ast.walk(tree):
        documented = ast.Module | ast.ClassDef | ast.FunctionDef
        if isinstance(node, documented) and ast.get_docstring(node) is not None:
            del node.body[0]
    return ast.unparse(tree)


def _module_file(name: str) -> Path | None:
    top, *parts = name.split(".")
    if top != "qkscore" or not parts:
        return None
    base = PACKAGE.joinpath(*parts)
    return next((p for p in (base.with_suffix(".py"), base / "__init__.py") if p.is_file()), None)


@cache
def _imports(path: Path) -> list[str]:
    names = []
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.ImportFrom) and node.module:
            names += [node.module, *(f"{node.module}.{alias.name}" for alias in node.names)]
    return names
