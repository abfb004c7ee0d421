"""Try a tiny random model of every causal type in transformers, and write the list in the docs.

Run as `python tests/sweep.py`, or with model types to try only those and write nothing.
"""

import sys
import tempfile
import textwrap
from pathlib import Path

import torch
import transformers
from transformers.models.auto.modeling_auto import MODEL_FOR_CAUSAL_LM_MAPPING_NAMES

import tiny
from parity import assert_parity
from qkscore import QKScoreError
from qkscore.errors import first_line

PAGE = Path(__file__).parents[1] / "docs" / "models.md"
START = "<!-- tests/sweep.py writes what follows -->"
WRAPPERS = ["mistral3", "qwen2_5_vl", "qwen3_vl", "llava"]  # which have no causal class
MOST_WEIGHTS = 3e7


def outcome(kind, scratch):
    try:
        config = tiny.make_config(kind)
        with torch.device("meta"):
            if tiny.auto_class(config).from_config(config).num_parameters() > MOST_WEIGHTS:
                return "Not tried", "it stays large"
        tiny.Plain(tiny.save_model(scratch / "model", kind)).network(torch.tensor([[5, 6, 7]]))
    except Exception as error:
        return "Not tried", first_line(error)
    try:
        model = assert_parity(scratch / "model", scratch / "store")
    except QKScoreError as error:
        if "its own generate" in str(error):
            return "Scored, but refused for generation", str(error)
        reason = str(error).rpartition("cannot be read: ")[2]
        return "Refused", "its survey fails" if "Error" in reason or "/" in reason else reason
    except Exception as error:
        return "Not confirmed", f"{type(error).__name__}: {first_line(error)}"
    faults = [f"{path}: {fault}" for path, fault in model.self_check.faults.items() if fault]
    return "Plain pass" if model.self_check.faults["the packed pass"] else "Packed", "; ".join(
        faults
    )


def main(kinds):
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    lists = {}
    for kind in kinds or sorted([*MODEL_FOR_CAUSAL_LM_MAPPING_NAMES, *WRAPPERS]):
        with tempfile.TemporaryDirectory() as scratch:
            result, detail = outcome(kind, Path(scratch))
        print(f"{kind}: {result}. {detail}", flush=True)
        heading = f"Refused, as {detail}" if result == "Refused" else result
        lists.setdefault(heading, []).append(kind)
    if not kinds:
        paragraphs = [
            textwrap.fill(
                f"**{heading}** ({len(names)}): {', '.join(names)}.", 105, break_on_hyphens=False
            )
            for heading, names in sorted(lists.items(), key=lambda pair: pair[0].startswith("Not"))
        ]
        text = "\n\n".join([START, f"With transformers {transformers.__version__}:", *paragraphs])
        PAGE.write_text(f"{PAGE.read_text().partition(START)[0]}{text}\n")


if __name__ == "__main__":
    main(sys.argv[1:])
