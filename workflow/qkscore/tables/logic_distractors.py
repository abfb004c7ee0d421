"""Logic, Table 7: accuracy by the number of distractors."""

from qkscore.tables import Result
from qkscore.tables.in_domain import best_against_baseline
from qkscore.tables.inputs import Inputs


def make(inputs: Inputs) -> Result:
    return best_against_baseline(inputs.frame("heads"), ["distractors"])
