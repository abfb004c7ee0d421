"""Evaluate selection and verification on a dataset of solutions."""

from pathlib import Path

from qkscore.analysis.calibration import load_labelled
from qkscore.analysis.frames import write_frame
from qkscore.analysis.selection import grading_results, selection_results
from qkscore.analysis.verification import verification_results


def run(scores: str, sources: dict[str, str], threshold_size: int | None, results: str) -> None:
    own = load_labelled(Path(scores) / "all.paper.npz")
    found = {"grading": grading_results(own)}
    if sources:
        others = {
            name: own if path == scores else load_labelled(Path(path) / "all.paper.npz")
            for name, path in sources.items()
        }
        found["selection"] = selection_results(own, others)
    if threshold_size:
        self_check, forced = (
            load_labelled(Path(scores) / f"all.{view}.npz") for view in ("self_check", "forced")
        )
        found["verification"] = verification_results(own, self_check, forced, threshold_size)
    rows = [{"experiment": name} | row for name, some in found.items() for row in some]
    for note in dict.fromkeys(
        f"No QK {row['experiment']} for {scores}: {row['note']}." for row in rows if "note" in row
    ):
        print(note)
    write_frame(Path(results), rows)
