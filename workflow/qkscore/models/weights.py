"""Loading weights through transformers and peft, with none of them missing or left unused."""

import copy
import inspect
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import torch
import transformers
from safetensors import safe_open

from qkscore.errors import QKScoreError

# Causal masks and rotary frequencies, which old checkpoints hold and models now compute.
NOT_WEIGHTS = re.compile(r"\.(attn|attention)\.(masked_)?bias$|\.inv_freq$")


def load_weights(folder: Path, adapter: Path | None, config: Any, dtype: str, device: Any) -> Any:
    load: Any = _auto_class(config, adapter).from_pretrained
    model, report = load(
        folder,
        config=config,
        dtype=getattr(torch, dtype),
        device_map=device,
        use_safetensors=True,
        trust_remote_code=False,
        use_kernels=False,  # on a GPU, transformers would fetch code from the Hub
        ignore_mismatched_sizes=True,  # they are refused below, by name
        output_loading_info=True,
    )
    for name, stored, expected in report["mismatched_keys"]:
        raise QKScoreError(
            f"{name} is {list(stored)} in its files, and {list(expected)} by its config.json"
        )
    _refuse_leftovers(report["missing_keys"], report["unexpected_keys"])
    if device == "auto" and {"cpu", "disk"} & set(getattr(model, "hf_device_map", {}).values()):
        raise torch.OutOfMemoryError
    return (_with_adapter(model, adapter) if adapter else model).eval()


def borrow_weights(model: Any) -> Any:
    """Modules of our own around the same weights, so that the caller's stay as they are."""
    model = getattr(model, "_orig_mod", model)  # inside `torch.compile`
    if hasattr(model, "get_base_model"):
        _refuse_other_adapters(model.active_peft_config)
        model = model.get_base_model()
    if not isinstance(model, transformers.PreTrainedModel) or not model.can_generate():
        raise QKScoreError("give a name, a folder, or a causal language model from transformers")
    for name, module in model.named_modules():
        # Such a function would go on calling the caller's modules, and not our copies.
        if inspect.isfunction(vars(module).get("forward")):
            raise QKScoreError(f"the forward of {name or 'the model'} was replaced; use a hook")
    shared = {id(tensor): tensor for tensor in (*model.parameters(), *model.buffers())}
    borrowed = copy.deepcopy(model, shared).eval()
    borrowed.config.return_dict = True
    return borrowed


def _auto_class(config: Any, adapter: Path | None) -> Any:
    """A multimodal checkpoint is loaded whole, as it was saved, so that no weight is left over."""
    causal = type(config) in transformers.MODEL_FOR_CAUSAL_LM_MAPPING
    whole: Any = transformers.MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING.get(type(config), None)
    saved_whole = whole and whole.__name__ in (config.architectures or ())
    if whole and (not causal or (saved_whole and not _is_for_text_model(adapter))):
        return transformers.AutoModelForImageTextToText
    if causal:
        return transformers.AutoModelForCausalLM
    raise QKScoreError(f"{config.model_type!r} is not a causal language model")


def _is_for_text_model(adapter: Path | None) -> bool:
    """Whether it was trained on a multimodal checkpoint's text model alone."""
    if not adapter:
        return False
    with safe_open(_adapter_weights(adapter), "pt") as file:
        names = file.keys()
    return not any(".language_model." in name for name in names)


def _adapter_weights(folder: Path) -> Path:
    if not (path := folder / "adapter_model.safetensors").is_file():
        raise QKScoreError("its adapter has no adapter_model.safetensors")
    return path


def _with_adapter(model: Any, folder: Path) -> Any:
    import peft

    _adapter_weights(folder)  # peft would fall back on a pickle
    config = peft.PeftConfig.from_pretrained(str(folder))
    _refuse_other_adapters(config)
    tuned = peft.PeftModel(model, config)
    report = tuned.load_adapter(str(folder), "default")
    _refuse_leftovers(report.missing_keys, report.unexpected_keys)
    return tuned.get_base_model()


def _refuse_other_adapters(config: Any) -> None:
    if config.is_prompt_learning or getattr(config, "alora_invocation_tokens", None):
        raise QKScoreError("its adapter works on the prompt; only those on weights can be read")


def _refuse_leftovers(missing: Iterable[str], unused: Iterable[str]) -> None:
    for name in sorted(missing):
        raise QKScoreError(f"its files lack weights, such as {name}")
    for name in sorted(unused):
        if not NOT_WEIGHTS.search(name):
            raise QKScoreError(
                f"its files have weights that the model would not use, such as {name}. "
                "If it is quantised, its config.json must say how"
            )
