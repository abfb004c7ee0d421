"""A checkpoint made ready to run. Weights are loaded only when something has to be computed."""

import copy
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers

from qkscore.errors import QKScoreError, first_line, located, unknown
from qkscore.files import read_json
from qkscore.models import fusion
from qkscore.models.checkpoints import Checkpoint
from qkscore.models.heads import TAPS, Heads
from qkscore.models.kernels import has_bfloat16_instructions, pack_weights
from qkscore.models.network import Network
from qkscore.models.observation import TOKENS
from qkscore.models.selfcheck import SelfCheck
from qkscore.models.survey import Survey, rope_settings
from qkscore.models.tokens import Encoder
from qkscore.models.weights import load_weights

DTYPES = ("auto", "float32", "bfloat16", "float16")
CONTEXT_KEYS = ("max_position_embeddings", "max_seq_len", "model_max_length")
UNSTATED_CONTEXT = 1 << 20
SAMPLE = (
    "The river rose in the night, and by morning the lower fields were under water. Nobody in the "
    "village could remember a wetter spring. They moved the sheep to the hill, counted them twice, "
    "and waited for the rain to stop before mending the bridge."
)


class Model:
    storable = True  # its revision names all that it computes

    def __init__(
        self,
        checkpoint: Checkpoint,
        *,
        dtype: str = "auto",
        tap: str = "projection",
        device: str = "auto",
    ) -> None:
        if dtype not in DTYPES:
            raise unknown("dtype", dtype, DTYPES)
        if tap not in TAPS:
            raise unknown("tap point", tap, TAPS)
        self.checkpoint, self.tap, self.name = checkpoint, tap, Path(checkpoint.model).name
        with self._explained():
            self.config = self._load_config()
        self.device = best_device() if device == "auto" else device
        self.dtype = _suitable_dtype(self.config.dtype, self.device) if dtype == "auto" else dtype
        self.context_length = _context_length(self.config.get_text_config())
        # Tokens to a row: enough to fill the matrix units, and few enough to stay in cache.
        self.default_budget = 2048 if self.device == "cpu" else 8192
        self.quantised = hasattr(self.config, "quantization_config")
        # Quantised kernels round about as coarsely as bfloat16, whatever the dtype around them.
        self.self_check = SelfCheck(self.name, "bfloat16" if self.quantised else self.dtype)

    @property
    def identity(self) -> dict[str, str]:
        """What, beside our own code, decides the numbers that this model gives."""
        return {
            "revision": self.checkpoint.revision,
            "dtype": self.dtype,
            "torch": torch.__version__.partition("+")[0],
            "transformers": transformers.__version__,
        }

    @cached_property
    def encoder(self) -> Encoder:
        with self._explained("its tokenizer cannot be loaded"):
            return self._load_encoder()

    @cached_property
    def sample(self) -> np.ndarray:
        """Tokens for the self-check. A GPU's blocks and pages are larger, and so it gets more."""
        length = 48 if self.device == "cpu" else 768
        length = min(length, self.context_length, self.heads.packed_up_to or length)
        return np.resize(self.encoder.prompt(SAMPLE, chat=False), length)

    @cached_property
    def network(self) -> Network:
        tokens = torch.tensor(np.resize(self.encoder.prompt(SAMPLE, chat=False), TOKENS))
        with self._explained("it cannot be loaded"):
            module = self._load_weights()
        own_attention = module.config.get_text_config()._attn_implementation
        with self._explained(f"its {self.config.model_type!r} architecture cannot be read"):
            survey = Survey(module, tokens.to(module.device, torch.long))
            heads = survey.heads(self.tap)
        if any(map(_has_callers_hooks, module.modules())):
            heads = replace(heads, obstacle="it has hooks, which may count on a token's place")
        ran = survey.ran
        del survey  # it holds the modules that packing replaces
        if self._may_repack() and not heads.obstacle:
            pack_weights(module, ran, module.dtype)
        return Network(module, heads, "eager" if heads.needs_eager else own_attention)

    @cached_property
    def heads(self) -> Heads:
        return self.network.heads

    @cached_property
    def stop_tokens(self) -> set[int]:
        """Every end token that the checkpoint names anywhere."""
        text_config = self.config.get_text_config()
        named = self.config, text_config, self.encoder.tokenizer
        given = [getattr(one, "eos_token_id", None) for one in named]
        given.append(self._load_generation_config().get("eos_token_id"))
        stops = {int(token) for tokens in given if tokens is not None for token in np.ravel(tokens)}
        return {token for token in stops if 0 <= token < text_config.vocab_size}

    def repays_compiling(self, tokens: float) -> bool:
        network = self.network
        work = tokens * len(network.blocks) * self.config.get_text_config().hidden_size
        return len(set(network.devices)) == 1 and fusion.repays(network.device, work)

    def _load_config(self) -> Any:
        folder = self.checkpoint.folder
        kind = read_json(folder / "config.json").get("model_type")
        if kind not in transformers.CONFIG_MAPPING:
            raise QKScoreError(
                f"the {kind!r} architecture needs a newer transformers, or remote code, "
                "which is never run"
            )
        return transformers.AutoConfig.from_pretrained(
            folder, trust_remote_code=False, return_dict=True
        )

    def _load_generation_config(self) -> dict[str, Any]:
        path = self.checkpoint.folder / "generation_config.json"
        return dict(read_json(path)) if path.is_file() else {}

    def _load_encoder(self) -> Encoder:
        folder = self.checkpoint.tokenizer_folder
        tokenizer = transformers.AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
        return Encoder(tokenizer, self.config.get_text_config().vocab_size)

    def _load_weights(self) -> Any:
        spread = self.device == "cuda" and torch.cuda.device_count() > 1
        device = "auto" if spread else self.device
        config = copy.deepcopy(self.config)
        with self.checkpoint.base_weights() as folder:
            return load_weights(folder, self.checkpoint.adapter, config, self.dtype, device)

    def _may_repack(self) -> bool:
        """Adapters and quantised layers, like recurrent ones, may read weights directly."""
        return self.device == "cpu" and not self.checkpoint.adapter and not self.quantised

    @contextmanager
    def _explained(self, failure: str = "its config cannot be read") -> Iterator[None]:
        """Quieten transformers, and put the model's name to whatever stops it from loading."""
        verbosity = transformers.logging.get_verbosity()
        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        try:
            with located(f"model {self.checkpoint.model!r}"), located(failure):
                try:
                    yield
                except QKScoreError:
                    raise
                except torch.OutOfMemoryError:
                    raise QKScoreError("its weights do not fit; give it more GPUs") from None
                except Exception as error:  # the libraries raise every kind for a faulty file
                    raise QKScoreError(f"{type(error).__name__}: {first_line(error)}") from error
        finally:
            transformers.logging.set_verbosity(verbosity)


