"""One page that has it all: the findings, their figure, and then every table and figure."""

import math
from collections.abc import Iterable, Mapping, Sequence

from qkscore.tables.findings import AuditedSet, Finding, Outcome
from qkscore.tables.inputs import Inputs
from qkscore.tables.typesetting import layout

FIRST = ["audit", "methods", "best_of_n", "head_map"]  # the other sections keep their order
STEPS = (5, 10, 20, 25, 50)  # between the figure's ticks, in points


def summary(
    title: str,
    findings: Sequence[Finding],
    sections: Mapping[str, str],
    inputs: Inputs,
    whole_page: bool = True,
) -> str:
    """`sections` has the HTML of each result, by its name."""
    order = [name for name in FIRST if name in sections]
    order += [name for name in sections if name not in FIRST]
    outcomes = [outcome for finding in findings for own in finding.sets for outcome in own]
    return layout("summary.html").render(
        title=title,
        findings=findings,
        panels=_panels(findings),
        ticks=_ticks(outcomes),
        sections=[sections[name] for name in order],
        inputs=inputs,
        whole_page=whole_page,
    )


def _panels(findings: Sequence[Finding]) -> list[tuple[str, list[tuple[str, list[AuditedSet]]]]]:
    """For each variant of each dataset, its heading and each model's sets that have enough data."""
    panels: dict[tuple[str, str], dict[str, list[AuditedSet]]] = {}
    varied = {one.dataset for one in findings for own in one.sets if own.best.variant != "paper"}
    for finding in findings:
        for own in (own for own in finding.sets if own.best.tested):
            heading = (
                f"{finding.title}, {own.best.variant}"
                if finding.dataset in varied
                else finding.title
            )
            rows = panels.setdefault((finding.dataset, heading), {})
            rows.setdefault(finding.model, []).append(own)
    return [(heading, list(rows.items())) for (_, heading), rows in panels.items()]


def _ticks(outcomes: Iterable[Outcome]) -> list[int]:
    """Round numbers of points that span every interval. None, if there is no interval."""
    ends = [100 * end for one in outcomes if one.tested for end in (one.gain_low, one.gain_high)]
    if not ends:
        return []
    low, high = min(-1, *ends), max(1, *ends)
    step = next(step for step in STEPS if high - low <= 5 * step)
    return [step * n for n in range(math.floor(low / step), math.ceil(high / step) + 1)]
