"""From a model's name to files on disk and the exact revision that they are."""

import os
import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from qkscore.errors import QKScoreError, first_line, located
from qkscore.files import read_json, write_json
from qkscore.hashing import digest, file_hash
from qkscore.store import Store

# Weights as safetensors, config and tokenizer. Pickles and Python files are never fetched.
_WEIGHTS = ("model*.safetensors", "adapter_model.safetensors")
FILE_PATTERNS = (*_WEIGHTS, "*.json", "*.txt", "*.model", "*.jinja")
_ADAPTER = "adapter_config.json"
_PART_OF_A_MODEL = re.compile(r"\.safetensors$|config|token|vocab|merges|template|index")


@dataclass(frozen=True)
class Checkpoint:
    model: str  # a Hub id or a folder
    # A commit hash, or for a folder a hash of its files. An adapter adds "+" and its base's.
    revision: str

    @classmethod
    def resolve(
        cls, model: str | os.PathLike[str], revision: str | None = None, store: Path | None = None
    ) -> Checkpoint:
        """Pin a Hub id, a folder, or a pin file written by `save`, downloading what is missing."""
        path = Path(model).expanduser()
        if path.is_file() and path.suffix == ".json":
            pin = read_json(path)
            if not isinstance(pin, dict) or pin.keys() != {"model", "revision"}:
                raise QKScoreError(f"{path}: not a model; give the folder that holds it")
            return cls.pinned(pin["model"], pin["revision"], store)
        asked, _, asked_base = (revision or "").partition("+")
        if path.is_dir():
            name, folder, own = str(path.resolve()), path, _folder_revision(path, store)
        else:
            name, folder = str(model), _download(str(model), asked or None)
            own = folder.name
        if (base := _base_of(folder)) is None:
            return cls(name, own)
        with located(f"the base of the adapter {str(model)!r}"):
            found = cls.resolve(base.name, (own == asked and asked_base) or base.revision, store)
            if found.adapter:
                raise QKScoreError("it has an adapter too; merge that one into its weights")
        return cls(name, f"{own}+{found.revision}")

    @classmethod
    def pinned(cls, model: str, revision: str, store: Path | None = None) -> Checkpoint:
        """The model at exactly this revision. A folder whose files have changed is refused."""
        found = cls.resolve(model, revision, store)
        if found.revision != revision:
            raise QKScoreError(
                f"{model}: its files have changed since it was pinned; run the workflow again"
            )
        return found

    @property
    def folder(self) -> Path:
        """Where the weights are: of an adapter that stands alone, its base's."""
        own = self._own_folder
        base = _base_of(own)
        return _folder_of(base.name, self.revision.partition("+")[2]) if base else own

    @property
    def adapter(self) -> Path | None:
        own = self._own_folder
        return own if (own / _ADAPTER).is_file() else None

    @property
    def tokenizer_folder(self) -> Path:
        own = self._own_folder
        return own if (own / "tokenizer_config.json").is_file() else self.folder

    @contextmanager
    def base_weights(self) -> Iterator[Path]:
        """`folder` without an adapter, which libraries would load in their own way."""
        folder = self.folder
        if self.adapter != folder:
            yield folder
            return
        with tempfile.TemporaryDirectory() as links:
            for path in set(folder.iterdir()) - set(folder.glob("adapter_*")):
                Path(links, path.name).symlink_to(path)
            yield Path(links)

    @cached_property
    def _own_folder(self) -> Path:
        return _folder_of(self.model, self.revision.partition("+")[0])

    def save(self, path: Path) -> None:
        write_json(path, asdict(self))


def folder_stamp(folder: Path) -> str:
    """Changes whenever the checkpoint's files do, without reading them."""
    stamps = {path.name: _stamp(path) for path in _model_files(folder)}
    if (base := _base_of(folder)) and Path(base.name).is_dir():
        stamps |= {str(path): _stamp(path) for path in _model_files(Path(base.name))}
    return digest(stamps)


class _Base(NamedTuple):
    name: str
    revision: str | None


