"""Each head's accuracy on each set: the frame that most logic tables are cut from."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from qkscore.analysis.calibration import best_head
from qkscore.analysis.evidence import BLOCK, Evidence
from qkscore.analysis.frames import ESTIMATE
from qkscore.analysis.metrics import chance, estimate, hits
from qkscore.scores import Scores

BASELINE = -1  # its layer and head


def head_accuracies(scores: Scores) -> pd.DataFrame:
    """A row for the baseline, then one for each head, on items with right and wrong candidates."""
    evidence = Evidence.of(scores)
    right = np.column_stack([hits(scores.logprob, scores.label), evidence.right()])
    layer, head = np.divmod(np.arange(right.shape[1] - 1), scores.qk.shape[2])

    def estimates(rows: np.ndarray) -> pd.DataFrame:
        blocks = np.array_split(right[rows], -(-right.shape[1] // BLOCK), axis=1)
        frames = [
            pd.DataFrame(estimate(block, scores.group[rows]), index=range(block.shape[1]))
            for block in blocks
        ]
        return pd.concat(frames, ignore_index=True)

    calibrated = pd.DataFrame(
        {
            "layer": np.append(BASELINE, scores.layers[layer]),
            "head": np.append(BASELINE, head),
            "calibration_n": len(evidence.rows),
            "calibration": right[evidence.rows].sum(axis=0) / (len(evidence.rows) or np.nan),
        }
    )
    evaluated = estimates(scores.mixed & (scores.split == "evaluation"))
    whole = estimates(scores.mixed).add_prefix("all_")
    whole["all_chance"] = chance(scores.label[scores.mixed]).sum() / (scores.mixed.sum() or np.nan)
    return pd.concat([calibrated, evaluated, whole], axis=1)


def whole_sets(frame: pd.DataFrame) -> pd.DataFrame:
    """With the estimates from both splits together, for heads that were chosen elsewhere."""
    frame = frame.drop(columns=[*ESTIMATE, "calibration", "calibration_n"])
    frame = frame.drop(columns="all_chance", errors="ignore")
    return frame.rename(columns=lambda name: name.removeprefix("all_"))


def select_sets(frame: pd.DataFrame, setups: Mapping[str, Sequence[str]]) -> pd.DataFrame:
    return pd.concat(
        [frame[(frame.dataset == name) & frame.setup.isin(some)] for name, some in setups.items()]
    )


def calibration_matrix(frame: pd.DataFrame) -> np.ndarray:
    """Sets × heads, from one model's rows."""
    heads = frame[frame.layer != BASELINE]
    return np.asarray(heads.calibration).reshape(
        -1, heads.layer.nunique() * heads["head"].nunique()
    )


def rows_of(frame: pd.DataFrame, heads: np.ndarray) -> pd.DataFrame:
    """These heads' rows in this order, and then the baseline's, for every set of one model."""
    own = frame[frame.layer != BASELINE]
    index = own.groupby(["layer", "head"]).ngroup()
    parts = [own[index == head] for head in heads]
    return named(pd.concat([*parts, frame[frame.layer == BASELINE]]))


def best_rows(frame: pd.DataFrame) -> pd.DataFrame:
    """For each model and set, the row of the best head by calibration, and the baseline's."""
    parts = [
        rows_of(one, np.array([best_head(calibration_matrix(one)[0])]))
        for _, one in frame.groupby(["model", "dataset", "setup", "variant"], sort=False)
    ]
    best = pd.concat(parts)
    return best.assign(method=np.where(best.layer == BASELINE, "baseline", "qk"))


def named(frame: pd.DataFrame) -> pd.DataFrame:
    pairs = zip(frame.layer, frame["head"], strict=True)
    return frame.assign(
        name=["Baseline" if pair[0] == BASELINE else "({}, {})".format(*pair) for pair in pairs]
    )
