"""A probe's rules, each with its record of cross-validation, and their form in a probe file."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from qkscore.analysis.logistic import confidence_scale
from qkscore.analysis.metrics import guess, hits
from qkscore.analysis.rules import AGREEMENT, VOTES, Rule, Term, is_reward
from qkscore.signals import BY_HEAD, SIGNALS, SINGLE

Meta = Mapping[str, Any]


@dataclass(frozen=True)
class CalibratedRule:
    rule: Rule
    scale: float
    held_out_accuracy: float
    guess: float | None = None  # the accuracy of the best constant answer

    @classmethod
    def of(
        cls, rule: Rule, held_out: np.ndarray, label: np.ndarray, group: np.ndarray, by_place: bool
    ) -> Self:
        right, guessed = hits(held_out, label), guess(label, by_place)
        scale = confidence_scale(held_out, label, group)
        return cls(rule, scale, float(right.mean()), float(guessed.mean()))

    def record(self, meta: Meta) -> dict[str, Any]:
        others, heads = dict(self.rule.terms), meta["shape"][1]
        features, weights, _ = others.pop("qk", Term(np.empty(0), np.empty(0)))
        return {
            "held_out_accuracy": self.held_out_accuracy,
            "guess": self.guess,
            "scale": self.scale,
            "offsets": self.rule.offsets.tolist(),
            "heads": [(meta["layers"][n // heads], n % heads) for n in features.tolist()],
            "weights": weights.tolist(),
            "signals": {name: term.weights.tolist() for name, term in others.items()},
            "squeezes": {name: term.squeeze for name, term in others.items() if term.squeeze},
            "pooled": self.rule.pooled,
        }

    @classmethod
    def from_record(cls, record: dict[str, Any], meta: Meta) -> Self:
        layers, heads = meta["layers"], meta["shape"][1]
        named = [tuple(pair) for pair in record["heads"]]
        for pair in named:
            if pair[0] not in layers or pair[1] not in range(heads):
                raise ValueError(f"the model has no head {pair}")
        features = np.array([layers.index(layer) * heads + head for layer, head in named], int)
        weights = np.array(record["weights"], float).reshape(features.shape)
        terms = {"qk": Term(features, weights)} if named else {}
        for name, given in record.get("signals", {}).items():
            size = _size(name, meta)
            squeeze = _squeeze(*record["squeezes"][name]) if is_reward(name) else None
            terms[name] = Term(np.arange(size), np.array(given, float).reshape(size), squeeze)
        offsets, scale = np.array(record["offsets"], float), float(record["scale"])
        numbers = np.concatenate([*(term.weights for term in terms.values()), offsets, [scale]])
        if not terms or scale < 0 or not np.isfinite(numbers).all():
            raise ValueError("a rule needs signals, and finite weights, offsets and scale")
        return cls(
            Rule(terms, offsets, bool(record.get("pooled"))),
            scale,
            record["held_out_accuracy"],
            record.get("guess"),
        )


def _squeeze(centre: float, width: float) -> tuple[float, float]:
    if not np.isfinite([centre, width]).all() or width <= 0:
        raise ValueError("a reward needs a finite centre, and a width above zero")
    return centre, width


def _size(name: str, meta: Meta) -> int:
    """How many weights a signal has."""
    if name in (VOTES, AGREEMENT) or is_reward(name) or SIGNALS[name].axes == SINGLE:
        return 1
    if SIGNALS[name].axes == BY_HEAD:
        return int(np.prod(meta["shape"]))
    return int(len(meta["hidden_layers"]) * meta["width"])
