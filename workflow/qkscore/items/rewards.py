"""Scores that come with solutions, such as a reward model's. Higher is better."""

from collections.abc import Mapping, Sequence
from typing import Any

from qkscore.errors import QKScoreError
from qkscore.items import SolutionsItem
from qkscore.items.values import is_blank, number, sequence, structure

FIELDS = ("reward", "rewards")


def given_rewards(row: Mapping[str, Any]) -> dict[str, Any]:
    """By name: a field's own value, those of an object in it, or of columns like `rewards.prm`."""
    found: dict[str, Any] = {}
    for column in filter(is_reward_column, row):
        value, name = row[column], column.partition(".")[2]
        if isinstance(value, str) and value.lstrip().startswith("{"):
            value = structure(value, column)
        named = value if isinstance(value, Mapping) else {name: value}
        for name, entry in ((str(k), v) for k, v in named.items() if not is_blank(v)):
            if name in found:
                raise QKScoreError(f"it gives {_field(name)!r} twice")
            found[name] = entry
    return found


def is_reward_column(name: str) -> bool:
    return name.partition(".")[0] in FIELDS


def rewards_of(row: Mapping[str, Any]) -> dict[str, float] | None:
    """Of one solution."""
    read = {name: number(value, _field(name)) for name, value in given_rewards(row).items()}
    return {name: value for name, value in read.items() if value is not None} or None


def shared_out(row: Mapping[str, Any], count: int) -> list[dict[str, Any]]:
    """A problem's lists of rewards, as the rewards of each of its `count` solutions."""
    lists = {name: sequence(v, _field(name)) for name, v in given_rewards(row).items()}
    for name, values in lists.items():
        if len(values) != count:
            raise QKScoreError(f"{_field(name)!r} has {len(values)} values for {count} solutions")
    return [{name: values[place] for name, values in lists.items()} for place in range(count)]


def reward_names(items: Sequence[SolutionsItem]) -> list[str]:
    return sorted({name for item in items for s in item.solutions for name in s.rewards or ()})


def check_rewards(items: Sequence[SolutionsItem]) -> None:
    """A reward that only some solutions have could not be compared with anything."""
    for name in reward_names(items):
        require_reward(items, name, "other solutions have")


def require_reward(items: Sequence[SolutionsItem], name: str, reason: str) -> None:
    for item in items:
        for place, solution in enumerate(item.solutions):
            if name not in (solution.rewards or ()):
                raise QKScoreError(
                    f"{item.place}: solution {place}: no {_field(name)!r}, which {reason}"
                )


def _field(name: str) -> str:
    return f"rewards.{name}" if name else "reward"
