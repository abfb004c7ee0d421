"""A checkpoint made ready to run. Weights are loaded only when something has to be computed."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Any

import numpy as np
import torch
import transformers
from safetensors import SafetensorError
from torch import Tensor, nn

from qkscore.errors import QKScoreError, first_line, located, unknown
from qkscore.files import read_json
from qkscore.models.attention import IMPLEMENTATION, Attender, attending
from qkscore.models.checkpoints import Checkpoint
from qkscore.models.heads import Heads
from qkscore.models.kernels import has_bfloat16_instructions, pack_weights
from qkscore.models.output import Output
from qkscore.models.packing import Tree
from qkscore.models.taps import Taps
from qkscore.models.tokens import Encoder
from qkscore.models.transfer import upload

DTYPES = ("auto", "float32", "bfloat16", "float16")


class Model:
    """`layers` keeps only that many of the lowest layers; the rest are never loaded."""

    def __init__(
        self,
        checkpoint: Checkpoint,
        *,
        dtype: str = "auto",
        tap: str = "projection",
        device: str = "auto",
        layers: int | None = None,
    ) -> None:
        if dtype not in DTYPES:
            raise unknown("dtype", dtype, DTYPES)
        self.checkpoint, self.folder = checkpoint, checkpoint.folder
        with self._explained():
            kind = read_json(self.folder / "config.json").get("model_type")
            if kind not in transformers.CONFIG_MAPPING:
                raise QKScoreError(
                    f"the {kind!r} architecture needs remote code, which is never run"
                )
            self._whole = transformers.AutoConfig.from_pretrained(
                self.folder, trust_remote_code=False
            )
            self.config = self._whole.get_text_config() if kind == "gemma3" else self._whole
            self.truncated = layers is not None
            if layers is not None:
                self.config.num_hidden_layers = layers
                if getattr(self.config, "layer_types", None):
                    self.config.layer_types = self.config.layer_types[:layers]
            self.heads = Heads(self.config, tap)
        self.device = best_device() if device == "auto" else device
        self.dtype = _suitable_dtype(self._whole.dtype, self.device) if dtype == "auto" else dtype
        self.context_length: int = self.config.max_position_embeddings
        self.output = Output(getattr(self.config, "final_logit_softcapping", None))
        # Tokens to a row: enough to fill the matrix units, and few enough to stay in cache.
        self.default_budget = 2048 if self.device == "cpu" else 8192
        rope = getattr(self.config, "rope_parameters", None) or {}
        long_rope = rope.get("rope_type") == "longrope"
        self._short_rope_limit = rope["original_max_position_embeddings"] if long_rope else None

    @property
    def identity(self) -> dict[str, str]:
        """What, beside our own code, decides the numbers that this model gives."""
        return {
            "revision": self.checkpoint.revision,
            "dtype": self.dtype,
            "torch": torch.__version__.partition("+")[0],
            "transformers": transformers.__version__,
        }

    @property
    def spread(self) -> bool:
        """Whether the layers are on several GPUs."""
        return self.device == "cuda" and torch.cuda.device_count() > 1

    @property
    def can_replay(self) -> bool:
        """Whether a pass is the same kernels on one GPU, whatever its tokens and positions."""
        kinds = [getattr(part, "rope_type", "") for part in self.decoder.children()]
        by_position = "dynamic" in str(kinds) or "longrope" in str(kinds)
        return self.device.startswith("cuda") and not self.spread and not by_position

    @cached_property
    def encoder(self) -> Encoder:
        with self._explained():
            tokenizer = transformers.AutoTokenizer.from_pretrained(
                self.folder, trust_remote_code=False
            )
            encoder = Encoder(tokenizer)
            if tokenizer.vocab_size <= len(encoder.special):
                raise QKScoreError("it has no tokenizer files")
            return encoder

    @cached_property
    def network(self) -> Any:
        with self._explained():
            load: Any = transformers.AutoModelForCausalLM.from_pretrained
            network, report = load(
                self.folder,
                config=self._whole,
                dtype=getattr(torch, self.dtype),
                device_map="auto" if self.spread else self.device,
                attn_implementation=IMPLEMENTATION,
                use_safetensors=True,
                trust_remote_code=False,
                output_loading_info=True,
            )
            if missing := sorted(report["missing_keys"]):
                raise QKScoreError(f"its files lack weights, such as {missing[0]}")
        network.eval().requires_grad_(False)
        if self.device == "cpu":
            pack_weights(network.base_model if self.truncated else network, network.dtype)
        self.taps = Taps(self.heads, self.heads.blocks(_decoder(network)))
        return network

    @cached_property
    def decoder(self) -> nn.Module:
        return _decoder(self.network)

    @cached_property
    def blocks(self) -> list[nn.Module]:
        return self.heads.blocks(self.decoder)

    def hidden_states(self, tokens: Tensor, positions: Tensor, attender: Attender) -> Tensor:
        """Run one row of tokens, with `attender` deciding what each of them sees."""
        with attending(attender):
            output = self.decoder(
                input_ids=tokens[None], position_ids=positions[None], use_cache=False
            )
        states: Tensor = output.last_hidden_state[0]
        return states

    def read_row(self, tree: Tree, start: int, stop: int, attender: Attender) -> Tensor:
        tokens, positions = (
            upload(array[start:stop], self.network.device)
            for array in (tree.tokens, tree.positions)
        )
        return self.hidden_states(tokens, positions, attender)

    def logits(self, hidden: Tensor) -> Tensor:
        return self.output.logits(self.network.get_output_embeddings()(hidden))

    def log_probabilities(self, hidden: Tensor, places: np.ndarray) -> Tensor:
        """`places` is 2 × pairs: a row of `hidden`, and the token that follows it."""
        products = self.network.get_output_embeddings()(hidden[None])
        return self.output.forward(products, upload(places, products.device))

    def is_long(self, length: int) -> bool:
        """Whether LongRoPE would give a sequence of this length its long-context frequencies."""
        return self._short_rope_limit is not None and length > self._short_rope_limit

    @contextmanager
    def rope(self, long: bool) -> Iterator[None]:
        """Hold LongRoPE to its long frequencies, which it would pick by the row's last position."""
        if not long:
            yield
            return

        def lengthen(_: nn.Module, args: Any, kwargs: Any) -> Any:
            positions = kwargs["position_ids"] if len(args) == 1 else args[1]
            return (args[0], nn.functional.pad(positions, (0, 1), value=self._short_rope_limit)), {}

        rotary = self.decoder.get_submodule("rotary_emb")
        with (
            rotary.register_forward_pre_hook(lengthen, with_kwargs=True),
            rotary.register_forward_hook(lambda _, __, out: tuple(part[:, :-1] for part in out)),
        ):
            yield

    @contextmanager
    def _explained(self) -> Iterator[None]:
        """Quieten transformers, and put the model's name to whatever stops it from loading."""
        verbosity = transformers.logging.get_verbosity()
        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        try:
            with located(f"model {self.checkpoint.model!r}"):
                try:
                    yield
                except torch.OutOfMemoryError:
                    raise QKScoreError("its weights do not fit; give it more GPUs") from None
                except (OSError, ValueError, SafetensorError) as error:
                    raise QKScoreError(first_line(error)) from error
        finally:
            transformers.logging.set_verbosity(verbosity)


def _decoder(network: Any) -> nn.Module:
    decoder: nn.Module = getattr(network.base_model, "language_model", network.base_model)
    return decoder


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
