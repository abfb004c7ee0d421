"""Writing a result as CSV, LaTeX, Markdown, pictures and HTML."""

import base64
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from qkscore.analysis.frames import write_frame
from qkscore.files import atomic, write_text
from qkscore.tables import Result
from qkscore.tables.inputs import Inputs
from qkscore.tables.typesetting import Captioned, layout, typeset

LEADING = ["model", "model_id", "revision", "dataset", "setup", "variant"]
INTERVALS = ["ci_low", "ci_high", "gain_low", "gain_high"]  # kept even if there are none
DISPLAY_ONLY = ["title", "text", "aside", "bold", "underline", "family", "level", "name"]


def save(
    result: Result, kind: str, about: Mapping[str, Any], inputs: Inputs, paths: Mapping[str, Path]
) -> str:
    """Write the formats that `paths` names. Returns the result's section of the summary."""
    write_frame(paths["csv"], exported(result.frame, inputs), digits=6)
    name, picture = paths["csv"].stem, b""
    if result.figure is not None:
        for ending, metadata in (("pdf", {"CreationDate": None}), ("png", {})):
            with atomic(paths[ending]) as scratch:
                result.figure.savefig(scratch, format=ending, metadata=metadata)
        picture = paths["png"].read_bytes()
    latex, tables = typeset(result.tables, kind, name, inputs) if "tex" in paths else ("", [])
    part = section(name, about, tables, inputs, picture)
    texts = {
        "tex": latex,
        "md": layout("page.md").render(tables=tables),
        "section": part,
        "html": layout("page.html").render(about=about, section=part, inputs=inputs),
    }
    for ending in paths.keys() & texts.keys():
        write_text(paths[ending], texts[ending])
    return part


def section(
    name: str, about: Mapping[str, Any], tables: Captioned, inputs: Inputs, picture: bytes = b""
) -> str:
    """A result as HTML, for its own page and for the summary."""
    encoded = base64.b64encode(picture).decode()
    return layout("section.html").render(
        name=name, about=about, tables=tables, picture=encoded, inputs=inputs
    )


def exported(frame: pd.DataFrame, inputs: Inputs) -> pd.DataFrame:
    """Without the columns for display, and with the model that each row really came from."""
    frame = frame[[c for c in frame if c not in DISPLAY_ONLY and not c.startswith("all_")]].copy()
    if len(frame):
        frame = frame.loc[:, frame.notna().any() | frame.columns.isin(INTERVALS)]
    if "model" in frame:
        known = {entry["model"]: entry for entry in inputs.provenance}
        frame["revision"] = [known[name]["revision"] for name in frame.model]
        frame["model_id"] = [
            re.sub(r"^(?=[=+@-])", "./", known[name]["model_id"]) for name in frame.model
        ]
    for name in {"model", "dataset", "subset"} & set(frame):  # users' text, and never a formula
        frame[name] = frame[name].replace(r"^(?=[=+@]|-(?![\d.]+$))", "'", regex=True)
    return frame[
        sorted(
            frame.columns, key=lambda name: LEADING.index(name) if name in LEADING else len(LEADING)
        )
    ]
