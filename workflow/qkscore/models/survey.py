"""Finding out, by experiment on the model itself, how its attention layers work."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn
from transformers import PreTrainedModel

from qkscore.errors import QKScoreError
from qkscore.models.halves import logits_of
from qkscore.models.heads import Heads, Layer, Tap
from qkscore.models.layouts import NAMES, Layout
from qkscore.models.observation import WEIGHTS, Call, observe, states_in

# Arguments of the attention function that we honour, or that say nothing about its result.
UNDERSTOOD = {"scaling", "softcap", "s_aux", "sliding_window", "is_causal", "dropout"}
PASSED_THROUGH = {"position_ids", "cache_position", "return_dict", "logits_to_keep"}
ROUNDING, SAME = 0.05, 0.01  # relative differences


class Survey:
    def __init__(self, model: Any, tokens: Tensor) -> None:
        self._model, self._tokens = model, tokens
        self._names = {module: name for name, module in model.named_modules()}
        self._seen = observe(model, tokens)
        self._calls = self._seen.calls
        self.ran = list(self._seen.outputs)  # the names of the modules that were called

    def heads(self, tap: str) -> Heads:
        self._refuse_the_unreadable()
        # A fused projection has one of two layouts. The model says which.
        for by_group in (False, True):
            layers = tuple(self._layers(tap, by_group))
            if self._taps_are_right(layers, "query") and self._taps_are_right(layers, "key"):
                break
        else:
            raise QKScoreError("its queries and keys are not in a layout that is known")
        config = self._model.config.get_text_config()
        switch = _rope_switch(config)
        limits = [size - 1 for key in NAMES["packed_below"] if (size := getattr(config, key, None))]
        unknown = sorted({name for call in self._calls for name in _unknown_options(call)})
        return Heads(
            layers=layers,
            count=self._calls[0].query.shape[1],
            vocabulary=self._seen.logits.shape[-1],
            state_width=self._state_width(layers),
            decoder=self._decoder(layers[0].block),
            needs_eager=bool(unknown) or any(layer.softcap or layer.sinks for layer in layers),
            obstacle=self._obstacle(unknown),
            packed_up_to=min([*limits, switch] if switch else limits, default=None),
            rope_switch=switch,
        )

    def _refuse_the_unreadable(self) -> None:
        calls = self._calls
        if not calls:
            raise QKScoreError("no layer of it uses transformers' softmax attention interface")
        if not all(map(_is_causal, calls)):
            raise QKScoreError("its attention is not causal")
        if len({call.query.shape[1] for call in calls}) > 1:
            raise QKScoreError("its layers have different numbers of heads")
        if len({self._block(call) for call in calls}) < len(calls):
            raise QKScoreError("a layer of it attends more than once")

    def _layers(self, tap: str, by_group: bool) -> Iterator[Layer]:
        weights = {id(weight): name for name, weight in self._model.named_parameters()}
        # Only rotation shows whether a norm comes before it.
        seen = observe(self._model, self._tokens, rotated=True) if tap == "normed" else self._seen
        for call in self._calls:
            layout = Layout(seen, self._names[call.module], call)
            query, key = layout.projections(by_group)
            if tap == "normed":
                query, key = layout.normed("query_norm", query), layout.normed("key_norm", key)
            source = (
                call if key else next(c for c in self._calls if c.key.equal(call.key.to(c.key)))
            )
            if source is call and not key:
                raise QKScoreError(f"no key projection was found in {self._names[call.module]}")
            sinks, window = call.options.get("s_aux"), call.options.get("sliding_window")
            yield Layer(
                number=_number(self._block(call)),
                block=self._block(call),
                attention=self._weighing(call),
                query=query,
                key=key,
                keys_of=_number(self._block(source)),
                output=layout.part("output"),
                key_heads=call.key.shape[1],
                width=call.key.shape[2],
                value_width=call.value.shape[2],
                scale=float(call.options.get("scaling") or call.key.shape[2] ** -0.5),
                window=call.mask.window if call.mask else window,
                softcap=call.options.get("softcap"),
                sinks=None if sinks is None else weights[id(sinks)],
            )

    def _taps_are_right(self, layers: Sequence[Layer], side: str) -> bool:
        """Negating every other head at the taps must negate just those where the model attends."""
        step = 2 if all(len(getattr(layer, side)) < 2 for layer in layers) else 1
        taps = [tap for layer in layers for tap in getattr(layer, side)]
        changes = {tap.module: partial(_negated, tap, step) for tap in taps}
        changed = observe(self._model, self._tokens, changes).calls
        other = "key" if side == "query" else "query"
        return all(
            _alike(getattr(after, side), _negate(getattr(before, side).clone(), step))
            and _alike(getattr(after, other), getattr(before, other))
            for before, after in zip(self._calls, changed, strict=True)
        )

    def _obstacle(self, unknown: list[str]) -> str | None:
        if unknown:
            return f"its attention takes {', '.join(unknown)}"
        if not all(call.mask for call in self._calls):
            return "it makes an attention mask of its own"

        def spoil_the_first(embedded: Tensor) -> Tensor:
            return embedded.index_fill(1, embedded.new_zeros(1, dtype=torch.long), torch.nan)

        changes = {self._names[self._model.get_input_embeddings()]: spoil_the_first}
        seen = observe(self._model, self._tokens[-1:].expand_as(self._tokens), changes)
        if seen.logits[0, 1:].isnan().any():
            return "some of its layers are recurrent or convolutional"
        # One token at one position must give one result, wherever it stands in the row.
        for vectors in (tensor[1:].float() for call in seen.calls for tensor in call[1:4]):
            if (vectors - vectors[0]).norm() > SAME * vectors.norm():
                return "it ignores the positions that it is given"
        return None

    def _weighing(self, call: Call) -> str | None:
        name = self._names[call.module]
        output = self._seen.outputs.get(name)
        passed_on = isinstance(output, tuple) and len(output) > 1 and output[1] is WEIGHTS
        return name if passed_on else None

    def _state_width(self, layers: Sequence[Layer]) -> int:
        states = (states_in(self._seen.outputs.get(layer.block)) for layer in layers)
        shapes: set[tuple[int, ...]] = {getattr(one, "shape", ()) for one in states}
        shape, *others = shapes
        return int(shape[-1]) if shape[:-1] == (1, len(self._tokens)) and not others else 0

    def _block(self, call: Call) -> str:
        """The entry of the list of layers that holds this attention module."""
        for name in _lineage(self._names[call.module]):
            if isinstance(self._model.get_submodule(name.rpartition(".")[0]), nn.ModuleList):
                return name
        raise QKScoreError("its layers are not in a list")

    @torch.inference_mode()
    def _decoder(self, block: str) -> str:
        """The innermost whole model around the layers, from whose output the logits follow."""
        for name in reversed(_lineage(block)):
            decoder = self._model.get_submodule(name)
            output: Any = self._seen.outputs.get(name)
            if isinstance(decoder, PreTrainedModel) and hasattr(output, "last_hidden_state"):
                alone = type(output)(last_hidden_state=output.last_hidden_state)
                logits = logits_of(self._model, decoder, alone)
                if torch.allclose(logits, self._seen.logits, equal_nan=True):
                    return name
        raise QKScoreError("its logits do not follow from its last hidden states")


def _lineage(name: str) -> list[str]:
    parts = name.split(".")
    return [".".join(parts[:count]) for count in range(1, len(parts) + 1)]


def _number(block: str) -> int:
    return int(block.rpartition(".")[2])


def _is_causal(call: Call) -> bool:
    if call.mask:
        return call.mask.causal
    return bool(getattr(call.module, "is_causal", True))


def _unknown_options(call: Call) -> list[str]:
    given = [
        name for name, value in call.options.items() if value is not None and value is not False
    ]
    return [name for name in given if name not in UNDERSTOOD | PASSED_THROUGH]


def rope_settings(config: Any, kind: str) -> list[dict[str, Any]]:
    """Those of this kind. A config has one for the model, or one for each type of layer."""
    rope = getattr(config, "rope_parameters", None) or {}
    every = [rope, *(value for value in rope.values() if isinstance(value, dict))]
    return [one for one in every if one.get("rope_type") == kind]


def _rope_switch(config: Any) -> int | None:
    lengths = {one["original_max_position_embeddings"] for one in rope_settings(config, "longrope")}
    if len(lengths) > 1:
        raise QKScoreError("its layers change their rotation at different lengths")
    return next(iter(lengths), None)


def _negate(vectors: Tensor, step: int) -> Tensor:
    """In place, of tokens × heads × width."""
    vectors[:, ::step].neg_()
    return vectors


def _negated(tap: Tap, step: int, output: Tensor) -> Tensor:
    output = output.clone(memory_format=torch.contiguous_format)
    view = tap.view(output)
    view.copy_(_negate(view.flatten(1, 2).clone(), step).view_as(view))
    return output


def _alike(first: Tensor, second: Tensor) -> bool:
    """Equal at most tokens, but for what a norm's bias adds to all of them."""
    difference = first.float() - second.float()
    error = (difference - difference.median(0).values).norm(dim=-1).median(0).values
    # What is not finite is reported when it is read.
    return not (error > ROUNDING * second.float().norm(dim=-1).mean(0)).any()