def _has_callers_hooks(module: torch.nn.Module) -> bool:
    hooks = [*module._forward_hooks.values(), *module._forward_pre_hooks.values()]
    return any(not getattr(hook, "__module__", "").startswith("transformers.") for hook in hooks)


def best_device() -> str:
    if torch.cuda.is_available():
        return "cuda"
    return "mps" if torch.backends.mps.is_available() else "cpu"


def _suitable_dtype(stored: torch.dtype | None, device: str) -> str:
    """The checkpoint's own half precision where the hardware computes in it, else float32."""
    if stored == torch.float16 and device != "cpu":
        return "float16"
    if stored != torch.bfloat16:
        return "float32"
    if device.startswith("cuda"):
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    elif device == "mps":
        native = torch.backends.mps.is_macos_or_newer(14, 0)
    else:
        native = has_bfloat16_instructions()
    return "bfloat16" if native else "float32"


def _context_length(config: Any) -> int:
    stated = (getattr(config, key, None) for key in CONTEXT_KEYS)
    length = next((length for length in stated if length and length > 0), UNSTATED_CONTEXT)
    extended = [
        (rope.get("factor") or 1) * (rope.get("original_max_position_embeddings") or length)
        for rope in rope_settings(config, "yarn")
    ]
    return int(max([length, *extended]))
