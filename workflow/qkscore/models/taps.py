"""Keeping the queries and keys of the layer that ran last, in a way that survives compiling."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from torch import Tensor, nn

from qkscore.models.heads import Heads, Tap, vectors


class Taps:
    """Wraps the tapped modules. Compiled code would not notice a hook that comes or goes."""

    def __init__(self, model: nn.Module, heads: Heads) -> None:
        by_role: dict[str, _Latest] = defaultdict(_Latest)  # layers overwrite each other's
        self._latest: dict[str, _Latest] = {}
        for layer in heads.layers:
            for name in {tap.module for tap in layer.query + layer.key}:
                self._latest[name] = by_role[name.removeprefix(layer.block)]
                model.set_submodule(name, _Tapped(model.get_submodule(name), self._latest[name]))

    def at(self, taps: Sequence[Tap], rows: Tensor) -> Tensor:
        """Rows × heads × width, of the layer that ran last."""
        views = [tap.view(self._latest[tap.module].output) for tap in taps]
        return vectors([view.index_select(0, rows.to(view.device)) for view in views])


class _Latest:
    output: Tensor


class _Tapped(nn.Module):
    def __init__(self, inner: nn.Module, latest: _Latest) -> None:
        super().__init__()
        self.inner, self.latest = inner, latest

    @property
    def weight(self) -> Tensor | nn.Module:
        """Models ask it for their dtype and device."""
        return self.inner.weight

    def forward(self, *args: Any, **kwargs: Any) -> Tensor:
        output: Tensor = self.inner(*args, **kwargs)
        self.latest.output = output
        return output
