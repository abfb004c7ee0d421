"""Accuracy and permutation accuracy of the baseline and the best head (Think, Tables 1 and 2)."""

from collections.abc import Iterator

import pandas as pd

from qkscore.analysis.cuts import Row, accuracy

# The paper's names for our methods.
NAMES = {"logprob": "baseline", "head": "qk", "written": "written", "chance": "chance"}


def choice_results(given: pd.DataFrame, shuffled: pd.DataFrame) -> Iterator[Row]:
    """From the outcomes of the same items with their options in two orders."""
    first, second = (dict(list(frame.groupby("method"))) for frame in (given, shuffled))
    for method in filter(first.__contains__, NAMES):
        row = {"method": NAMES[method]}
        both = first[method].assign(right=first[method].right * second[method].right.to_numpy())
        other = {"shuffled_head": second[method]["head"].iloc[0]} if method == "head" else {}
        for metric, rows in (("accuracy", first[method]), ("permutation", both)):
            yield row | {"metric": metric} | accuracy(rows) | other
    for status in filter(first.__contains__, ("truncated", "unparsable")):
        yield {"method": "written", "metric": status} | accuracy(first[status])
