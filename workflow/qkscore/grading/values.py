"""What an answer can be. These are plain data, and comparing them takes no algebra."""

from dataclasses import dataclass
from fractions import Fraction

PAIRS = ("()", "(]", "[)", "[]")

Samples = tuple[str | None, ...]  # an expression's digits at fixed points; None where undefined


@dataclass(frozen=True)
class Scalar:
    """A number or an expression."""

    samples: Samples
    exact: Fraction | None = None

    @property
    def is_constant(self) -> bool:
        return len(set(self.samples)) == 1


@dataclass(frozen=True)
class Text:
    """Words, or a notation that is not arithmetic, such as a time or a chemical formula."""

    spelling: str


@dataclass(frozen=True)
class Unread:
    """What could not be parsed whole. It equals only the same spelling."""

    spelling: str


@dataclass(frozen=True)
class Quantity:
    """A value in a unit. A currency, a percent sign, "pm", a base and a modulus count as units."""

    magnitude: Value
    unit: str


@dataclass(frozen=True)
class Relation:
    """An equation or inequality, as `left - right` scaled so that its multiples coincide."""

    operator: str
    difference: Samples


@dataclass(frozen=True)
class Named:
    """A value given to something, as in `x = 2 + 3 = 5` or `x ∈ [0, 1]`."""

    name: str
    value: Value
    working: str = ""  # what stands between the two
    solved: bool = True  # as `y = 2x` is, and `x + y = 2` is not
    relation: Relation | None = None  # the same as an equation, where it is one


@dataclass(frozen=True)
class Group:
    """Several values, of one of these kinds.

    - "()", "(]", "[)" or "[]": a pair, which may be an interval. "interval ()" and so on are.
    - "vector": a longer tuple, or a matrix, which is a vector of its rows.
    - "set", or "union" of intervals.
    - "list" and "sequence" have no brackets. Only a sequence has an order.
    """

    kind: str
    members: tuple[Value, ...]


@dataclass(frozen=True)
class Ambiguous:
    """A notation with several readings, such as `5 m`. The usual one is first."""

    readings: tuple[Value, ...]


Value = Scalar | Text | Unread | Quantity | Relation | Named | Group | Ambiguous


class Unreadable(ValueError):
    """Raised while parsing, by a part that makes its whole span `Unread`."""
