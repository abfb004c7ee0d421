"""What methods are called in a sentence, and what their headings in a table stand for."""

from qkscore.analysis.methods import method_named
from qkscore.analysis.rules import is_reward
from qkscore.files import RESOURCES, read_yaml

WORDS = read_yaml(RESOURCES / "tables" / "methods.yaml")


def in_words(method: str) -> str:
    return str(WORDS.get(method, {}).get("name", method_named(method).heading))


def label(method: str) -> str:
    """Its name in a legend."""
    words = in_words(method).removeprefix("the ").removeprefix("a ")
    return words[0].upper() + words[1:]


def meanings(methods: list[str]) -> dict[str, str]:
    """By heading, for those that have one."""
    entries = {name: WORDS.get("reward" if is_reward(name) else name) for name in methods}
    return {method_named(name).heading: entry["is"] for name, entry in entries.items() if entry}
