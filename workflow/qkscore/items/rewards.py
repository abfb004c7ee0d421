"""Scores that come with solutions, such as a reward model's. Higher is better."""

from collections.abc import Mapping, Sequence
from typing import Any

from qkscore.errors import QKScoreError
from qkscore.items import SolutionsItem
from qkscore.items.values import number, sequence

FIELDS = ("reward", "rewards")
UNNAMED = ""


def given_rewards(row: Mapping[str, Any]) -> dict[str, Any]:
    """By name: the field's own value, or those of an object in it."""
    given = [row[name] for name in FIELDS if row.get(name) is not None]
    if len(given) > 1:
        raise QKScoreError("it has both 'reward' and 'rewards'")
    value = given[0] if given else {}
    return {str(k): v for k, v in value.items()} if isinstance(value, Mapping) else {UNNAMED: value}


def rewards_of(own: Mapping[str, Any], beside: Mapping[str, Any]) -> dict[str, float] | None:
    """Of one solution, from its own fields and from its problem's."""
    for name in own.keys() & beside.keys():
        raise QKScoreError(f"both it and its problem give {_field(name)!r}")
    read = {name: number(value, _field(name)) for name, value in {**own, **beside}.items()}
    return {name: value for name, value in read.items() if value is not None} or None


def shared_out(row: Mapping[str, Any], count: int) -> list[dict[str, Any]]:
    """A problem's lists of rewards, as the rewards of each of its `count` solutions."""
    lists = {name: sequence(v, _field(name)) for name, v in given_rewards(row).items() if v != ""}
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
