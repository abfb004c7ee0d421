"""Writing a result as CSV, LaTeX, Markdown, pictures and a page for the report.

Text is escaped here, once, after all formatting.
"""

import base64
import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import jinja2
import pandas as pd

from qkscore.analysis.frames import write_frame
from qkscore.files import RESOURCES, atomic, write_text
from qkscore.tables import Result, Table
from qkscore.tables.inputs import Inputs

LEADING = ["model", "model_id", "revision", "dataset", "setup", "variant"]
INTERVALS = ["ci_low", "ci_high", "gain_low", "gain_high"]  # kept even if there are none
DISPLAY_ONLY = ["title", "text", "aside", "bold", "underline", "family", "level", "name"]

_TEX = {character: f"\\{character}" for character in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",
    "*": "{*}",
    "±": r"$\pm$",
    "−": "$-$",
    "–": "--",
    "Δ": r"$\Delta$",
    "¼": r"$\frac{1}{4}$",
}
_TYPESET = re.compile(r"[ -~À-ÏÑ-ÖØ-Ýß-ïñ-öø-ýÿ]")  # what pdflatex sets without further packages


def tex(text: object) -> str:
    return "".join(
        _TEX.get(c) or (c if _TYPESET.match(c) else f"U+{ord(c):04X}") for c in str(text)
    )


def markdown(text: object) -> str:
    return re.sub(r"([\\`*_|<&])", r"\\\1", str(text))


def save(
    result: Result, kind: str, about: Mapping[str, Any], inputs: Inputs, paths: Mapping[str, Path]
) -> None:
    write_frame(paths["csv"], exported(result.frame, inputs), digits=6)
    picture = None
    if result.figure is not None:
        for ending, metadata in (("pdf", {"CreationDate": None}), ("png", {})):
            with atomic(paths[ending]) as scratch:
                result.figure.savefig(scratch, format=ending, dpi=160, metadata=metadata)
        picture = base64.b64encode(paths["png"].read_bytes()).decode()

    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(RESOURCES / "tables"),
        autoescape=jinja2.select_autoescape(["html.j2"]),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    templates.filters |= {"tex": tex, "markdown": markdown}
    captioned: list[tuple[Table, str]] = []
    name = paths["csv"].stem

    def booktabs(table: Table, caller: Callable[[], str]) -> str:
        """A table's template calls this with the caption, which is plain text."""
        words = ["(Continued.)"] * table.about.get("continued", False) + [caller(), *table.notes]
        captioned.append((table, " ".join(" ".join(words).split())))
        layout = templates.get_template("layouts/booktabs.tex.j2")
        return layout.render(
            table=table, caption=captioned[-1][1], name=name, number=len(captioned), inputs=inputs
        )

    if "tex" in paths:
        write_text(
            paths["tex"],
            templates.get_template(f"{kind}.tex.j2").render(
                tables=result.tables, booktabs=booktabs
            ),
        )
    shared = {
        "name": name,
        "folder": paths["csv"].parent,
        "about": about,
        "tables": captioned,
        "picture": picture,
        "inputs": inputs,
    }
    for ending in paths.keys() & {"html", "md"}:
        write_text(
            paths[ending], templates.get_template(f"layouts/page.{ending}.j2").render(shared)
        )


def exported(frame: pd.DataFrame, inputs: Inputs) -> pd.DataFrame:
    """Without the columns for display, and with the model that each row really came from."""
    frame = frame[[c for c in frame if c not in DISPLAY_ONLY and not c.startswith("all_")]].copy()
    if len(frame):
        frame = frame.loc[:, frame.notna().any() | frame.columns.isin(INTERVALS)]
    if "subset" in frame:  # users' text, which a spreadsheet must not take for a formula
        frame["subset"] = frame.subset.replace(r"^(?=[=+@]|-(?![\d.]+$))", "'", regex=True)
    if "model" in frame:
        known = {entry["model"]: entry for entry in inputs.provenance}
        frame["revision"] = [known[name]["revision"] for name in frame.model]
        frame["model_id"] = [
            re.sub(r"^(?=[=+@-])", "./", known[name]["model_id"]) for name in frame.model
        ]
    return frame[
        sorted(
            frame.columns, key=lambda name: LEADING.index(name) if name in LEADING else len(LEADING)
        )
    ]
