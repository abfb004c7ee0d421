"""Randomly initialised models in the shapes of the papers' own, for timing without downloads."""

from pathlib import Path
from typing import Any

import torch
import transformers
from tokenizers import ByteLevelBPETokenizer, Tokenizer

from workloads import WORKLOADS, workload

# Architecture, layers, hidden size, feed-forward size, heads, key heads, vocabulary.
SHAPES: dict[str, tuple[Any, ...]] = {
    "tiny": ("llama", 2, 64, 128, 8, 2, 2000),
    "qwen2.5-1.5b": ("qwen2", 28, 1536, 8960, 12, 2, 151936),
    "qwen2.5-7b": ("qwen2", 28, 3584, 18944, 28, 4, 152064),
    "llama-3.1-8b": ("llama", 32, 4096, 14336, 32, 8, 128256),
    "qwen2.5-14b": ("qwen2", 48, 5120, 13824, 40, 8, 152064),
}
FIELDS = (
    "num_hidden_layers",
    "hidden_size",
    "intermediate_size",
    "num_attention_heads",
    "num_key_value_heads",
    "vocab_size",
)


def random_model(shape: str, device: str, data_dir: Path | None) -> tuple[Any, Any]:
    """And a tokenizer, trained on the workloads so that words come out as about one token."""
    kind, *sizes = SHAPES[shape]
    fields = dict(zip(FIELDS, sizes, strict=True))
    config = transformers.AutoConfig.for_model(
        kind, **fields, max_position_embeddings=8192, eos_token_id=0
    )
    with torch.device(device):
        network = transformers.AutoModelForCausalLM.from_config(config, dtype="bfloat16")
    sets = (item_set for name in WORKLOADS for item_set in workload(name, 1, 0, data_dir))
    texts = [p.text for items, prompt, _ in sets for item in items for p in prompt.passages(item)]
    core = ByteLevelBPETokenizer()
    core.train_from_iterator(
        texts, vocab_size=fields["vocab_size"], special_tokens=["<end>"], show_progress=False
    )
    tokenizer = transformers.PreTrainedTokenizerFast(
        tokenizer_object=Tokenizer.from_str(core.to_str()), eos_token="<end>"
    )
    return network.eval(), tokenizer