def _base_of(folder: Path) -> _Base | None:
    """The model that an adapter was trained on, unless its weights lie beside the adapter."""
    if not (folder / _ADAPTER).is_file() or _holds_weights(folder):
        return None
    config = read_json(folder / _ADAPTER)
    name = config.get("base_model_name_or_path") if isinstance(config, dict) else None
    if not name or Path(name).resolve() == folder.resolve():
        raise QKScoreError(f"{folder / _ADAPTER}: 'base_model_name_or_path' names no other model")
    # peft keeps a relative path as it was typed, and not where that was.
    places = {(start / name).resolve() for start in (Path(), folder.parent, folder)}
    found = sorted(str(place) for place in places if (place / "config.json").is_file())
    if len(found) > 1:
        raise QKScoreError(
            f"{folder / _ADAPTER}: its base {name!r} could be {' or '.join(found)}; "
            "write the whole path there"
        )
    return _Base(found[0] if found else name, config.get("revision"))


def _holds_weights(folder: Path) -> bool:
    """An index counts even where its shards are missing, which loading then reports."""
    names = {*_weight_names(folder), "model.safetensors.index.json"}
    return any((folder / name).exists() for name in names)


def _folder_of(model: str, revision: str) -> Path:
    return Path(model).expanduser() if revision.startswith("local-") else _download(model, revision)


def _stamp(path: Path) -> tuple[int, int, int]:
    """A copy can keep a file's size and date, but no program can set its change time."""
    status = path.stat()
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns


def _model_files(folder: Path) -> list[Path]:
    """A user's items or probe may be saved beside the model without being part of it."""
    files = {path for pattern in FILE_PATTERNS for path in folder.glob(pattern)}
    files = {path for path in files if _PART_OF_A_MODEL.search(path.name)}
    return sorted(
        files | {path for name in _weight_names(folder) if (path := folder / name).is_file()}
    )


def _weight_names(folder: Path) -> set[str]:
    """The files that transformers reads, which the config and the index may call anything."""
    config = read_json(folder / "config.json") if (folder / "config.json").is_file() else {}
    named = config.get("transformers_weights") if isinstance(config, dict) else None
    index = folder / (named or "model.safetensors.index.json")
    if index.suffix != ".json" or not index.is_file():
        return {named or "model.safetensors"}
    try:
        return set(read_json(index)["weight_map"].values())
    except KeyError, TypeError, AttributeError:
        raise QKScoreError(f"{index}: it has no 'weight_map' of names and files") from None


def _folder_revision(folder: Path, root: Path | None) -> str:
    if not (folder / "config.json").is_file() and not (folder / _ADAPTER).is_file():
        raise QKScoreError(f"{folder}: no config.json, so not a model checkpoint")
    known = Store("file-hashes", "sha256", root)
    hashes = {}
    for path in _model_files(folder):
        key = digest(str(path.resolve()), *_stamp(path))
        if (value := known.get(key)) is None:
            value = file_hash(path)
            with suppress(OSError):  # where nothing may be written, hashing again costs only time
                known.put({key: value})
        hashes[path.name] = value.hex()
    return f"local-{digest(hashes)}"


def _download(model: str, revision: str | None) -> Path:
    from huggingface_hub import errors, hf_hub_download, snapshot_download

    try:
        # With a commit hash that is in the cache, this asks the network nothing.
        try:
            folder = Path(hf_hub_download(model, "config.json", revision=revision)).parent
        except errors.EntryNotFoundError:
            folder = Path(hf_hub_download(model, _ADAPTER, revision=revision)).parent
        if not _is_whole(folder):
            snapshot_download(
                model,
                revision=folder.name,
                allow_patterns=list(FILE_PATTERNS),
                ignore_patterns="*/*",
            )
            if (folder / "model.safetensors.index.json").is_file():
                for name in _weight_names(folder):
                    hf_hub_download(model, name, revision=folder.name)
        return folder
    except errors.GatedRepoError:
        cause = (
            f"it is gated. Accept its terms at https://huggingface.co/{model}, "
            "then run `hf auth login` or set HF_TOKEN"
        )
    except errors.RevisionNotFoundError:
        cause = f"it has no revision {revision!r}"
    except errors.RepositoryNotFoundError, errors.HFValidationError:
        cause = "there is no such folder, and no such model on the Hub (or it is private)"
    except (errors.HfHubHTTPError, OSError) as error:
        cause = (
            f"it is not a folder or in the Hub cache, and cannot be fetched: {first_line(error)}"
        )
    raise QKScoreError(f"model {model!r}: {cause}")


def _is_whole(folder: Path) -> bool:
    """Whether a cached snapshot has all its files, which an interrupted download has not."""
    if (folder / _ADAPTER).is_file():
        return False  # which files it should have is not known, so the Hub's client is asked
    names = {*_weight_names(folder), "tokenizer.json", "tokenizer_config.json"}
    return all((folder / name).is_file() for name in names)
