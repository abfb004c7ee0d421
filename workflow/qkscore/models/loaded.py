"""A model and tokenizer that the caller has loaded already."""

import copy
import hashlib
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import torch
from torch import Tensor

from qkscore.errors import QKScoreError
from qkscore.hashing import digest
from qkscore.models.checkpoints import Checkpoint
from qkscore.models.loading import Model
from qkscore.models.tokens import Encoder
from qkscore.models.weights import borrow_weights


class LoadedModel(Model):
    """Runs where the model is and in its dtype. Its revision is a hash of its weights."""

    storable = False  # the caller's hooks and settings are in no hash

    def __init__(self, model: Any, tokenizer: Any, tap: str = "projection") -> None:
        if tokenizer is None:
            raise QKScoreError("a model that is loaded already needs its tokenizer= too")
        self._module, self._tokenizer = borrow_weights(model), tokenizer
        name = self._module.name_or_path or self._module.config.model_type
        super().__init__(
            Checkpoint(name, f"loaded-{_weights_hash(self._module)}"),
            dtype=str(self._module.dtype).removeprefix("torch."),
            tap=tap,
            device=str(self._module.device),
        )

    def _load_config(self) -> Any:
        return self._module.config

    def _load_generation_config(self) -> dict[str, Any]:
        return dict(self._module.generation_config.to_dict())

    def _load_encoder(self) -> Encoder:
        return Encoder(copy.deepcopy(self._tokenizer), self.config.get_text_config().vocab_size)

    def _load_weights(self) -> Any:
        return self._module

    def _may_repack(self) -> bool:
        return False  # it would double the memory, and drop the caller's hooks


def _weights_hash(module: Any) -> str:
    def hashed(weight: Tensor) -> str:
        if weight.is_meta:
            raise QKScoreError("the model's weights are offloaded, or were never loaded")
        data = weight.detach().cpu().contiguous().flatten().view(torch.uint8).numpy()
        return hashlib.sha256(data.data).hexdigest()

    with ThreadPoolExecutor(8) as pool:
        weights = list(pool.map(hashed, module.parameters()))
    tuned = (part for part in module.modules() if hasattr(part, "adapter_layer_names"))
    return digest(weights, [(part.active_adapters, part.disable_adapters) for part in tuned])
