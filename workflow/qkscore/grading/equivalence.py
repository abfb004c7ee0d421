"""Whether two answers are the same: exactly for rationals, and by Math-Verify for the rest."""

import logging
import multiprocessing
import re
from collections.abc import Iterable
from fractions import Fraction
from typing import Any

from qkscore.grading.answers import NUMBER

TIMEOUT_S = 5.0
MAX_DIGITS = 1000

Pair = tuple[str, str]  # the reference, and the answer


def compare(pairs: Iterable[Pair], timeout: float = TIMEOUT_S) -> dict[Pair, bool | None]:
    """A verdict for each pair, or None where deciding took longer than `timeout` seconds."""
    verdicts = {pair: _plainly(*pair) for pair in pairs}
    if hard := [pair for pair, verdict in verdicts.items() if verdict is None]:
        import math_verify  # noqa: F401  (before forking, so that a new worker starts at once)
        from pebble import ProcessExpired, ProcessPool

        context: Any = multiprocessing.get_context("fork")
        with ProcessPool(max_workers=1, context=context, initializer=_warm_up) as pool:
            futures = {
                pair: pool.schedule(_symbolically, list(pair), timeout=timeout) for pair in hard
            }
            for pair, future in futures.items():
                try:
                    verdicts[pair] = future.result()
                except (TimeoutError, ProcessExpired, MemoryError):
                    verdicts[pair] = None
    return verdicts


def _plainly(reference: str, answer: str) -> bool | None:
    first, second = _rational(reference), _rational(answer)
    if first is not None and second is not None:
        return first == second
    texts = [
        re.sub(r"\\text\{([^{}]*)\}", r"\1", text).strip(" $.") for text in (reference, answer)
    ]
    if all(re.fullmatch(r"[^\W\d_]{3,}(?:[ '-]+[^\W\d_]+)*", text) for text in texts):
        return texts[0].casefold() == texts[1].casefold()  # words, not products of letters
    return True if texts[0].split() == texts[1].split() else None


def _rational(text: str) -> Fraction | None:
    bare = re.sub(r"\\?\$|\\!", "", text).replace("{,}", ",").strip()
    if len(bare) > MAX_DIGITS or not re.fullmatch(NUMBER, bare):
        return None
    top, _, bottom = bare.replace(",", "").partition("/")
    return Fraction(top) / int(bottom or 1) if int(bottom or 1) else None


def _warm_up() -> None:
    logging.getLogger("math_verify").setLevel(logging.CRITICAL)
    _symbolically(r"\sqrt{4}", r"\frac{4}{2}")


def _symbolically(reference: str, answer: str) -> bool:
    import math_verify
    import sympy

    # Boxed, so that `3\sqrt{5}` is read whole and not as the first number in it.
    gold, given = (
        math_verify.parse(f"\\boxed{{{text.strip('$')}}}", parsing_timeout=None)
        for text in (reference, answer)
    )
    if not math_verify.verify(gold, given, timeout_seconds=None):
        return False
    values = gold[0], given[0]
    if "%" in reference + answer or not all(
        isinstance(v, sympy.Expr) and v.is_number for v in values
    ):
        return True
    # Math-Verify rounds, which makes all small numbers equal.
    first, second = (
        v.xreplace({f: sympy.Rational(str(f)) for f in v.atoms(sympy.Float)}).doit() for v in values
    )
    if first == second or (first.is_Rational and second.is_Rational):
        return bool(first == second)
    return bool(abs((first - second).evalf(30)) <= 1e-6 * abs(first.evalf(30)))
