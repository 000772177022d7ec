"""Tell people where the versions disagree, and how a view's columns change."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache

from bqcore.words import first_few
from uniview.columns import Column, flatten


@dataclass(frozen=True)
class Conflict:
    path: str
    sources: dict[str, list[str]]
    """Each type that the column has, with the versions that have it."""
    target: str

    def __str__(self) -> str:
        sources = ", ".join(f"{kind} ({first_few(names)})" for kind, names in self.sources.items())
        return f"{self.path}: {sources} -> {self.target}"


@dataclass(frozen=True)
class ColumnChange:
    path: str
    before: str | None
    after: str | None

    def __str__(self) -> str:
        if self.before and self.after:
            return f"~ {self.path} {self.before} -> {self.after}"
        return f"{'+' if self.after else '-'} {self.path} {self.after or self.before}"


def find_conflicts(
    sources: Iterable[tuple[str, tuple[Column, ...]]], targets: tuple[Column, ...]
) -> Iterator[Conflict]:
    """Each place, at any depth, where some version's type is not the view's."""
    labels = cache(lambda column: _labels([column]))
    seen: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for version, columns in sources:
        for column in columns:
            for key, (_, label) in labels(column).items():
                seen[key][label].append(version)
    for key, (path, label) in _labels(targets).items():
        if seen[key].keys() - {label}:
            yield Conflict(path, dict(seen[key]), label)


def column_changes(before: Iterable[Column], after: Iterable[Column]) -> Iterator[ColumnChange]:
    """A struct that comes, goes or is retyped is told once, without its members."""
    old, new = _labels(before), _labels(after)
    for key, (path, _) in {**old, **new}.items():
        parent = key.rpartition(".")[0]
        if parent and not all("STRUCT" in side.get(parent, ("", ""))[1] for side in (old, new)):
            continue
        was, now = (side[key][1] if key in side else None for side in (old, new))
        if was != now:
            yield ColumnChange(path, was, now)


def _labels(columns: Iterable[Column]) -> dict[str, tuple[str, str]]:
    return {path.lower(): (path, column.label) for path, column in flatten(columns)}
