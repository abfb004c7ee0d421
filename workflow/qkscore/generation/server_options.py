"""Which words of a server's command may change the text that it writes."""

import re
from collections.abc import Sequence
from pathlib import PurePath

# Options of vLLM, SGLang, llama.cpp and `transformers serve` for where and how fast it runs.
NEUTRAL_WITH_VALUE = re.compile(
    r"""--?(
        host | (nccl-)?port | api-key | served-model-name | alias | dev(ice)? | download-dir
        | (uvicorn-)?log-level | (tensor|pipeline|data|expert)-parallel-size | (tp|pp|dp|ep)(-size)?
        | distributed-executor-backend | base-gpu-id | main-gpu | mg | tensor-split | ts
        | gpu-memory-utilization | mem-fraction-static | cpu-offload-gb | swap-space
        | max-num-seqs | max-num-batched-tokens | max-running-requests | chunked-prefill-size
        | threads(-batch|-http)? | u?batch-size | (n-)?gpu-layers | ngl | model-timeout
    )""",
    re.VERBOSE,
)
NEUTRAL_FLAG = re.compile(
    r"""-ep | --(no-|disable-)?(enable-)?(
        torch-compile | verbose | metrics | log-(requests|stats) | uvicorn-access-log | mlock | mmap
        | enforce-eager | cuda-graph | custom-all-reduce | expert-parallel | async-scheduling
        | compile | prefix-caching | radix-cache | chunked-prefill | cont(inuous)?-batching
    )""",
    re.VERBOSE,
)
_OPTION = re.compile(r"--?[A-Za-z]")


def words_that_count(command: Sequence[str]) -> list[str]:
    """A word that is not known counts, since it may name other weights or quantise them.

    So does the program's folder, unless it is an environment's: a script may stand by its weights.
    """
    program = PurePath(command[0])
    kept, is_value = [program.name if program.parent.name == "bin" else str(program)], False
    for word in command[1:]:
        name, equals, value = word.partition("=")
        option = name.replace("_", "-")
        neutral = NEUTRAL_FLAG.fullmatch(option) or (is_value and not _OPTION.match(word))
        valued = not neutral and NEUTRAL_WITH_VALUE.fullmatch(option)
        if not (neutral or valued):
            kept += [name, value] if equals else [word]
        is_value = bool(valued and not equals)
    return kept
