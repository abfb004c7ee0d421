"""Finding an attention layer's query and key projections, by their names and output sizes."""

from qkscore.errors import QKScoreError
from qkscore.files import RESOURCES, read_yaml
from qkscore.models.heads import Tap
from qkscore.models.observation import TOKENS, Call, Observation

NAMES: dict[str, list[str]] = read_yaml(RESOURCES / "architectures.yaml")
Taps = tuple[Tap, ...]


class Layout:
    """Of the attention module called `name`."""

    def __init__(self, seen: Observation, name: str, call: Call) -> None:
        self._seen, self._name = seen, name
        _, self._heads, self._width = call.query.shape
        self._key_heads = call.key.shape[1]
        self._value_width = call.value.shape[2]

    def part(self, role: str) -> str | None:
        """The module that has this role and ran: inside the attention module, or else beside it."""
        parents = self._name, self._name.rpartition(".")[0]
        names = (f"{parent}.{name}" for parent in parents for name in NAMES[role])
        return next((name for name in names if name in self._seen.outputs), None)

    def projections(self, by_group: bool) -> tuple[Taps, Taps]:
        """The query's taps and the key's, which a layer that shares keys does not have."""
        if fused := self.part("fused"):
            return self._fused(fused, by_group)
        if not (name := self.part("query")):
            raise QKScoreError(f"no query projection was found in {self._name}")
        # A head's run is longer than its query where a gate follows it.
        query = (self._tap(name, self._heads, 0, self._width),)
        if (latent := self.part("latent_key")) and (shared := self.part("shared_key")):
            own = self._size(latent) // self._heads - self._value_width
            rotary = self._size(shared) - (self._width - own)
            return query, (
                self._tap(latent, self._heads, 0, own, own),
                self._tap(shared, 1, rotary, self._size(shared), self._width - own),
            )
        key = self.part("key")
        return query, (self._tap(key, self._key_heads, 0, self._width),) if key else ()

    def normed(self, role: str, projection: Taps) -> Taps:
        """The norm that follows a projection directly, and so before any rotation."""
        if not projection:
            return ()
        name, (source, *others) = self.part(role), projection
        if name and not others:
            projected = source.view(self._seen.outputs[source.module])
            tap = self._tap(name, self._size(name) // self._width, 0, self._width)
            for layout in (tap, tap._replace(heads_first=True)):
                if layout.view(self._seen.inputs[name]).flatten(1).equal(projected.flatten(1)):
                    return (layout,)
        raise QKScoreError("it has no query/key norm before its rotation, so no 'normed' tap")

    def _fused(self, name: str, by_group: bool) -> tuple[Taps, Taps]:
        """Queries, keys and values follow each other once, or once for each key head."""
        groups = self._key_heads if by_group else 1
        queries, keys = (heads * self._width // groups for heads in (self._heads, self._key_heads))
        return (
            (self._tap(name, groups, 0, queries),),
            (self._tap(name, groups, queries, queries + keys),),
        )

    def _tap(self, name: str, groups: int, start: int, stop: int, width: int = 0) -> Tap:
        size, spare = divmod(self._size(name), groups)
        if spare or not 0 <= start < stop <= size:
            raise QKScoreError(f"the output of {name} does not divide into the layer's heads")
        return Tap(name, groups, size, start, stop, width or self._width)

    def _size(self, name: str) -> int:
        return int(self._seen.outputs[name].numel()) // TOKENS
