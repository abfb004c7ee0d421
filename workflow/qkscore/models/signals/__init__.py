"""The signals that a forward pass gives. `qkscore.signals` says what each is.

A recorder watches the model's layers. A statistic is a function of the distribution from which a
token is drawn, and its signal is the mean over a candidate's own tokens.
"""

from collections.abc import Callable

from qkscore.models.signals import attention, confidence, hidden, qk
from qkscore.models.signals.base import Pass, Recorder
from qkscore.models.signals.logits import Statistic

RECORDERS: dict[str, Callable[[Pass], Recorder]] = {
    "qk": qk.at_the_query,
    "qk_mean": qk.over_own_tokens,
    "attention": attention.AttentionWeights,
    "hidden": hidden.HiddenStates,
}
STATISTICS: dict[str, Statistic] = {
    "self_certainty": confidence.self_certainty,
    "deepconf": confidence.deepconf,
    "entropy": confidence.entropy,
}
