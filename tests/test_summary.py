"""The findings, their page, and a result in a notebook."""

import html
import json
import os
import re
import shutil
import subprocess
from dataclasses import replace

import matplotlib
import numpy as np
import pandas as pd
import pytest

from planted import planted
from qkscore import Probe, QKScoreError
from qkscore.analysis.pipeline import Comparison
from qkscore.results import Evaluation
from qkscore.tables.findings import findings_of
from qkscore.tasks import WHOLE

pytestmark = pytest.mark.xdist_group("summary")

TITLE = '<img src=x.png> "Łódź" & {{ x }} ' + "long" * 20
ABOVE, GUESSING = "real, above the baseline", "no better than guessing"


def row(method, value, verdict, setup="all", variant="paper", **more):
    """Of an audit in which the strongest baseline has 50%."""
    gain = value - 0.5
    return {
        **{"model": "m", "dataset": "d", "title": "D", "task": "logic", "n": 200},
        **{"setup": setup, "variant": variant, "method": method, "verdict": verdict},
        **{"value": value, "baseline_name": "logprob", "baseline": 0.5},
        **{"gain": gain, "gain_low": gain - 0.05, "gain_high": gain + 0.06},
    } | more


def finding(*rows):
    (found,) = findings_of(pd.DataFrame(rows))
    return found


def test_a_verdict_counts_for_more_than_accuracy():
    added = {"heads_add": 0.01, "heads_add_low": -0.02, "heads_add_high": 0.04}
    assert finding(
        row("head", 0.6, ABOVE, head="(1, 2)"),
        row("ensemble", 0.7, ABOVE),
        row("combined", 0.8, "as good without the heads", **added),
    ).sentence == (
        "The ensemble of heads has the best verdict of 3 audited methods: 70.0% on 200 items, "
        "+20.0 points (95% interval +15.0 to +26.0) against the strongest baseline "
        "(log-probability, 50.0%), with the verdict “real, above the baseline”. More accurate is "
        "the combined method, at 80.0%, but its verdict is “as good without the heads”. Adding "
        "the heads to all other signals gives +1.0 points (95% interval −2.0 to +4.0)."
    )


def test_a_gain_that_fails_the_audit_or_has_too_little_data_is_no_finding():
    failed = finding(row("head", 0.9, GUESSING, head="(1, 2)"), row("ensemble", 0.6, GUESSING))
    assert failed.sentence.startswith("None of 2 audited methods passes")
    assert "the best head (1, 2): 90.0%" in failed.sentence
    few = finding(row("head", 1.0, "too little data"))
    assert "too little data" in few.sentence
    assert "%" not in few.sentence


def test_several_sets_are_counted_by_variant_and_the_median_one_is_quoted():
    found = finding(
        row("ensemble", 0.99, ABOVE, "depth-1"),
        row("ensemble", 0.7, ABOVE, "depth-2"),
        row("ensemble", 0.5, GUESSING, "depth-1", "controlled"),
        row("ensemble", 1.0, "too little data", "depth-2", "controlled"),
    )
    assert "2 of 4 sets (paper: 2 of 2, controlled: 0 of 2, 1 with too little" in found.sentence
    assert re.findall(r"([\d.]+)% on", found.sentence) == ["70.0"]
    assert found.standing == "mixed"


@pytest.fixture(scope="module")
def evaluated(tmp_path_factory):
    """Head (1, 2) is good throughout, and (0, 0) is perfect on the evaluated items alone."""
    folder = tmp_path_factory.mktemp("summary")
    scores = planted(count=200, strength=2.5, shape=(2, 3))
    scores.qk[100:, 0, 0] += 50 * scores.label[100:]
    about = {"labelled": [], "items_hash": "", "code_hash": "", "libraries": {}}
    replace(scores, meta=scores.meta | about).save(WHOLE.scores_in(folder))
    outcomes = Comparison(folder, [WHOLE], {str(WHOLE): {}}).outcomes()
    result = Evaluation.of(outcomes, folder, "logic", TITLE)
    shutil.rmtree(folder)
    result.save(folder)
    return result, scores, folder


