"""Which signals a pass gives, for a user's choice and what the model allows."""

from collections.abc import Collection, Sequence

from qkscore.errors import QKScoreError
from qkscore.models.heads import Heads
from qkscore.models.reading import Wanted
from qkscore.signals import ALWAYS, AUTO, BY_HEAD, SIGNALS, SINGLE

DEPTHS = (5 / 8, 3 / 4, 1 / 2)  # of hidden states, as shares of the layers; the most useful first
GROWTH = 4  # of a scores file under AUTO, over one with QK scores alone
FEWEST_HEADS = 64  # with fewer, ids and labels fill as much of a file as scores do


def wanted_for(
    names: Collection[str], task: str, heads: Heads, hidden_layers: Sequence[int] | None = None
) -> Wanted:
    """Signals of other tasks are passed over. `hidden_layers` are in the model's own numbering."""
    possible = [n for n, s in SIGNALS.items() if s.source == "pass" and task in s.tasks]
    chosen = {name for name in possible if name in (*ALWAYS, *names)}
    for name in chosen - set(readable(heads)):
        raise QKScoreError(f"the {name} signal cannot be read from this architecture")
    depths = depths_of(heads) if "hidden" in chosen else []
    if AUTO in names:
        affordable, count = _affordable([n for n in readable(heads) if n in possible], heads)
        chosen, depths = chosen | affordable, depths or depths_of(heads)[:count]
    if hidden_layers is not None:
        numbers = [layer.number for layer in heads.layers]
        depths = [numbers.index(number) for number in hidden_layers]
    signals = tuple(name for name in SIGNALS if name in chosen)
    return Wanted(signals, len(heads.layers), tuple(sorted(depths)))


def everything(heads: Heads) -> Wanted:
    return Wanted(tuple(readable(heads)), len(heads.layers), tuple(sorted(depths_of(heads))))


def readable(heads: Heads) -> list[str]:
    lacking = {"hidden": not heads.state_width, "attention": not heads.gives_weights}
    return [n for n, s in SIGNALS.items() if s.source == "pass" and not lacking.get(n)]


def depths_of(heads: Heads) -> list[int]:
    layers = len(heads.layers) if heads.state_width else 0
    return list(dict.fromkeys(max(0, int(share * layers) - 1) for share in DEPTHS if layers))


def _affordable(names: Sequence[str], heads: Heads) -> tuple[set[str], int]:
    """The signals that fit in the file, and how many depths of hidden states.

    One depth comes before attention, since it is the control for the heads, and the others after.
    """
    # A plain pass would hold all weights of a prompt. Models with sinks differ in what they report.
    if heads.obstacle or heads.packed_up_to or any(layer.sinks for layer in heads.layers):
        names = [name for name in names if name != "attention"]
    by_head = 4 * len(heads.layers) * heads.count
    room = (GROWTH - 1) * max(by_head, 4 * FEWEST_HEADS)
    large = [name for name in names if SIGNALS[name].axes != SINGLE and name not in ALWAYS]
    queue = sorted(large, key=lambda name: name == "attention")
    queue += ["hidden"] * (len(depths_of(heads)) - 1)
    taken = []
    for name in queue:
        size = by_head if SIGNALS[name].axes == BY_HEAD else 2 * heads.state_width
        if size <= room:
            room -= size
            taken.append(name)
    return set(names) - set(large) | set(taken), taken.count("hidden")
