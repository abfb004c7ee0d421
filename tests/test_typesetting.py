"""Users' text stays text in LaTeX and Markdown, and a template's author can write LaTeX."""

import os
import random
import shutil
import string
import subprocess
from types import SimpleNamespace

import jinja2
import pandas as pd
import pytest
from markdown_it import MarkdownIt

from qkscore.tables import Cell, Table, typesetting
from qkscore.tables.escaping import markdown, tex
from qkscore.tables.grid import grids

NO_INPUTS = SimpleNamespace(provenance=[], credits=[])


def test_letters_are_kept_however_they_are_composed():
    assert tex("Łódź") == tex("Ło\u0301dz\u0301") == "Łódź"
    assert "U+" not in tex("Wałęsa, Þórr, Dvořák, İzmir, «Timișoara», α ≤ β")
    assert "龘" in tex("龘")  # for the engines that can set it
    assert tex("a--b\n\nc") == "a-{}-b c"


@pytest.mark.skipif(
    not shutil.which("pdflatex") and not os.environ.get("CI"), reason="needs pdflatex"
)
def test_no_character_stops_pdflatex(tmp_path):
    codes = [*range(0x500), *range(0x1E00, 0x2300), 0x9F98, 0x1F600]
    captions = "".join(
        rf"\begin{{table}}\caption{{{tex(''.join(map(chr, codes[start : start + 100])))}}}"
        "\\end{table}\\clearpage\n"
        for start in range(0, len(codes), 100)
    )
    source = rf"\documentclass{{article}}\begin{{document}}{captions}\listoftables\end{{document}}"
    (tmp_path / "all.tex").write_text(source, encoding="utf-8")
    for _ in range(2):  # the second run reads the captions back
        command = ["pdflatex", "-interaction=nonstopmode", "-draftmode", "all.tex"]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True)
        assert done.returncode == 0, done.stdout.decode(errors="replace")


def test_markdown_reads_back_as_the_text_it_was():
    parser, rng = MarkdownIt().enable(["strikethrough", "table"]), random.Random(0)
    texts = ["[x](y)", "![x](y)", "<a href=y>", "~~x~~", "&amp;", "a|b", "`x`", "[^1]"]
    texts += ["".join(rng.choices(string.punctuation + "ab1", k=8)) for _ in range(300)]
    for text in texts:
        cells = [one for one in parser.parse(f"| {markdown(text)} |\n|---|") if one.children]
        assert [(one.type, one.content) for one in cells[0].children] == [("text", text)]
    assert markdown("https://a.b www.a.b $x$") == r"https\://a.b www\.a.b \$x\$"


def test_a_template_is_latex_and_what_it_fills_in_is_text(monkeypatch):
    template = (
        "% A comment.\n{% for table in tables %}\\section{ {{- table.about.model -}} }\n"
        "{% call booktabs(table) %}$q^\\top k$ (%), 5\\% ± \\emph{of} {{ table.about.model }}, "
        "{{ 'a<b' }}, {{ '$x$' | safe }}{% endcall %}{% endfor %}"
    )
    templates = typesetting._templates().overlay(
        loader=jinja2.DictLoader({"audit.tex.j2": template})
    )
    monkeypatch.setattr(typesetting, "_templates", lambda: templates)
    table = Table([[Cell("h")]], [[[Cell("c")]]], "l", {"model": "$a_b$"}, ["50% of \\it."])
    latex, [(_, plain)] = typesetting.typeset([table], "audit", "t", NO_INPUTS)
    assert latex.startswith("% A comment.\n" r"\section{\$a\_b\$}")
    assert (
        r"\caption{$q^\top k$ (\%), 5\% \ensuremath{\pm} \emph{of} \$a\_b\$, a\textless{}b, $x$ "
        r"50\% of \textbackslash{}it.}"
    ) in latex
    assert plain.replace(" k", "k") == "q^⊤k (%), 5% ± of $a_b$, a<b, x 50% of \\it."


def test_a_table_that_is_cut_to_fit_keeps_every_cell_once_and_in_its_place():
    frame = pd.DataFrame(
        {"kind": f"k{row // 4}", "row": f"r{row}", "top": f"t{column // 5}", "leaf": f"c{column}"}
        | {"text": f"r{row} c{column}"}
        for row in range(40)
        for column in range(30)
    )
    tables = list(grids(frame, {"kind": "", "row": ""}, ["top", "leaf"], headed=True, split=True))
    found = []
    for table in tables:
        rows = [row for block in table.blocks for row in block]
        assert len(rows) <= 30
        assert len(table.align) in (6, 11)  # whole groups of five, of which three never fit
        for label, *values in (row for row in rows if len(row) > 1):
            found += [value.text for value in values]
            places = [f"{label.text} {leaf.text}" for leaf in table.header[-1][1:]]
            assert [value.text for value in values] == places
    assert sorted(found) == sorted(frame.text)
