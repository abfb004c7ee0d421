"""Whether answers are the same, for many at once. Each is parsed only once."""

import re
from collections.abc import Iterable

from qkscore.grading.comparison import same
from qkscore.grading.formulas import parser
from qkscore.grading.normalisation import normalise
from qkscore.grading.parsing import parse
from qkscore.grading.values import Group, Unread, Value
from qkscore.grading.workers import map_with_limit

TIMEOUT_S = 5.0

Pair = tuple[str, str]  # the reference, and the answer

_QUICK = re.compile(r"[-$\d.,/ ]{1,50}")  # no power or function, so no need of a time limit


class Answers:
    """The values of some spans. One that takes over `timeout` seconds to evaluate has none."""

    def __init__(
        self, spans: Iterable[str], timeout: float = TIMEOUT_S, cores: int | None = None
    ) -> None:
        distinct = dict.fromkeys(spans)
        parser()  # before forking, so that it is built once
        self._values: dict[str, Value | None] = {
            span: parse(span) for span in distinct if _QUICK.fullmatch(span)
        }
        slow = [span for span in distinct if span not in self._values]
        values = map_with_limit(parse, slow, timeout, "Reading answers", cores)
        self._values.update(zip(slow, values, strict=True))

    def same(self, reference: str, answer: str, ordered: bool = False) -> bool | None:
        """None if one of them timed out, unless the two are spelt alike.

        If `ordered`, a list without brackets has an order, whatever it lists.
        """
        first, second = self._values[reference], self._values[answer]
        if first is None or second is None:
            return normalise(reference).split() == normalise(answer).split() or None
        if ordered and isinstance(first, Group) and first.kind == "list":
            first = Group("sequence", first.members)
        return same(first, second)

    def is_unread(self, span: str) -> bool:
        return isinstance(self._values[span], Unread)

    def timed_out(self, span: str) -> bool:
        return self._values[span] is None


def compare(pairs: Iterable[Pair], timeout: float = TIMEOUT_S) -> dict[Pair, bool | None]:
    """A verdict for each pair, or None where evaluating took longer than `timeout` seconds."""
    distinct = dict.fromkeys(pairs)
    answers = Answers((span for pair in distinct for span in pair), timeout)
    return {pair: answers.same(*pair) for pair in distinct}
