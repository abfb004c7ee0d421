"""Messages that a script caught and stored in place of a reply."""

import re
from typing import Any

_WHOLE = re.compile(
    r"""\W*(?:[A-Z_]*(?:ERROR|FAILED)|TIMEOUT)\W* | Traceback\ \(most\ recent\ call\ last\):.*
    | \{\s*['"]error['"]:\s*\{.*""",
    re.VERBOSE | re.DOTALL,
)
_OPENING = re.compile(
    r"""[^.=$]{0,40}?(?:error|exception|\bfail(?:ed|ure)|time(?:d\ )?out|out\ of\ memory|exceeded
    | exhausted|unavailable|overloaded|too\ many|bad\ gateway|limit\ reached|ConnectionPool)""",
    re.VERBOSE | re.IGNORECASE,
)
_MACHINERY = re.compile(
    r"""(?<![A-Za-z])(?:API|HTTP|CUDA) | (?i:rate.?limit|connection|time(?:d\ )?out|server|network
    | quota|overloaded|request|retries|gateway|service\ unavailable|generating
    | context.(?:length|window)|code\W{1,3}[45]\d\d)""",
    re.VERBOSE,
)
_ANSWERING = re.compile(r"(?i)\banswer(?: is|:)|\\boxed|####")


def is_failure_message(reply: Any, problem: str) -> bool:
    """One line that opens on a failure of machinery which the problem does not speak of.

    "Error: 5%" and "TypeError: not callable" may be a model's answers, and are not.
    """
    message = reply.strip() if isinstance(reply, str) else ""
    if _WHOLE.fullmatch(message):
        return message.partition("\n")[0].casefold() not in problem.casefold()
    if "\n" in message or _ANSWERING.search(message):
        return False
    unqualified = re.sub(r"^(?:\w+\.)+(?=\w)", "", message)  # as in openai.APIError
    return bool(_OPENING.match(unqualified)) and any(
        word.casefold() not in problem.casefold() for word in _MACHINERY.findall(message)
    )
