"""Fetching a source's files at their pinned revision, or taking them from a local folder."""

import hashlib
import json
import shutil
import tempfile
import zipfile
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import pooch

from qkscore.datasets.sources import ORIGIN, ROWS, WHOLE, Source
from qkscore.errors import QKScoreError, first_line
from qkscore.files import write_json, write_jsonl
from qkscore.items.rows import read_rows

RETRIES = 3


def fetch(source: Source, out: Path, data_dir: Path | None = None) -> None:
    """Fill the folder `out`, or fail and leave nothing."""
    local = data_dir if source.folder else None
    out.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=out.parent, prefix=".") as scratch:
        staged = Path(scratch) / "files"
        write_json(staged / ORIGIN, {"note": ""})
        if columns := source.hub.get("columns"):
            rows = _local_rows(source, local) if local else _from_hub(source.hub, staged)
            write_jsonl(staged / ROWS, (_listed(row, columns) for row in rows))
        elif source.hub:
            _from_hub(source.hub, staged).to_parquet(staged / WHOLE)
        elif local:
            for name, checksum in source.files.items():
                (staged / name).parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(_checked(local / source.folder / name, checksum), staged / name)
        else:
            _download(source, staged)
        shutil.rmtree(out, ignore_errors=True)
        staged.rename(out)


def _download(source: Source, folder: Path) -> None:
    remote = pooch.create(
        folder, f"{source.url}/", registry=dict(source.files), retry_if_failed=RETRIES
    )
    for name in source.files:
        try:
            remote.fetch(name)
        except ValueError:
            raise QKScoreError(
                f"{source.url}/{name}: the file does not match its checksum"
            ) from None
        except OSError as error:
            raise QKScoreError(
                f"{source.url}/{name}: cannot download: {first_line(error)}"
            ) from None


def _checked(path: Path, checksum: str) -> Path:
    if not path.is_file():
        raise QKScoreError(f"{path}: no such file under data_dir")
    if hashlib.sha256(path.read_bytes()).hexdigest() != checksum:
        raise QKScoreError(f"{path}: the file does not match its checksum")
    return path


def _local_rows(source: Source, data_dir: Path) -> Iterable[Any]:
    """The split as one file in the Hub's columns, or the archive that the source lists."""
    folder, split = data_dir / source.folder, source.hub["split"]
    for path in source.local_rows(data_dir):
        return (row for _, row in read_rows(path))
    for name, checksum in source.files.items():
        with zipfile.ZipFile(_checked(folder / name, checksum)) as archive:
            member = next(name for name in archive.namelist() if name.endswith(".json"))
            return list(json.loads(archive.read(member)))
    raise QKScoreError(f"{folder}: no {split}.parquet or {split}.jsonl under data_dir")


def _from_hub(hub: Mapping[str, Any], folder: Path) -> Any:
    import datasets
    import huggingface_hub

    try:
        commit = huggingface_hub.dataset_info(hub["id"], revision=hub.get("revision")).sha
        rows = datasets.load_dataset(
            hub["id"], hub.get("subset"), split=hub["split"], revision=commit
        )
    except Exception as error:  # the Hub client, Arrow and the network each have their own
        raise QKScoreError(
            f"cannot load {hub['id']} from the Hub: {first_line(error)}\nIf it is gated, accept "
            f"its terms at https://huggingface.co/datasets/{hub['id']}, then run `hf auth login` "
            "or set HF_TOKEN."
        ) from None
    write_json(folder / ORIGIN, {"note": f"{hub['id']} was read at commit {commit}."})
    media = (datasets.Image, datasets.Audio, datasets.Video)
    unread = [name for name, kind in rows.features.items() if isinstance(kind, media)]
    return rows.remove_columns(unread)


def _listed(row: Mapping[str, Any], columns: Any) -> Mapping[str, Any]:
    if missing := [name for name in columns if name not in row]:
        raise QKScoreError(f"the column {missing[0]!r} is missing")
    # Of a picture, it only matters that there is one.
    return {name: bool(row[name]) if name == "image" else row[name] for name in columns}
