"""Solutions as true-or-false items: is this solution to this problem correct?"""

from collections.abc import Iterable

from qkscore.items import LogicItem, SolutionsItem


def verdict_id(problem_id: str, number: int) -> str:
    return f"{problem_id}/{number}"


def verdict_items(problems: Iterable[SolutionsItem]) -> list[LogicItem]:
    return [
        LogicItem(
            id=verdict_id(item.id, number),
            group=item.group,
            split=item.split,
            context=item.problem,
            statement=solution.text,
            answer=solution.correct,
        )
        for item in problems
        for number, solution in enumerate(item.solutions)
    ]