def test_heads_are_ranked_by_calibration_alone(evaluated):
    result, scores, folder = evaluated
    right = scores.qk.argmax(axis=3) == scores.label.argmax(axis=1)[:, None, None]
    heads = result.heads
    assert heads.calibration.tolist() == pytest.approx(-np.sort(-right[:100].mean(axis=0).ravel()))
    assert (heads.layer[0], heads["head"][0]) == (1, 2)
    assert heads.value[0] == right[100:, 1, 2].mean() < heads.value.max() == 1
    assert list(heads) == list(pd.read_csv(folder / "head_map.csv"))


def test_a_result_shows_itself_and_gives_the_probe_that_was_audited(evaluated):
    result, scores, _ = evaluated
    shown = result._repr_html_()
    assert result.finding in html.unescape(shown)
    assert "<html" not in shown
    assert result.plot()._repr_png_().startswith(b"\x89PNG")
    assert matplotlib.rcParams["text.parse_math"]  # the user's own plots are left alone
    with pytest.raises(QKScoreError, match="did you mean 'head_map'"):
        result.plot("headmap")
    picks = Probe.calibrate(result.scores, "ensemble").apply(result.scores.evaluation)
    truth = scores.label[100:, 0] == 1
    accuracy = np.mean([pick.prediction for pick in picks] == truth)
    assert accuracy == pytest.approx(result.audit.set_index("method").value["ensemble"])


def test_captions_explain_only_what_is_there(evaluated):
    *_, folder = evaluated
    text = (folder / "methods.tex").read_text() + (folder / "audit.tex").read_text()
    assert all(words in text for words in ("Debiased:", "Guess:", "Best head (1, 2)"))
    assert not re.search(r"\\pm|Commonest|Hidden:|Cloze|Words|Cue|Options", text)


# A frame is as narrow as a phone, which a headless window cannot be.
IN_A_FRAME = """<meta charset="utf-8"><iframe width="360" height="640" srcdoc="{}" onload="
  const page = this.contentDocument, view = this.contentWindow;
  const top = (selector) => page.querySelector(selector).getBoundingClientRect().top;
  const seen = {{
    tops: ['.finding p', '.panel', 'table'].map(top),
    heading: page.querySelector('.finding h3').textContent,
    pictures: [...page.images].map((image) => image.naturalWidth),
    fetched: view.performance.getEntriesByType('resource').length,
    dots: page.querySelectorAll('.panel circle').length,
  }};
  page.querySelectorAll('details').forEach((one) => one.open = true);
  seen.width = page.documentElement.scrollWidth;
  document.body.textContent = JSON.stringify(seen);
"></iframe>"""


@pytest.mark.skipif(
    not shutil.which("chromium") and not os.environ.get("CI"), reason="needs chromium"
)
def test_on_a_phone_the_page_opens_on_the_finding_and_fetches_nothing(evaluated, tmp_path):
    *_, folder = evaluated
    page = (folder / "summary.html").read_text(encoding="utf-8")
    (framed := tmp_path / "framed.html").write_text(IN_A_FRAME.format(html.escape(page)), "utf-8")
    options = "--headless", "--no-sandbox", "--disable-gpu", "--disable-background-networking"
    command = ["chromium", *options, f"--user-data-dir={tmp_path}", "--dump-dom", framed.as_uri()]
    dom = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=120).stdout
    seen = json.loads(html.unescape(re.search(r"<body>(.*)</body>", dom)[1]))
    assert seen["heading"] == f"x on {TITLE}"
    assert seen["tops"] == sorted(seen["tops"])
    assert seen["tops"][0] < 640
    assert (seen["fetched"], seen["dots"], len(seen["pictures"])) == (0, 3, 3)
    assert all(seen["pictures"])
    assert seen["width"] <= 360
