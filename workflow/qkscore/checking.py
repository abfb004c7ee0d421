"""What `qkscore check` shows: all that was found in a checkpoint, and each path's self-check."""

from collections.abc import Iterable
from contextlib import suppress

from qkscore.errors import QKScoreError
from qkscore.generation.decoders import fastest_decoder
from qkscore.models.choosing import everything, readable
from qkscore.models.forward import ForwardPass
from qkscore.models.heads import Tap
from qkscore.models.loading import Model
from qkscore.models.reading import Wanted
from qkscore.signals import ALWAYS


def findings(model: Model) -> dict[str, str]:
    heads, encoder = model.heads, model.encoder
    first, total = heads.layers[0], model.config.get_text_config().num_hidden_layers
    total = max(total, heads.layers[-1].number + 1)  # an adapter may repeat layers
    layers = f"{len(heads.layers)} of {total} have attention"
    if len(heads.layers) < total:
        layers += f": {', '.join(str(layer.number) for layer in heads.layers)}"

    def modules(taps: Iterable[Tap]) -> str:
        return " and ".join(tap.module.removeprefix(f"{first.block}.") for tap in taps)

    thinking = encoder.thinking
    return {
        "Model": f"{model.checkpoint.model} ({model.config.model_type})",
        "Revision": model.checkpoint.revision,
        "Runs in": f"{model.dtype} on {model.device}",
        "Layers": layers,
        "Heads": f"{heads.count} of width {_distinct(x.width for x in heads.layers)}, "
        f"with {_distinct(x.key_heads for x in heads.layers)} key heads",
        "Tap": f"{model.tap}: queries at {modules(first.query)}, keys at {modules(first.key)}",
        "Signals": ", ".join(readable(heads)),
        "BOS": encoder.bos or "none",
        "Chat template": "yes" if encoder.tokenizer.chat_template else "none",
        "Thinking tags": f"{thinking.opening} … {thinking.closing}" if thinking else "none",
        "Context length": f"{model.context_length:,} tokens",
    }


def path_checks(model: Model, fuse: bool) -> dict[str, str]:
    """Try every path that a job would. Those that are never reached are left out."""
    model.self_check.quiet = True
    ForwardPass(model, Wanted(ALWAYS)).fastest(fuse)
    ForwardPass(model, everything(model.heads)).fastest(fuse)
    ForwardPass(model, Wanted(ALWAYS, silenced=((0, 0),))).fastest(fuse=False)
    with suppress(QKScoreError):  # a model that cannot generate at all has that among its faults
        fastest_decoder(model)
    return {
        path[0].upper() + path[1:]: f"not used, as {fault}" if fault else "passed"
        for path, fault in model.self_check.faults.items()
    }


def _distinct(values: Iterable[int]) -> str:
    return " or ".join(map(str, sorted(set(values))))
