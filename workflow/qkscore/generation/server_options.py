"""Which options of a server's command may change the text that it writes."""

import re
from collections.abc import Sequence

# Those of vLLM, SGLang, llama.cpp and `transformers serve` for where and how fast it runs.
NEUTRAL = re.compile(
    r"""--?(
        host | port | api-key | served-model-name | alias | device | verbose | [\w-]*log-[\w-]+
        | (tensor|pipeline|data)-parallel-size | (tp|pp|dp)(-size)? | gpu-memory-utilization
        | mem-fraction-static | max-num-seqs | max-num-batched-tokens | max-running-requests
        | enforce-eager | (no-)?enable-(prefix-caching|chunked-prefill) | continuous-batching
        | threads | t | parallel | np | u?batch-size | u?b | (n-)?gpu-layers | ngl
    )""",
    re.VERBOSE,
)


def text_options(command: Sequence[str]) -> list[list[str]]:
    """Each with its values. An option that is not known counts, as it may quantise the model."""
    options: list[list[str]] = []
    for word in " ".join(command).split():
        if re.match(r"--?[A-Za-z]", word):
            name, *value = word.split("=", 1)
            options.append([name.replace("_", "-"), *value])
        elif options:
            options[-1].append(word)
    return sorted(option for option in options if not NEUTRAL.fullmatch(option[0]))
