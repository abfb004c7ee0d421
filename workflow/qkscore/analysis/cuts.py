"""Accuracies, cut from a dataset's outcomes."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from qkscore.analysis.frames import with_columns
from qkscore.analysis.methods import is_method
from qkscore.analysis.metrics import MIN_GROUPS, estimate, paired_gain
from qkscore.tasks import VIEWS

SET = ["setup", "variant"]
NOTHING_TO_FIT = "where it is empty, a set has too few items with both right and wrong candidates"

Row = dict[str, Any]


def compared(outcomes: pd.DataFrame, *trials: str) -> pd.DataFrame:
    """The variants' rows of these trials, on the items where there is a choice to get wrong."""
    wanted = outcomes.trial.isin(trials) & ~outcomes.variant.isin(VIEWS) & outcomes.mixed
    return outcomes[
        wanted & outcomes.method.isin(["chance", *filter(is_method, set(outcomes.method))])
    ]


def accuracy(rows: pd.DataFrame) -> Row:
    """Of one method's rows, with its head if it has one."""
    heads = rows["head"].dropna() if "head" in rows else pd.Series()
    named = {"head": heads.iloc[0]} if len(heads) else {}
    return estimate(rows.right.to_numpy(), pd.factorize(rows.group)[0]) | named


def accuracies(outcomes: pd.DataFrame, keys: Sequence[str]) -> pd.DataFrame:
    rows = [
        dict(zip(keys, key, strict=True)) | accuracy(own)
        for key, own in outcomes.groupby(list(keys), sort=False)
    ]
    return pd.DataFrame(rows, columns=None if rows else list(keys))


def sets_in(outcomes: pd.DataFrame) -> list[Row]:
    places = outcomes.loc[~outcomes.variant.isin(VIEWS), SET].drop_duplicates()
    return list(places.to_dict("records"))


def on_every_set(
    outcomes: pd.DataFrame, trials: Sequence[str], keys: Sequence[str]
) -> pd.DataFrame:
    """Accuracies by `keys` within each set. A set that has none keeps one empty row."""
    rows = with_columns(compared(outcomes, *trials), keys)
    return pd.DataFrame(sets_in(outcomes)).merge(accuracies(rows, [*SET, *keys]), how="left")


def method_accuracies(outcomes: pd.DataFrame) -> pd.DataFrame:
    """Every method on every set and, if there are any, on its subsets and over its splits."""
    every = compared(outcomes, "main", "split")
    rows: list[Row] = []
    for place in sets_in(outcomes):
        own = every[(every.setup == place["setup"]) & (every.variant == place["variant"])]
        subsets = _subsets(outcomes[outcomes.setup == place["setup"]])
        for name, picks in own.groupby("method", sort=False):
            rows += [place | {"method": name} | row for row in _with_subsets(picks, subsets)]
        if not (own.method == "head").any():
            rows.append(place | {"method": "head", "note": NOTHING_TO_FIT})
    return pd.DataFrame(rows)


def _subsets(outcomes: pd.DataFrame) -> list[str]:
    """The values of `by` among the evaluated items, whether or not those are compared."""
    main = with_columns(outcomes[outcomes.trial == "main"], ["subset"])
    return sorted(main.subset.dropna().unique())


def _with_subsets(picks: pd.DataFrame, subsets: Sequence[str]) -> Iterator[Row]:
    """One method on one set. `value` is always that of the set's own split."""
    main = picks[picks.trial == "main"]
    yield accuracy(main) | _over_splits(picks.groupby("repeat").right.mean()) | _stability(picks)
    if "subset" in picks:
        values = picks.groupby(["subset", "repeat"]).right.mean()
        found = dict(list(main.groupby("subset")))
        for name in subsets:
            yield {"scope": "subset", "subset": name} | (
                accuracy(found[name]) | _over_splits(values[name])
                if name in found
                else {"n": 0, "note": NOTHING_TO_FIT}
            )
        means = values.groupby("repeat").mean()
        yield {"scope": "average", "n": len(main), "value": means.get(0)} | _over_splits(means)


def _over_splits(values: pd.Series) -> Row:
    several = {"splits": len(values), "mean": values.mean(), "sd": values.std()}
    return several if len(values) > 1 else {}


def _stability(picks: pd.DataFrame) -> Row:
    heads = picks.groupby("repeat")["head"].first().dropna() if "head" in picks else pd.Series()
    if len(heads) < 2:
        return {}
    counts = heads.value_counts(sort=False)
    return {"commonest_head": counts.idxmax(), "commonest_head_splits": counts.max()}


def differences(first: pd.DataFrame, second: pd.DataFrame) -> pd.DataFrame:
    """Each method's gain in `second` over `first`, on the items that both evaluate."""
    keys = [*SET, "method"]
    both = compared(first, "main").merge(compared(second, "main"), on=[*keys, "id", "group"])
    rows = []
    for key, own in both[both.method != "chance"].groupby(keys, sort=False):
        before, after = own.right_x.to_numpy(), own.right_y.to_numpy()
        gain = paired_gain(after, [before], own.group.to_numpy())
        rows.append(
            dict(zip(keys, key, strict=True))
            | {"n": len(own), "first_value": before.mean(), "second_value": after.mean()}
            | {"value": gain.value, "ci_low": gain.low, "ci_high": gain.high}
            | {
                "note": f"fewer than {MIN_GROUPS} groups give no interval"
                if np.isnan(gain.p)
                else None
            }
        )
    return pd.DataFrame(rows)
