"""Probes: what calibration found, saved as a small JSON file, and used on unlabelled items."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from string import ascii_uppercase
from typing import TYPE_CHECKING, Any, NamedTuple, Self, cast

import numpy as np

from qkscore.analysis.accuracy import Accuracy, accuracy_of
from qkscore.analysis.fitting import verdict_scores
from qkscore.analysis.logistic import log_probabilities
from qkscore.analysis.methods import OF_QK_ALONE
from qkscore.analysis.metrics import MIN_GROUPS, choose
from qkscore.analysis.resampling import in_random_order
from qkscore.analysis.rules import AGREEMENT, VOTES, is_reward, values_of
from qkscore.errors import QKScoreError, check_names, located
from qkscore.files import read_json, write_json
from qkscore.items import Item, SolutionsItem
from qkscore.items.parsing import ItemSource, read_items
from qkscore.items.rewards import require_reward
from qkscore.items.splits import premise_hash
from qkscore.probe_fitting import AMONG_OTHERS, fit_rules, has_votes
from qkscore.probe_rules import CalibratedRule
from qkscore.prompts import Prompt
from qkscore.scores import Scores, check_format

if TYPE_CHECKING:
    from qkscore.models.scoring import Scorer

FORMAT_VERSION = 2  # a probe that reads QK scores alone is still written as version 1
WORTH_STORING = 100  # items, from which a call can resume
ANSWERS: dict[str, Sequence[bool | str | int]] = {"logic": [True, False], "choice": ascii_uppercase}
INHERITED = ("model", "revision", "dtype", "tap", "task", "prompt", "prompt_hash")


class Prediction(NamedTuple):
    id: str
    prediction: bool | str | int  # true or false, a letter, or a solution's index
    confidence: float  # how likely the prediction is right; of a solution, that it is correct
    margin: float  # its score less the runner-up's; where there is none, less the threshold
    correct: bool | None = None  # the verdict on the chosen solution


@dataclass(frozen=True)
class Probe:
    """A `selector` picks a candidate; for solutions, a `verifier` says whether it is correct."""

    meta: dict[str, Any]
    rules: dict[str, CalibratedRule]
    model: str | None = None  # where the model is now, if it has moved

    @classmethod
    def calibrate(cls, scores: Scores | str | os.PathLike[str], method: str = "head") -> Self:
        """Fit on labelled scores; where they are split, on the calibration items alone."""
        check_names("method", [method], [*OF_QK_ALONE, "combined"])
        scores = scores if isinstance(scores, Scores) else Scores.load(scores)
        if (scores.split != "").any():
            scores = scores.calibration
        rules = fit_rules(in_random_order(scores), method)
        meta = {key: scores.meta[key] for key in INHERITED} | {"layers": scores.layers.tolist()}
        meta |= {"method": method, "items": len(scores), "shape": scores.qk.shape[1:3]}
        examples = meta["prompt"].get("examples")
        shown = map(premise_hash, read_items(examples, scores.task)) if examples else ()
        meta["seen"] = sorted({*scores.premise.tolist(), *shown})
        if any("hidden" in one.rule.terms for one in rules.values()):
            meta["hidden_layers"] = scores.meta["hidden_layers"]
            meta["width"] = scores.signal("hidden").shape[-1]
        return cls(meta, rules)

    @classmethod
    def load(
        cls, path: str | os.PathLike[str], model: str | os.PathLike[str] | None = None
    ) -> Self:
        record = read_json(Path(path))
        check_format(Path(path), record, "probe", FORMAT_VERSION)
        try:
            meta = {key: record[key] for key in (*INHERITED, "method", "items", "shape")}
            meta["layers"] = record.get("layers", list(range(meta["shape"][0])))
            meta |= {
                key: record[key] for key in ("seen", "hidden_layers", "width") if key in record
            }
            if not set(meta.get("hidden_layers", ())) <= set(meta["layers"]):
                raise ValueError("it reads hidden states of a layer that the model lacks")
            rules = {n: CalibratedRule.from_record(one, meta) for n, one in record["rules"].items()}
            needed = "verifier" if meta["task"] == "solutions" else "selector"
            allowed = {needed, "selector", AMONG_OTHERS if needed == "verifier" else needed}
            if not {needed} <= rules.keys() <= allowed:
                raise ValueError(f"its rules are {list(rules)}, and its task needs a {needed}")
        except (LookupError, TypeError, ValueError, AttributeError) as error:
            raise QKScoreError(f"{path}: the probe is damaged: {error!r}") from None
        return cls(meta, rules, None if model is None else str(model))

    def save(self, path: str | os.PathLike[str]) -> None:
        version = 1 if self.signals == ["qk"] else FORMAT_VERSION
        rules = {name: one.record(self.meta) for name, one in self.rules.items()}
        about = {"format": "qkscore.probe", "format_version": version}
        write_json(Path(path), about | self.meta | {"rules": rules})

    @property
    def signals(self) -> list[str]:
        """All that its rules read."""
        return list(dict.fromkeys(name for one in self.rules.values() for name in one.rule.terms))

    def summary(self) -> str:
        """How each rule did in cross-validation, beside guessing."""
        lines = [
            f"{name}: {rule.held_out_accuracy:.1%} right in cross-validation"
            + ("" if rule.guess is None else f"; guessing gets {rule.guess:.1%}")
            + ("" if self.signals == ["qk"] else f"; it reads {', '.join(rule.rule.terms)}")
            for name, rule in self.rules.items()
        ]
        if "selector" not in self.rules:
            lines.append(
                f"no selector: fewer than {MIN_GROUPS} problems have both right and wrong "
                "solutions, so the verifier's score picks among them"
            )
        return "\n".join(lines)

    def predict(self, items: ItemSource, **reading: Any) -> list[Prediction]:
        """Run the model as far as the probe reads it. `reading` goes to `read_items`."""
        read = read_items(items, self.meta["task"], **reading)
        return as_given(self.apply(self.score(read)), read)

    def evaluate(self, labelled: ItemSource | Scores, **reading: Any) -> Accuracy:
        """Its accuracy, with an interval, on those of the items that have a label."""
        scores = labelled
        if not isinstance(scores, Scores):
            scores = self.score(with_labels(read_items(scores, self.meta["task"], **reading)))
        scores = in_random_order(scores)
        predictions, named = self.apply(scores), _answers(scores)
        picks = np.array([named.index(one.prediction) for one in predictions])
        verdicts = [one.correct for one in predictions]
        return accuracy_of(scores, picks, verdicts, self.meta.get("seen", ()))

    def score(self, items: Sequence[Item]) -> Scores:
        """What the probe reads of items. A small call writes nothing to disk."""
        for name in filter(is_reward, self.signals):
            require_reward(cast(Any, items), name.partition(":")[2], "the probe reads")
        prompt, scorer = self._prompt, self._scorers[len(items) >= WORTH_STORING]
        layers = max(self._heads, default=0) // self.meta["shape"][1] + 1
        return scorer.exactly(
            items, prompt, self.signals, layers, self.meta.get("hidden_layers", ())
        )

    def apply(self, scores: Scores) -> list[Prediction]:
        """Predict from scores that were extracted already."""
        self._check(scores.meta)
        self._check_signals(scores)
        rows = np.arange(len(scores))
        if (selector := self.rules.get("selector")) is None:
            selector = self.rules["verifier"]  # too few problems had both kinds of solution
            selector = replace(selector, rule=replace(selector.rule, offsets=np.empty(0)))
        if 0 < (places := len(selector.rule.offsets)) < scores.label.shape[1]:
            raise QKScoreError(f"the probe was calibrated on at most {places} options")
        ranked = selector.rule(scores)
        choice = choose(ranked)
        confidence = np.exp(log_probabilities(ranked * selector.scale))[rows, choice]
        chosen = np.arange(ranked.shape[1]) == choice[:, None]
        if selector.rule.ranks_answers:
            chosen |= (scores.vote == scores.vote[rows, choice, None]) & (scores.vote >= 0)
        margin = ranked[rows, choice] - np.fmax.reduce(np.where(chosen, np.nan, ranked), axis=1)
        verdicts: list[bool | None] = [None] * len(scores)
        if "verifier" in self.rules:
            lead, confidence = self._verdicts(scores, choice)
            margin, verdicts = np.where(np.isnan(margin), lead, margin), (lead > 0).tolist()
        named = _answers(scores)
        columns = (
            scores.id.tolist(),
            [named[c] for c in choice],
            confidence.tolist(),
            margin.tolist(),
        )
        return [Prediction(*row) for row in zip(*columns, verdicts, strict=True)]

    def _verdicts(self, scores: Scores, choice: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Of each chosen solution: how far it is above the threshold, and how likely correct."""
        rows, alone = np.arange(len(scores)), scores.present.sum(axis=1) == 1
        found = []
        for verifier in (
            self.rules["verifier"],
            self.rules.get(AMONG_OTHERS, self.rules["verifier"]),
        ):
            pair = verdict_scores(verifier.rule, scores)[rows, choice]
            likely = np.exp(log_probabilities(pair * verifier.scale))[:, 0]
            found.append([pair[:, 0] - pair[:, 1], likely])
        lead, confidence = np.where(alone, *found)
        return lead, confidence

    def _check_signals(self, scores: Scores) -> None:
        layers, heads = scores.qk.shape[1:3]
        if heads != self.meta["shape"][1] or max(self._heads, default=0) >= layers * heads:
            raise QKScoreError("the probe is damaged: it reads heads that the model lacks")
        with located("the probe needs more signals"):
            for name in self.signals:
                values_of(scores, name)
            if {VOTES, AGREEMENT} & set(self.signals) and not has_votes(scores):
                raise QKScoreError("these scores have no votes")
        if (ours := self.meta.get("hidden_layers")) and ours != scores.meta["hidden_layers"]:
            raise QKScoreError(
                f"the probe reads hidden states after layers {ours}, and these scores have them "
                f"after {scores.meta['hidden_layers']}; extract them with the same signals"
            )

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

    @cached_property
    def _heads(self) -> list[int]:
        terms = (one.rule.terms.get("qk") for one in self.rules.values())
        return [int(head) for term in terms if term for head in term.features]

    @cached_property
    def _prompt(self) -> Prompt:
        if self.meta["prompt"].get("withheld"):
            raise QKScoreError(
                "the probe's scores do not hold their prompt's examples, so it cannot pose new "
                "items; set the dataset's archive_text, or use `qkscore extract --shots`"
            )
        return Prompt.from_record(self.meta["prompt"])

    @cached_property
    def _scorers(self) -> dict[bool, Scorer]:
        """By whether they keep their work in the store."""
        from qkscore.models.checkpoints import Checkpoint
        from qkscore.models.loading import Model
        from qkscore.models.scoring import Scorer

        own = self.model in (None, self.meta["model"])
        checkpoint = Checkpoint.resolve(
            self.model or self.meta["model"], self.meta["revision"] if own else None
        )
        self._check(self.meta | {"model": checkpoint.model, "revision": checkpoint.revision})
        model = Model(checkpoint, dtype=self.meta["dtype"], tap=self.meta["tap"])
        return {storing: Scorer(model, storing=storing) for storing in (False, True)}


def as_given(predictions: Sequence[Prediction], items: Sequence[Item]) -> list[Prediction]:
    """A solution's index counts the failed requests that reading left out."""
    return [
        one._replace(prediction=item.given_index(int(one.prediction)))
        if isinstance(item, SolutionsItem)
        else one
        for one, item in zip(predictions, items, strict=True)
    ]


def with_labels(items: list[Any]) -> list[Any]:
    """Grade the solutions that have an answer to be graded against, and no label yet."""
    open_ones = [n for n, x in enumerate(items) if x.answer is not None and None in x.labels]
    if not open_ones:
        return items

    from qkscore.grading.grade import grade

    graded = dict(zip(open_ones, grade([items[n] for n in open_ones]), strict=True))
    return [
        replace(x, solutions=graded[n].solutions) if n in graded else x for n, x in enumerate(items)
    ]


def _answers(scores: Scores) -> list[bool | str | int]:
    return list(ANSWERS.get(scores.task, range(scores.label.shape[1])))
