"""Whether a method's result is real: paired tests on each set, then verdicts across a study."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy.stats import false_discovery_control

from qkscore.analysis.cuts import Row, accuracy, sets_in
from qkscore.analysis.methods import BASELINES, METHODS, STACKS, is_method, method_named
from qkscore.analysis.metrics import MIN_GROUPS, TAIL, effective_groups, paired_gain

ERROR_RATE = 0.05  # across a study
TOO_LITTLE = "too little data"
# The controls, and the verdict on a method that does not beat one.
CONTROLS = {
    "guess": "no better than guessing",
    "word_cue": "no better than a word rule",
    "named_cue": "no better than the named cue",
    "options_only": "as good without the question",
}
DIAGNOSTICS = ["calibration", "shuffled_best", "shuffled_p"]


def audit(outcomes: pd.DataFrame) -> pd.DataFrame:
    """A dataset's audited methods, with their tests. `with_verdicts` finishes the rows."""
    mixed = outcomes[outcomes.mixed & outcomes.trial.isin(["main", "transfer"])]
    rows = []
    for place in sets_in(outcomes):
        setup = mixed[mixed.setup == place["setup"]]
        own, blind = (setup[setup.variant == view] for view in (place["variant"], "options_only"))
        found = list(_tested(own, blind)) or [{"method": "head", "unbeaten": TOO_LITTLE}]
        rows += [place | row for row in found]
    return pd.DataFrame(rows)


def _tested(own: pd.DataFrame, blind: pd.DataFrame) -> Iterator[Row]:
    """`blind` has the same items without their question."""
    picks = dict(list(own[own.trial == "main"].groupby("method", sort=False)))
    right = {name: rows.right.to_numpy() for name, rows in picks.items()}
    if len(blind):
        unasked = [
            rows.right.to_numpy() for name, rows in blind.groupby("method") if name in METHODS
        ]
        right["options_only"] = max(unasked, key=np.sum)
    controls = {name: right[name] for name in CONTROLS if name in right}
    baselines = {n: right[n] for n in filter(is_method, picks) if method_named(n).kind == BASELINES}
    carried = own[own.trial == "transfer"].groupby("method").right.mean()
    for name in (name for name, entry in METHODS.items() if entry.audited and name in picks):
        rows, first = picks[name], picks[name].iloc[0]
        group = pd.factorize(rows.group)[0]
        gain = paired_gain(right[name], list(baselines.values()), group)
        strongest = max(baselines, key=lambda rival: baselines[rival].sum())
        row = {"method": name} | accuracy(rows) | dict(first.reindex(DIAGNOSTICS).dropna())
        row |= {control: other.mean() for control, other in controls.items()}
        row |= {
            "drop": first.calibration - row["value"],
            "from_other_variant": carried.get(name, np.nan),
            "baseline_name": strongest,
            "baseline": baselines[strongest].mean(),
            "gain": gain.value,
        }
        if "hidden" in right:
            row["hidden"] = right["hidden"].mean()
        if stacks := METHODS[name].kind == STACKS:
            added = paired_gain(right[name], [right["without_heads"]], group)
            row |= {"without_heads": right["without_heads"].mean(), "heads_add": added.value}
        if min(effective_groups(group), first.calibration_groups) < MIN_GROUPS:
            yield row | {"ci_low": np.nan, "ci_high": np.nan, "unbeaten": TOO_LITTLE}
            continue
        tests = {CONTROLS[c]: paired_gain(right[name], [controls[c]], group).p for c in controls}
        if stacks:  # its baselines would pass, alone or with a cue in the heads
            heads = paired_gain(right["ensemble"], list(controls.values()), group)
            tests["no better than its baselines"] = gain.p
            tests["as good without the heads"] = added.p
            tests["its heads do not beat the controls"] = heads.p
            row |= {"heads_add_low": added.low, "heads_add_high": added.high}
        yield row | {
            "gain_low": gain.low,
            "gain_high": gain.high,
            "p": max(tests.values()),  # to beat them all, it must pass the weakest test
            "p_above": gain.p,
            "p_below": gain.p_below,
            "unbeaten": next((verdict for verdict, p in tests.items() if p >= TAIL), None),
        }


def with_verdicts(audited: pd.DataFrame) -> pd.DataFrame:
    """Give all rows of a study their verdicts, correcting for their number (Benjamini–Hochberg)."""
    tests = audited.reindex(columns=["p", "p_above", "p_below"]).astype(float)
    corrected = tests.copy()
    if (tested := tests.p.notna()).any():
        corrected[tested] = false_discovery_control(tests[tested], axis=0)
    holds = (tests < TAIL) & (corrected <= ERROR_RATE)
    verdict = np.select(
        [~holds.p, holds.p_above, holds.p_below],
        [
            "could be luck among so many rows",
            "real, above the baseline",
            "real, below the baseline",
        ],
        "real, within noise of the baseline",
    )
    verdict = np.where(audited.unbeaten.notna(), audited.unbeaten, verdict)
    return audited.drop(columns="unbeaten").assign(p_corrected=corrected.p, verdict=verdict)
