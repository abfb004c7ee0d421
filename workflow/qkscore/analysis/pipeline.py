"""From a dataset's scores files to its outcomes. One file is in memory at a time."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from qkscore.analysis.best_of_n import best_of_n_outcomes
from qkscore.analysis.calibration import load_labelled, load_set
from qkscore.analysis.evidence import Evidence
from qkscore.analysis.outcomes import main_outcomes, repeated_outcomes
from qkscore.analysis.transfer import Rules, rules_for
from qkscore.files import read_json
from qkscore.scores import Scores, read_arrays
from qkscore.tasks import VIEWS, SetName

TWINS = {"paper": "controlled", "controlled": "paper"}  # variants with the same problems


@dataclass
class Comparison:
    """`cues` has, for each variant, what `cues_of` found in its items."""

    folder: Path
    sets: Sequence[SetName]
    cues: Mapping[str, Any]
    splits: int = 1
    sizes: bool = False
    seed: int = 0

    def outcomes(self) -> pd.DataFrame:
        rules: dict[SetName, Rules] = {}
        frames = []
        for name in self.sets:
            if name.view not in VIEWS:
                frame, rules[name] = self._variant(name)
                frames.append(placed(frame, name))
            elif VIEWS[name.view].methods:
                frames.append(placed(self._view(name), name))
        for name in rules:
            if (twin := SetName(name.setup, TWINS.get(name.view, ""))) in rules:
                frames += [placed(frame, name) for frame in self._from(rules[twin], twin, name)]
        return pd.concat(frames, ignore_index=True)

    def _variant(self, name: SetName) -> tuple[pd.DataFrame, Rules]:
        evidence = Evidence.of(load_set(self.folder, name))
        cues = cues_for(self.cues, name)
        frames = [main_outcomes(evidence, cues)]
        frames += repeated_outcomes(evidence, self.splits, self.sizes, self.seed)
        if evidence.scores.task == "solutions":
            frames += best_of_n_outcomes(evidence, self.seed)
        frame = pd.concat(frames, ignore_index=True)
        if "subset" in cues:
            subsets = dict(zip(evidence.scores.id, cues["subset"], strict=True))
            frame["subset"] = frame.id.map(subsets)
        return frame, Rules.of(evidence)

    def _view(self, name: SetName) -> pd.DataFrame:
        evidence = Evidence.of(load_labelled(name.scores_in(self.folder)))
        return main_outcomes(evidence, {}, VIEWS[name.view].methods)

    def _from(self, rules: Rules, source: SetName, target: SetName) -> Iterator[pd.DataFrame]:
        return rules.outcomes(load_labelled(target.scores_in(self.folder)), str(source))


def cues_for(saved: Mapping[str, Any], name: SetName) -> Mapping[str, Any]:
    cues = saved[str(name)]
    return {"word_cue": cues} if isinstance(cues, list) else cues  # version 0.1.0 stored a list


@dataclass(frozen=True)
class SavedSet:
    """One end of a transfer: a set's folder of scores, and its file of cues."""

    folder: Path
    cues: Path
    name: SetName

    def scores(self) -> Scores:
        return load_labelled(self.name.scores_in(self.folder))

    def premises(self, split: str | None = None) -> np.ndarray:
        """Each item's hash. Version 0.1.0 kept only the one that names its group."""
        arrays = read_arrays(self.name.scores_in(self.folder), "scores", ["group", "split"])
        hashes = np.array(cues_for(read_json(self.cues), self.name).get("premise", arrays["group"]))
        return hashes[arrays["split"] == split] if split else hashes

    def rules_for(self, target: SavedSet, names: Iterable[str] = ()) -> Rules:
        return rules_for(target.premises("evaluation"), self.scores(), names, self.premises())


def placed(frame: pd.DataFrame, name: SetName) -> pd.DataFrame:
    return frame.assign(setup=name.setup, variant=name.view)
