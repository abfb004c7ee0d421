"""Probes: what calibration found, saved as a small JSON file, and used on unlabelled items."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from string import ascii_uppercase
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np

from qkscore.analysis.calibration import by_head, check_labelled
from qkscore.analysis.evidence import Evidence
from qkscore.analysis.fitting import against_nothing, fit_verifier
from qkscore.analysis.logistic import Fit, Linear, confidence_scale, log_probabilities
from qkscore.analysis.methods import HEADS, METHODS, of_kind
from qkscore.analysis.metrics import MIN_GROUPS, choose, guess, hits
from qkscore.analysis.verification import Singles
from qkscore.errors import QKScoreError, unknown
from qkscore.files import read_json, write_json
from qkscore.items.parsing import ItemSource, read_items
from qkscore.prompts import Prompt
from qkscore.scores import Scores, check_format

if TYPE_CHECKING:
    from qkscore.models.extraction import Extractor

FORMAT_VERSION = 1
MIN_OF_RARER = 5  # calibration items that the commonest answer gets wrong
ANSWERS: dict[str, Sequence[bool | str | int]] = {"logic": [True, False], "choice": ascii_uppercase}
INHERITED = ("model", "revision", "dtype", "tap", "task", "prompt", "prompt_hash")


class Prediction(NamedTuple):
    id: str
    prediction: bool | str | int  # true or false, a letter, or a solution's index
    confidence: float  # how likely the prediction is right; of a solution, that it is correct
    margin: float  # its score less the runner-up's; of a single solution, less the threshold
    correct: bool | None = None  # the verdict on the chosen solution


@dataclass(frozen=True)
class Rule:
    linear: Linear
    scale: float
    held_out_accuracy: float
    guess: float | None = None  # the accuracy of the best constant answer

    @classmethod
    def of(cls, fit: Fit, label: np.ndarray, group: np.ndarray, by_place: bool = True) -> Self:
        scale = confidence_scale(fit.held_out, label, group)
        right, guessed = hits(fit.held_out, label), guess(label, by_place)
        return cls(fit.linear, scale, float(right.mean()), float(guessed.mean()))

    def record(self, layers: Sequence[int], heads: int) -> dict[str, Any]:
        return {
            "held_out_accuracy": self.held_out_accuracy,
            "guess": self.guess,
            "scale": self.scale,
            "offsets": self.linear.offsets.tolist(),
            "heads": [
                (layers[index // heads], index % heads) for index in self.linear.features.tolist()
            ],
            "weights": self.linear.weights.tolist(),
        }

    @classmethod
    def from_record(cls, record: dict[str, Any], layers: Sequence[int], heads: int) -> Self:
        named = [tuple(pair) for pair in record["heads"]]
        if lacking := [
            pair for pair in named if pair[0] not in layers or pair[1] not in range(heads)
        ]:
            raise ValueError(f"the model has no head {lacking[0]}")
        features = np.array([layers.index(layer) * heads + head for layer, head in named], int)
        weights = np.array(record["weights"], float).reshape(features.shape)
        offsets, scale = np.array(record["offsets"], float), float(record["scale"])
        if not named or scale < 0 or not np.isfinite([*weights, *offsets, scale]).all():
            raise ValueError("a rule needs heads, and finite weights, offsets and scale")
        linear = Linear(features, weights, offsets)
        return cls(linear, scale, record["held_out_accuracy"], record.get("guess"))


@dataclass(frozen=True)
class Probe:
    """A `selector` picks a candidate; for solutions, a `verifier` says whether it is correct."""

    meta: dict[str, Any]
    rules: dict[str, Rule]
    model: str | None = None  # where the model is now, if it has moved

    @classmethod
    def calibrate(cls, scores: Scores | str | os.PathLike[str], method: str = "head") -> Self:
        """Fit on labelled scores; where they are split, on the calibration items alone."""
        if method not in of_kind(HEADS):
            raise unknown("method", method, of_kind(HEADS))
        scores = scores if isinstance(scores, Scores) else Scores.load(scores)
        if (scores.split != "").any():
            scores = scores.calibration
        check_labelled(scores)
        if (count := len(set(scores.group))) < MIN_GROUPS:
            raise QKScoreError(
                f"calibrating needs at least {MIN_GROUPS} groups of items, and there are {count}"
            )
        rules = {}
        evidence = Evidence.of(scores, calibration=np.ones(len(scores), bool))
        if evidence.by_place:
            _check_varied(evidence.label)
        if len(set(evidence.group)) >= MIN_GROUPS:
            fit = evidence.fitted(METHODS[method].fit).as_linear()
            rules["selector"] = Rule.of(fit, evidence.label, evidence.group, evidence.by_place)
        if scores.task == "solutions":
            singles = Singles.of(scores)
            fit, label = fit_verifier(singles, all_heads=not METHODS[method].one_head)
            _check_varied(label)
            rules["verifier"] = Rule.of(fit, label, singles.group)
        meta = {key: scores.meta[key] for key in INHERITED} | {"layers": scores.layers.tolist()}
        return cls(
            meta | {"method": method, "items": len(scores), "shape": scores.qk.shape[1:3]}, rules
        )

    @classmethod
    def load(
        cls, path: str | os.PathLike[str], model: str | os.PathLike[str] | None = None
    ) -> Self:
        record = read_json(Path(path))
        check_format(Path(path), record, "probe", FORMAT_VERSION)
        try:
            meta = {key: record[key] for key in (*INHERITED, "method", "items", "shape")}
            meta["layers"] = record.get("layers", list(range(meta["shape"][0])))
            rules = {
                name: Rule.from_record(rule, meta["layers"], meta["shape"][1])
                for name, rule in record["rules"].items()
            }
            needed = "verifier" if meta["task"] == "solutions" else "selector"
            if rules.keys() not in ({needed}, {needed, "selector"}):
                raise ValueError(f"its rules are {list(rules)}, and its task needs a {needed}")
        except (LookupError, TypeError, ValueError, AttributeError) as error:
            raise QKScoreError(f"{path}: the probe is damaged: {error!r}") from None
        return cls(meta, rules, None if model is None else str(model))

    def save(self, path: str | os.PathLike[str]) -> None:
        layers, heads = self.meta["layers"], self.meta["shape"][1]
        rules = {name: rule.record(layers, heads) for name, rule in self.rules.items()}
        write_json(
            Path(path),
            {
                "format": "qkscore.probe",
                "format_version": FORMAT_VERSION,
                **self.meta,
                "rules": rules,
            },
        )

    def summary(self) -> str:
        """How each rule did in cross-validation, beside guessing."""
        lines = [
            f"{name}: {rule.held_out_accuracy:.1%} right in cross-validation"
            + ("" if rule.guess is None else f"; guessing gets {rule.guess:.1%}")
            for name, rule in self.rules.items()
        ]
        if "selector" not in self.rules:
            lines.append(
                f"no selector: fewer than {MIN_GROUPS} problems have both right and wrong "
                "solutions, so the verifier's score picks among them"
            )
        return "\n".join(lines)

    def predict(self, items: ItemSource) -> list[Prediction]:
        """Run the model, up to the last layer that the probe reads, on a file or on dicts."""
        from qkscore.models.extraction import ItemSet

        item_set = ItemSet(
            read_items(items, self.meta["task"]), Prompt.from_record(self.meta["prompt"])
        )
        return self.apply(self._extractor([item_set])[0])

    def apply(self, scores: Scores) -> list[Prediction]:
        """Predict from scores that were extracted already."""
        self._check(scores.meta)
        values, rows = by_head(scores), np.arange(len(scores))
        if scores.qk.shape[2] != self.meta["shape"][1] or self._last_head >= values.shape[1]:
            raise QKScoreError("the probe is damaged: it reads heads that the model lacks")
        if (
            rule := self.rules.get("selector")
        ) is None:  # too few problems had both kinds of solution
            rule = self.rules["verifier"]
            rule = replace(rule, linear=replace(rule.linear, offsets=np.empty(0)))
        if 0 < (places := len(rule.linear.offsets)) < values.shape[2]:
            raise QKScoreError(f"the probe was calibrated on at most {places} options")
        ranked = rule.linear(values)
        choice = choose(ranked)
        confidence = np.exp(log_probabilities(ranked * rule.scale))[rows, choice]
        others = np.where(np.arange(ranked.shape[1]) == choice[:, None], np.nan, ranked)
        margin = ranked[rows, choice] - np.fmax.reduce(others, axis=1)
        verdicts: list[bool | None] = [None] * len(scores)
        if verifier := self.rules.get("verifier"):
            pair = verifier.linear(against_nothing(values[rows, :, choice]))
            confidence = np.exp(log_probabilities(pair * verifier.scale))[:, 0]
            margin = np.where(np.isnan(margin), pair[:, 0] - pair[:, 1], margin)
            verdicts = (pair[:, 0] > pair[:, 1]).tolist()
        named = ANSWERS.get(scores.task, range(ranked.shape[1]))
        columns = (
            scores.id.tolist(),
            [named[c] for c in choice],
            confidence.tolist(),
            margin.tolist(),
        )
        return [Prediction(*row) for row in zip(*columns, verdicts, strict=True)]

    def _check(self, meta: dict[str, Any]) -> None:
        if meta["revision"] != self.meta["revision"]:
            raise QKScoreError(
                f"the probe is for {self.meta['model']} at revision {self.meta['revision']}, "
                f"not for {meta['model']} at {meta['revision']}"
            )
        for key, name in (("task", "task"), ("tap", "tap point"), ("prompt_hash", "prompt")):
            if meta[key] != self.meta[key]:
                raise QKScoreError(
                    f"the probe was calibrated with another {name} than these scores"
                )

    @property
    def _last_head(self) -> int:
        return max(int(rule.linear.features.max()) for rule in self.rules.values())

    @cached_property
    def _extractor(self) -> "Extractor":
        from qkscore.models.checkpoints import Checkpoint
        from qkscore.models.extraction import Extractor
        from qkscore.models.forward import ForwardPass
        from qkscore.models.loading import Model

        own = self.model in (None, self.meta["model"])
        checkpoint = Checkpoint.resolve(
            self.model or self.meta["model"], self.meta["revision"] if own else None
        )
        self._check(self.meta | {"model": checkpoint.model, "revision": checkpoint.revision})
        last = self._last_head // self.meta["shape"][1]
        model = Model(checkpoint, dtype=self.meta["dtype"], tap=self.meta["tap"])
        return Extractor(ForwardPass(model, layers=last + 1))


def _check_varied(label: np.ndarray) -> None:
    if (others := round(len(label) - guess(label).sum())) < MIN_OF_RARER:
        raise QKScoreError(
            f"calibrating needs at least {MIN_OF_RARER} items with another answer than the "
            f"commonest, and there are {others}"
        )
