"""Filling in a table's template. What its author wrote is LaTeX, and what is filled in is text."""

import re
from collections.abc import Callable, Sequence
from functools import cache

import jinja2
from markupsafe import Markup
from pylatexenc.latex2text import LatexNodes2Text

from qkscore.files import RESOURCES
from qkscore.study.kinds import KINDS
from qkscore.tables import Table
from qkscore.tables.escaping import markdown, tex, tex_characters
from qkscore.tables.inputs import Inputs

Captioned = list[tuple[Table, str]]  # each caption as plain text

# A value is held as its bytes in hex, until it is known whether it goes into LaTeX or plain text.
_HELD = re.compile("\ue000([0-9a-f]*)\ue001")
_ONE_CAPTION = "{% for table in tables %}{% call booktabs(table) %}CAPTION{% endcall %}{% endfor %}"


def _environment() -> jinja2.Environment:
    return jinja2.Environment(
        loader=jinja2.FileSystemLoader(RESOURCES / "tables"),
        autoescape=jinja2.select_autoescape(["html.j2"]),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )


@cache
def layout(name: str) -> jinja2.Template:
    layouts = _environment()
    layouts.filters |= {"tex": tex, "markdown": markdown}
    return layouts.get_template(f"layouts/{name}.j2")


def typeset(tables: Sequence[Table], kind: str, name: str, inputs: Inputs) -> tuple[str, Captioned]:
    """The LaTeX file, and its tables for other formats."""
    captioned: Captioned = []

    def booktabs(table: Table, caller: Callable[[], str]) -> str:
        """A table's template calls this with the caption."""
        words = ["(Continued.)"] * table.about.get("continued", False)
        words += [caller(), *map(_hold, table.notes)]
        # A caption is one line, in which a comment would swallow the closing brace.
        caption = re.sub(r"(?<!\\)%", r"\\%", " ".join(" ".join(words).split()))
        captioned.append((table, _as_text(caption)))
        return layout("booktabs.tex").render(
            table=table, caption=_as_latex(caption), name=name, number=len(captioned), inputs=inputs
        )

    source = _template(kind).render(tables=tables, booktabs=booktabs)
    return _HELD.sub(lambda held: tex(_released(held[1])), source), captioned


def _template(kind: str) -> jinja2.Template:
    if caption := KINDS[kind].get("caption"):
        return _templates().from_string(_ONE_CAPTION.replace("CAPTION", caption))
    return _templates().get_template(f"{kind}.tex.j2")


@cache
def _templates() -> jinja2.Environment:
    @jinja2.pass_context  # which keeps Jinja from escaping constants as HTML beforehand
    def filled_in(_: object, value: object) -> Markup:
        return value if isinstance(value, Markup) else _hold(value)

    return _environment().overlay(autoescape=True, finalize=filled_in)


def _hold(value: object) -> Markup:
    return Markup(f"\ue000{str(value).encode().hex()}\ue001" if str(value) else "")


def _released(digits: str) -> str:
    return bytes.fromhex(digits).decode()


def _as_latex(caption: str) -> str:
    parts = enumerate(_HELD.split(caption))
    return "".join(tex(_released(part)) if n % 2 else tex_characters(part) for n, part in parts)


def _as_text(caption: str) -> str:
    plain = LatexNodes2Text().latex_to_text(caption)
    return _HELD.sub(lambda held: _released(held[1]), plain)
