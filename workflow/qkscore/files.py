"""Finding bundled resources, and reading and writing whole files."""

import json
import os
import uuid
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import yaml

from qkscore.errors import QKScoreError

PACKAGE = Path(__file__).parent
# A wheel carries the workflow's files inside the package; a checkout has them around it.
PROJECT = PACKAGE / "_project" if (PACKAGE / "_project").is_dir() else PACKAGE.parents[1]
RESOURCES = PROJECT / "resources"


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a scratch path that replaces `path` only if the block finishes."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        yield scratch
        with scratch.open("r+b") as written:
            os.fsync(written)
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def check_outputs(outputs: Iterable[Path], inputs: Iterable[Path]) -> None:
    sources = {path.resolve() for path in inputs}
    for path in outputs:
        if path.is_dir():
            raise QKScoreError(f"{path}: --out must name a file, not a folder")
        if path.resolve() in sources:
            raise QKScoreError(f"{path}: --out would overwrite the input")


def read_text(path: Path) -> str:
    try:
        return path.read_bytes().decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise QKScoreError(f"{path}, line {line}: not UTF-8 text; save it as UTF-8") from None
    except OSError as error:
        raise QKScoreError(f"{path}: {error.strerror}") from None


def write_text(path: Path, text: str) -> None:
    with atomic(path) as scratch:
        scratch.write_text(text, encoding="utf-8", newline="")


class _UniqueKeyLoader(yaml.SafeLoader):
    """PyYAML itself keeps the last of two equal keys, and says nothing."""

    def compose_mapping_node(self, anchor: Any) -> yaml.MappingNode:
        node = super().compose_mapping_node(anchor)
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode) and key.value != "<<":
                if key.value in seen:
                    line = key.start_mark.line + 1
                    raise yaml.YAMLError(f"line {line} gives the key {key.value!r} a second time")
                seen.add(key.value)
        return node


def parse_yaml(text: str, path: Path) -> Any:
    try:
        return yaml.load(text, _UniqueKeyLoader)
    except yaml.YAMLError as error:
        raise QKScoreError(f"{path}: not valid YAML: {error}") from None


def read_yaml(path: Path) -> Any:
    return parse_yaml(read_text(path), path)


def as_yaml(value: Any) -> str:
    """By way of JSON, which turns Snakemake's ordered mappings into plain ones."""
    return yaml.safe_dump(json.loads(json.dumps(value)), sort_keys=False, allow_unicode=True)


def read_json(path: Path) -> Any:
    try:
        return json.loads(read_text(path))
    except json.JSONDecodeError as error:
        raise QKScoreError(f"{path}, line {error.lineno}: not valid JSON: {error.msg}") from None


def write_json(path: Path, value: Any) -> None:
    write_text(path, json.dumps(value, ensure_ascii=False) + "\n")


def write_jsonl(path: Path, rows: Iterable[Mapping[str, Any]]) -> None:
    encoding: dict[str, Any] = {"encoding": "utf-8", "errors": "backslashreplace", "newline": ""}
    with atomic(path) as scratch, scratch.open("w", **encoding) as out:
        out.writelines(json.dumps(row, ensure_ascii=False) + "\n" for row in rows)
