"""The answer that a sentence states, such as `$18` in "She makes $18 from 9 eggs"."""

import re
from collections.abc import Callable

from qkscore.grading.amounts import Amount, amounts
from qkscore.grading.markup import MAX_SPAN
from qkscore.grading.sentences import BOLD, assertion, first_clause, is_conclusion, sentences
from qkscore.grading.vocabulary import (
    APPROXIMATELY,
    CONCLUDING,
    COPULA,
    DETERMINER,
    LEADS_TO,
    PREPOSITION,
)

_CLOSING_REMARKS = 2  # sentences without an amount that may follow the last statement
_REMARK = re.compile(r"\D{1,60}")  # a longer one is likely to be a further step
_AFTERWORD = re.compile(
    r"(?i)\b(?:hope|let me know|feel free|would you like)\b|^\W*(?:check\b|(?:black)?square\W*$)"
)
_DOUBT = re.compile(r"(?i)\b(?:no|not|cannot|never|wait|wrong|impossible|unable)\b|n['’]t\b|\?")
_SUPPOSITION = re.compile(r"(?i)\b(?:suppose|whether)\b")
# A step that is planned or tried states no result, unless the sentence gives its outcome.
_PLAN = re.compile(
    r"(?i)\b(?:let|try|next,? (?:we|I)|solved? for|substituted?|plug)\b"
    r"|\b(?:we|I) (?:(?:can|cannot|will|then|now|must|need to|want to) )+"
    r"(?!see|conclude|say|get|have|need \d)"
    r"|^\W*(?:(?:now|then|next|first),? )?(?:solve|consider|find)\b"
)
_OUTCOME = re.compile(rf"\b(?:{COPULA}|so)\b\D*\d|\d ?[-+*/] ?[\d.]+ ?= ?\$?\d")
_CONSEQUENCE = re.compile(rf"(?i)\b(?:{CONCLUDING}|then|meaning|which (?:{LEADS_TO})|conclude)\b")
_COMPUTATION = re.compile(r"\D*\d[^=]*?[-–+*/x×÷][^=]*=|[^=]*[a-z]{3} = \$?\d")
_CONDITION = re.compile(r"\D*\d.* (?:when|where|if|that|for which) [^,]*$")
_COMPOUND_SIDE = re.compile(r"[^=,]+[-–+*/^][^=,]*=")
_REJECTION = re.compile(r" (?:is (?:not|too)|does not|(?:is|does)n['’]t|cannot|fails)\b")
_BROKEN_OFF = re.compile(rf"\b(?:{COPULA}|{PREPOSITION}|the|and)$")
_VARIABLE = re.compile(r"(?<![a-zA-Z\\])(?<!\d )[a-zA-Z](?![a-zA-Z])")
_BOLD_ENDING = re.compile(rf"\b(?:{COPULA})(?: an?| the)?:? {BOLD.pattern}\W*$")


def last_statement(text: str) -> str | None:
    """The last sentence that states something, if only closing remarks follow it."""
    ending = [
        sentence
        for sentence in sentences(text[-2 * MAX_SPAN :])
        if re.search(r"[^\W_]|[∞∅]", sentence) and not _AFTERWORD.search(sentence)
    ]
    for sentence in reversed(ending[-1 - _CLOSING_REMARKS :]):
        if len(sentence) > MAX_SPAN or asserts_nothing(sentence):
            break
        if amounts(sentence) or _BOLD_ENDING.search(sentence):
            return sentence
        if not _REMARK.fullmatch(sentence) or _DOUBT.search(sentence) or is_conclusion(sentence):
            break
    return None


def opening_amount(phrase: str, approximate: bool = False) -> str | None:
    """The amount that the phrase opens with; if `approximate`, also after "about" or the like."""
    first = next(iter(amounts(phrase)), None)
    allowed = rf"(?i)(?:(?:{APPROXIMATELY}) )?" if approximate else ""
    return first.text if first and re.fullmatch(allowed, first.before) else None


def stated_answer(sentence: str) -> str | None:
    """The one amount that stands out, or the words in bold that the sentence ends on."""
    bold = tuple(amount.text for words in BOLD.findall(sentence) for amount in amounts(words))
    if not bold and (words := _BOLD_ENDING.search(sentence)):
        return first_clause(words[1])
    last_clause = max((so.end() for so in _CONSEQUENCE.finditer(assertion(sentence))), default=0)
    signs: list[Callable[[Amount], bool]] = [  # the strongest first
        lambda amount: amount.text.startswith(bold),
        lambda amount: len(amount.before) >= last_clause,
        lambda amount: not _is_described(amount),
        lambda amount: not _CONDITION.match(amount.before),
        lambda amount: bool(_COMPUTATION.match(amount.text)),
        lambda amount: amount.follows(COPULA),
        lambda amount: not amount.follows("which is"),
        lambda amount: not amount.follows(f"{PREPOSITION}|{DETERMINER}|when|where|if"),
    ]
    candidates = list(filter(_may_be_result, amounts(sentence)))
    for stands_out in signs:
        candidates = list(filter(stands_out, candidates)) or candidates
    return _last_derived(candidates[0].text) if len(candidates) == 1 else None


def asserts_nothing(sentence: str) -> bool:
    if sentence.endswith("?") or _BROKEN_OFF.search(sentence) or _SUPPOSITION.search(sentence):
        return True
    return bool(_PLAN.search(sentence)) and not _OUTCOME.search(sentence)


def _last_derived(amount: str) -> str:
    """The end of "m = 3 and n = 4, and m + n = 7", to which the rest only leads."""
    givens, _, last = amount.rpartition(" and ")
    return last if _COMPOUND_SIDE.match(last) and not _COMPOUND_SIDE.match(givens) else amount


def _is_described(amount: Amount) -> bool:
    """Whether it is part of a subject, as 72 is in "the number of divisors of 72 that ... is 9"."""
    in_phrase = amount.follows(f"{PREPOSITION}|{DETERMINER}") and not amount.follows(COPULA)
    return in_phrase and bool(re.search(r"(?<!which) (?:is|are)\b", amount.after))


def _may_be_result(amount: Amount) -> bool:
    """Not what the sentence speaks of, as in "the divisors of 3 are odd" or "we found a + b"."""
    if _REJECTION.match(amount.after):
        return False
    if amount.follows(COPULA) or not amount.before:
        return True
    if _is_described(amount) and re.match(r" (?:is|are)\b", amount.after):
        return False
    if re.search(r"(?i)\bno\b[^,]*$", amount.before):
        return False
    return "=" in amount.text or amount.before.endswith(": ") or not _VARIABLE.search(amount.text)
