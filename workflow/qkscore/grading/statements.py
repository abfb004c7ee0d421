"""The answer that a sentence states, such as `$18` in "She makes $18 from 9 eggs"."""

import re
from collections.abc import Callable

from qkscore.grading.amounts import Amount, amounts
from qkscore.grading.markup import MAX_SPAN
from qkscore.grading.sentences import BOLD, assertion, first_clause, sentences
from qkscore.grading.vocabulary import APPROXIMATELY, CONCLUDING, COPULA, DETERMINER, PREPOSITION

_CLOSING_REMARKS = 2  # sentences without an amount that may follow the last statement
_AFTERWORD = re.compile(r"(?i)\b(?:hope|let me know|feel free|would you like)\b|^\W*check\b")
_DOUBT = re.compile(r"(?i)\b(?:no|not|cannot|never|wait|wrong|impossible|unable)\b|n['’]t\b|\?")
_CONSEQUENCE = re.compile(rf"(?i)\b(?:{CONCLUDING}|then|meaning|which means)\b")
_COMPUTATION = re.compile(r"\D*\d[^=]*?[-+*/x×÷][^=]*=")
_BOLD_ENDING = re.compile(rf"\b(?:{COPULA})(?: an?| the)?:? {BOLD.pattern}\W*$")


def last_statement(text: str) -> str | None:
    """The last sentence that states something, if only closing remarks follow it."""
    ending = [
        sentence
        for sentence in sentences(text[-2 * MAX_SPAN :])
        if re.search(r"[^\W_]|[∞∅]", sentence) and not _AFTERWORD.search(sentence)
    ]
    for sentence in reversed(ending[-1 - _CLOSING_REMARKS :]):
        if len(sentence) > MAX_SPAN or sentence.endswith("?"):
            break
        if amounts(sentence) or _BOLD_ENDING.search(sentence):
            return sentence
        if _DOUBT.search(sentence):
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
        lambda amount: bool(_COMPUTATION.match(amount.text)),
        lambda amount: amount.follows(COPULA),
        lambda amount: not amount.follows("which is"),
        lambda amount: not amount.follows(f"{PREPOSITION}|{DETERMINER}|when|where|if"),
    ]
    candidates = amounts(sentence)
    for stands_out in signs:
        candidates = list(filter(stands_out, candidates)) or candidates
    return candidates[0].text if len(candidates) == 1 else None
