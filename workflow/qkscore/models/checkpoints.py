"""From a model's name to files on disk and the exact revision that they are."""

import hashlib
import os
import re
from dataclasses import asdict, dataclass
from pathlib import Path

from qkscore.errors import QKScoreError, first_line
from qkscore.files import read_json, write_json
from qkscore.hashing import digest
from qkscore.store import Store

# Weights as safetensors, config and tokenizer. Pickles and Python files are never fetched.
FILE_PATTERNS = ("model*.safetensors", "*.json", "*.txt", "*.model", "*.jinja")


@dataclass(frozen=True)
class Checkpoint:
    model: str  # a Hub id or a folder
    revision: str  # a commit hash, or for a folder a hash of its files

    @classmethod
    def resolve(
        cls, model: str | os.PathLike[str], revision: str | None = None, store: Path | None = None
    ) -> "Checkpoint":
        """Pin a Hub id, a folder, or a pin file written by `save`, downloading what is missing."""
        path = Path(model).expanduser()
        if path.is_file() and path.suffix == ".json":
            pin = read_json(path)
            if not isinstance(pin, dict) or pin.keys() != {"model", "revision"}:
                raise QKScoreError(f"{path}: not a model; give the folder that holds it")
            return cls.resolve(pin["model"], pin["revision"], store)
        if path.is_dir():
            return cls(str(path.resolve()), _folder_revision(path, store))
        return cls(str(model), _download(str(model), revision).name)

    @property
    def folder(self) -> Path:
        path = Path(self.model)
        return path if path.is_absolute() else _download(self.model, self.revision)

    def save(self, path: Path) -> None:
        write_json(path, asdict(self))


def model_files(folder: Path) -> list[Path]:
    return sorted({path for pattern in FILE_PATTERNS for path in folder.glob(pattern)})


def _folder_revision(folder: Path, root: Path | None) -> str:
    if not (folder / "config.json").is_file():
        raise QKScoreError(f"{folder}: no config.json, so not a model checkpoint")
    known = Store("file-hashes", "sha256", root)
    hashes = {}
    for path in model_files(folder):
        # A user's items or probe may be saved beside the model without changing it.
        if path.suffix != ".safetensors" and not re.search(
            "config|token|vocab|merges|template|index", path.name
        ):
            continue
        status = path.stat()
        key = digest(str(path.resolve()), status.st_size, status.st_mtime_ns, status.st_ctime_ns)
        if (value := known.get(key)) is None:
            with path.open("rb") as file:
                value = hashlib.file_digest(file, "sha256").digest()
            known.put({key: value})
        hashes[path.name] = value.hex()
    return f"local-{digest(hashes)}"


def _download(model: str, revision: str | None) -> Path:
    from huggingface_hub import errors, hf_hub_download, snapshot_download

    try:
        # With a commit hash that is in the cache, this asks the network nothing.
        folder = Path(hf_hub_download(model, "config.json", revision=revision)).parent
        if not _is_whole(folder):
            snapshot_download(
                model,
                revision=folder.name,
                allow_patterns=list(FILE_PATTERNS),
                ignore_patterns="*/*",
            )
        return folder
    except errors.GatedRepoError:
        cause = (
            f"it is gated. Accept its terms at https://huggingface.co/{model}, "
            "then run `hf auth login` or set HF_TOKEN"
        )
    except errors.RevisionNotFoundError:
        cause = f"it has no revision {revision!r}"
    except (errors.RepositoryNotFoundError, errors.HFValidationError):
        cause = "there is no such folder, and no such model on the Hub (or it is private)"
    except (errors.HfHubHTTPError, OSError) as error:
        cause = (
            f"it is not a folder or in the Hub cache, and cannot be fetched: {first_line(error)}"
        )
    raise QKScoreError(f"model {model!r}: {cause}")


def _is_whole(folder: Path) -> bool:
    """Whether a cached snapshot has all its files, which an interrupted download has not."""
    index = folder / "model.safetensors.index.json"
    weights = read_json(index)["weight_map"].values() if index.is_file() else ["model.safetensors"]
    return all(
        (folder / name).is_file() for name in {*weights, "tokenizer.json", "tokenizer_config.json"}
    )
