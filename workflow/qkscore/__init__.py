"""Answer and verify questions from a language model's attention query-key scores."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from qkscore.errors import QKScoreError
    from qkscore.evaluation import evaluate
    from qkscore.grading.grade import grade
    from qkscore.items.parsing import read_items
    from qkscore.models.scoring import extract
    from qkscore.probe import Probe
    from qkscore.scores import Scores

__version__ = "0.1.0"
__all__ = ["Probe", "QKScoreError", "Scores", "evaluate", "extract", "grade", "read_items"]

# Imported on first use, so that analysis never pays for torch and `--help` pays for nothing.
_HOMES = {
    "Probe": "probe",
    "QKScoreError": "errors",
    "Scores": "scores",
    "evaluate": "evaluation",
    "extract": "models.scoring",
    "grade": "grading.grade",
    "read_items": "items.parsing",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'qkscore' has no attribute {name!r}")
    return getattr(import_module(f"qkscore.{_HOMES[name]}"), name)
