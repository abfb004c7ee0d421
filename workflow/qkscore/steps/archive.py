"""Pack what the tables are made from, with a config that builds them from it."""

import io
import tarfile
from pathlib import Path
from typing import Any

import yaml

from qkscore.files import atomic


def run(members: list[str], config: dict[str, Any], config_path: str, out: str) -> None:
    text = yaml.safe_dump(config, sort_keys=False, allow_unicode=True).encode()
    with atomic(Path(out)) as scratch, tarfile.open(scratch, "w:gz", compresslevel=1) as archive:
        entry = tarfile.TarInfo(config_path)
        entry.size = len(text)
        archive.addfile(entry, io.BytesIO(text))
        for member in members:
            archive.add(member, filter=_anonymous)


def _anonymous(entry: tarfile.TarInfo) -> tarfile.TarInfo:
    entry.uid = entry.gid = 0
    entry.uname = entry.gname = ""
    return entry
