import io
import tarfile
from pathlib import Path

from qkscore.files import as_yaml, atomic, read_yaml
from qkscore.steps import Option


def run(config: Option[Path], members: Option[list[Path]], out: Option[Path]) -> None:
    """Pack what the tables are made from, with an archived.yaml that builds them from it."""
    text = as_yaml(read_yaml(config) | {"archived": True}).encode()
    with atomic(out) as scratch, tarfile.open(scratch, "w:gz", compresslevel=1) as archive:
        entry = tarfile.TarInfo(str(config.with_name("archived.yaml")))
        entry.size = len(text)
        archive.addfile(entry, io.BytesIO(text))
        for member in sorted(set(members)):
            archive.add(member, filter=_anonymous)


def _anonymous(entry: tarfile.TarInfo) -> tarfile.TarInfo:
    entry.uid = entry.gid = 0
    entry.uname = entry.gname = ""
    return entry
