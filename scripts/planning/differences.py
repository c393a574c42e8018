"""Compares what two releases plan for one resource."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum
from typing import Any

from .batch import UNKNOWN


class Kind(Enum):
    CHANGED = "Changed values"
    OVERWRITTEN = "Left to the cloud before, and decided now"
    ADDED = "New arguments that have a default"
    REMOVED = "Values that have no place any more"


@dataclass(frozen=True)
class Difference:
    kind: Kind
    path: tuple[str, ...]  # Without indexes.
    old: Any
    new: Any

    def __str__(self) -> str:
        if self.kind is Kind.OVERWRITTEN:
            return ".".join(self.path)
        return f"{'.'.join(self.path)}: {json.dumps(self.old)[:120]} -> {json.dumps(self.new)[:120]}"


def plain(value: Any) -> Any:
    """The same for values that providers take as the same: null and empty ones, a value and its string, JSON however spaced."""
    if isinstance(value, str) and value.lstrip().startswith(("{", "[")):
        try:
            return json.dumps(json.loads(value), sort_keys=True)
        except ValueError:
            return value
    if isinstance(value, list):
        return [plain(item) for item in value] or ""
    if not value or value in ("false", "0"):
        return ""
    return json.dumps(value) if isinstance(value, (bool, int, float)) else value


def objects(value: Any) -> list[dict[str, Any]] | None:
    if isinstance(value, dict):
        return [value]
    return value if isinstance(value, list) and value and all(isinstance(item, dict) for item in value) else None


def differences(old: Any, new: Any, path: tuple[str, ...] = ()) -> Iterator[Difference]:
    """What the new release leaves unknown, it takes from the cloud, so that is no difference."""
    if new == UNKNOWN:
        return
    olds, news = objects(old), objects(new)
    if old == UNKNOWN:
        yield Difference(Kind.OVERWRITTEN, path, old, new)
    elif olds and news and len(olds) == len(news):
        unmatched = list(news)
        for before in olds:  # The order of a set changes with what its elements hold.
            after = unmatched[0] if len(unmatched) == 1 else min(unmatched, key=lambda other: len(list(between_objects(before, other, path))))
            unmatched.remove(after)
            yield from between_objects(before, after, path)
    elif plain(old) != plain(new):
        yield Difference(Kind.CHANGED, path, old, new)


def between_objects(old: dict[str, Any], new: dict[str, Any], path: tuple[str, ...]) -> Iterator[Difference]:
    for key in sorted(old | new):
        if key in old and key in new:
            yield from differences(old[key], new[key], (*path, key))
        elif key in new and new[key] != UNKNOWN and plain(new[key]):
            yield Difference(Kind.ADDED, (*path, key), None, new[key])
        elif key in old and old[key] != UNKNOWN and plain(old[key]):
            yield Difference(Kind.REMOVED, (*path, key), old[key], None)
