"""Which words of a server's command may change the text that it writes."""

import re
from collections.abc import Sequence
from pathlib import PurePath

# Options of vLLM, SGLang, llama.cpp and `transformers serve` for where and how fast it runs.
NEUTRAL_WITH_VALUE = re.compile(
    r"""--?(
        host | (nccl-)?port | api-key | served-model-name | alias | dev(ice)? | download-dir
        | (uvicorn-)?log-level | (tensor|pipeline|data)-parallel-size | (tp|pp|dp|ep)(-size)?
        | distributed-executor-backend | base-gpu-id | main-gpu | mg | tensor-split | ts
        | gpu-memory-utilization | mem-fraction-static | cpu-offload-gb | swap-space
        | max-num-seqs | max-num-batched-tokens | max-running-requests | chunked-prefill-size
        | threads(-batch|-http)? | u?batch-size | (n-)?gpu-layers | ngl | model-timeout
    )""",
    re.VERBOSE,
)
NEUTRAL_FLAG = re.compile(
    r"""--(no-|disable-)?(enable-)?(
        verbose | metrics | log-(requests|stats) | uvicorn-access-log | mlock | mmap | compile
        | enforce-eager | cuda-graph | custom-all-reduce | expert-parallel | async-scheduling
        | prefix-caching | radix-cache | chunked-prefill | cont(inuous)?-batching
    )""",
    re.VERBOSE,
)


def words_that_count(command: Sequence[str]) -> list[str]:
    """A word that is not known counts, since it may name other weights or quantise them."""
    words = iter(command)
    kept = [PurePath(next(words)).name]
    for word in words:
        name, equals, value = word.partition("=")
        option = name.replace("_", "-")
        if NEUTRAL_WITH_VALUE.fullmatch(option):
            if not equals:
                next(words, None)
        elif not NEUTRAL_FLAG.fullmatch(option):
            kept += [name, value] if equals else [word]
    return kept
