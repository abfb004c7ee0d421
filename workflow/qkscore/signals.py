"""The signals: what can be known of a candidate. Each is one array of a scores file.

An entry here puts a signal in the config, the file and the tables. Those that a forward pass gives
are computed in `models/signals`, and those that pose the items anew in `models/posing.py`.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from qkscore.errors import QKScoreError, check_names
from qkscore.tasks import TASKS

# An array's axes, after the items.
BY_HEAD = ("layers", "heads", "candidates")
BY_DEPTH = ("depths", "candidates", "width")
SINGLE = ("candidates",)


@dataclass(frozen=True)
class Signal:
    heading: str  # of its method in tables
    axes: tuple[str, ...] = SINGLE
    tasks: tuple[str, ...] = tuple(TASKS)
    source: Literal["pass", "posing", "data"] = "pass"
    dtype: str = "<f4"
    sign: int = 1  # whether more of it speaks for a candidate, or against

    @property
    def candidate_axis(self) -> int:
        return self.axes.index("candidates")


SIGNALS = {
    "qk": Signal("Ensemble", BY_HEAD),
    "logprob": Signal("Log-prob."),
    "qk_mean": Signal("Mean QK", BY_HEAD, ("solutions",)),
    "attention": Signal("Attention", BY_HEAD),
    "hidden": Signal("Hidden", BY_DEPTH, dtype="<f2"),
    "self_certainty": Signal("Certainty", tasks=("solutions",)),
    "deepconf": Signal("DeepConf", tasks=("solutions",)),
    "entropy": Signal("Entropy", tasks=("solutions",), sign=-1),
    "cloze": Signal("Cloze", tasks=("choice",), source="posing"),
    "cloze_normalised": Signal("By length", tasks=("choice",), source="posing"),
    "pmi": Signal("PMI", tasks=("choice",), source="posing"),
    "pride": Signal("PriDe", tasks=("choice",), source="posing"),
    "length": Signal("Shortest", tasks=("solutions",), source="data", sign=-1),
    "rewards": Signal("Reward", ("rewards", "candidates"), ("solutions",), "data", "<f8"),
}
ALWAYS = ("qk", "logprob")
AUTO, NONE = "auto", "none"  # AUTO is what one pass gives, as far as the file stays small
POSED = tuple(name for name, signal in SIGNALS.items() if signal.source == "posing")
CHOICES = [name for name, s in SIGNALS.items() if name not in ALWAYS and s.source != "data"]
FOR_COMPARING = (AUTO, *POSED)  # the default of a study, and of `evaluate`


def checked_signals(names: str | Iterable[str]) -> tuple[str, ...]:
    """Of a user's choice."""
    chosen = (names,) if isinstance(names, str) else tuple(names)
    check_names("signal", chosen, [AUTO, NONE, *SIGNALS])
    if NONE in chosen and len(chosen) > 1:
        raise QKScoreError(f"the signal {NONE!r} cannot stand beside others")
    return () if NONE in chosen else chosen
