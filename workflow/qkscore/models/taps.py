"""Keeping the queries and keys of the layer that ran last, in a way that survives compiling."""

from collections.abc import Sequence

from torch import Tensor, nn

from qkscore.models.heads import Heads


class Taps:
    """Wraps the tapped modules. Compiled code would not notice a hook that comes or goes."""

    def __init__(self, heads: Heads, blocks: Sequence[nn.Module]) -> None:
        self._taps = heads.taps()
        self._latest = {tap.module: _Latest() for tap in self._taps}
        for block in blocks:
            for name, latest in self._latest.items():
                block.set_submodule(name, _Tapped(block.get_submodule(name), latest))

    def latest(self) -> list[Tensor]:
        """Queries and keys, as tokens × heads × width."""
        return [tap.view(self._latest[tap.module].output) for tap in self._taps]


class _Latest:
    output: Tensor


class _Tapped(nn.Module):
    def __init__(self, inner: nn.Module, latest: _Latest) -> None:
        super().__init__()
        self.inner, self.latest = inner, latest

    def forward(self, hidden: Tensor) -> Tensor:
        output: Tensor = self.inner(hidden)
        self.latest.output = output
        return output
