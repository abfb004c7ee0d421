"""Messages that a script caught and stored in place of a reply."""

import re
from typing import Any

_CLIENTS = re.compile(r"(?:[\w. ]{0,40}[:(]\W*)?Error code: [45]\d\d\b")  # as API clients put it
_WHOLE = re.compile(
    r"""\W*(?:[A-Z_]*(?:ERROR|FAILED)|TIMEOUT)\W* | Traceback\ \(most\ recent\ call\ last\):.*
    | \{\s*['"]error['"]:\s*\{.*""",
    re.VERBOSE | re.DOTALL,
)
_OPENING = re.compile(
    r"""(?!(?:the|it|this|we|I|so)\b)[^.=$]{0,40}?(?:error|exception|\bfail(?:ed|ure)
    | time(?:d\ )?out|out\ of\ memory|exceeded|exhausted|unavailable|overloaded|too\ many
    | bad\ gateway|limit\ reached|ConnectionPool)""",
    re.VERBOSE | re.IGNORECASE,
)
_MACHINERY = re.compile(
    r"""(?<![A-Za-z])(?:API|HTTP|CUDA) | (?i:rate.?limit|connection|time(?:d\ )?out|server|network
    | quota|overloaded|request|retries|gateway|service\ unavailable|generating
    | context.(?:length|window)|code\W{1,3}[45]\d\d)""",
    re.VERBOSE,
)
_ANSWERING = re.compile(r"(?i)\banswer(?: is|:)|\\boxed|####")
_TROUBLE = re.compile(r"(?i)error|exception|traceback|\bfail")


def is_failure_message(reply: Any, topic: str) -> bool:
    """`topic` is the problem with its reference. Where it speaks of such things, so may a reply.

    "Error: 5%" and "TypeError: not callable" name no machinery, and may be a model's answers.
    """
    message = reply.strip() if isinstance(reply, str) else ""
    if _CLIENTS.match(message):
        return "Error code" not in topic
    unqualified = re.sub(r"^(?:\w+\.)+(?=\w)", "", message)  # as in openai.APIError
    line = "\n" not in message and _OPENING.match(unqualified) and _MACHINERY.search(message)
    if not (line or _WHOLE.fullmatch(message)) or _ANSWERING.search(message):
        return False
    return not (_TROUBLE.search(topic) or _MACHINERY.search(topic))
